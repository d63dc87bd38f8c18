package backend

import (
	"errors"
	"fmt"
	"strings"

	"nightwheel/pipeline/sys/stall"
)

// advised is an error with its remedy.
type advised struct {
	cause  error
	advice string
}

func (a advised) Error() string {
	return strings.TrimSuffix(a.cause.Error(), ".") + ": " + a.advice
}

func (a advised) Unwrap() error { return a.cause }

// advise adds a general remedy to an error that has none of its own.
func advise(err error, advice string) error {
	if errors.As(err, new(advised)) {
		return err
	}
	return stall.Blame(advised{err, advice})
}

// keyAdvice explains an error code by which AWS, MinIO or Aliyun OSS refuses temporary keys.
// For others it gives nothing.
func (o S3Options) keyAdvice(code string) string {
	const renew = "run again with new ones that outlast the night; " +
		"for a role in GitHub Actions, raise role-duration-seconds"
	expired := code == "ExpiredToken" || code == "TokenRefreshRequired" || code == "SecurityTokenExpired"
	badToken := code == "InvalidToken" || code == "InvalidTokenId" || code == "InvalidSecurityToken"
	unknownKey := code == "InvalidAccessKeyId"
	// AWS and OSS mark their temporary keys, and call one that comes alone unknown.
	temporary := strings.HasPrefix(o.AccessKey, "ASIA") || strings.HasPrefix(o.AccessKey, "STS.")
	switch {
	case expired:
		return "the temporary keys have expired: " + renew
	case o.SessionToken == "" && (badToken || unknownKey && temporary):
		return fmt.Sprintf("the access key is a temporary one, and its session token is missing: "+
			"add with-secret --name %s --value env://%[1]s", o.TokenName)
	case o.SessionToken != "" && unknownKey:
		// MinIO forgets keys that have expired.
		return "the temporary keys have expired, or are another store's: " + renew
	case badToken:
		return fmt.Sprintf("the secret %s is not the token of this access key: "+
			"give the one that came with it, or none for a lasting key", o.TokenName)
	}
	return ""
}
