package backend

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site/sitetest"
)

// startIssuer plays CI's OIDC provider. It gives MinIO's settings for it, and a function that signs an identity.
func startIssuer(t *testing.T) (settings []string, sign func(until time.Time) string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	expect.NoError(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// One document is both the provider's description and its keys.
		_, _ = fmt.Fprintf(w, `{"jwks_uri": "http://%s/", "keys": [{"kty": "RSA", "kid": "1", "e": "AQAB", "n": %q}]}`, r.Host, encode(key.N.Bytes()))
	}))
	t.Cleanup(server.Close)
	return []string{"MINIO_IDENTITY_OPENID_CONFIG_URL=" + server.URL, "MINIO_IDENTITY_OPENID_CLIENT_ID=ci"}, func(until time.Time) string {
		text := encode([]byte(`{"alg": "RS256", "kid": "1"}`)) + "." +
			encode(fmt.Appendf(nil, `{"sub": "nightly", "aud": "ci", "policy": "readwrite", "exp": %d}`, until.Unix()))
		sum := sha256.Sum256([]byte(text))
		signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
		expect.NoError(t, err)
		return text + "." + encode(signature)
	}
}

func TestS3WithTemporaryKeys(t *testing.T) {
	t.Parallel()
	settings, sign := startIssuer(t)
	lasting := startMinIO(t, settings...)
	lasting.TokenName = "AWS_SESSION_TOKEN"
	keysFrom := func(t *testing.T, provider credentials.Provider) S3Options {
		keys, err := provider.RetrieveWithCredContext(&credentials.CredContext{Client: http.DefaultClient, Endpoint: lasting.Endpoint})
		expect.NoError(t, err)
		o := lasting
		o.AccessKey, o.SecretKey, o.SessionToken = keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken
		return o
	}
	role := &credentials.STSAssumeRole{Options: credentials.STSAssumeRoleOptions{AccessKey: user, SecretKey: secret}}

	t.Run("a role publishes", func(t *testing.T) {
		host := s3(t, keysFrom(t, role))
		expect.NoError(t, host.Check(t.Context()))
		wantOffered(t, host, night(t, host, "2026-12-25"))
	})

	t.Run("the token is missing or another's", func(t *testing.T) {
		o, other := keysFrom(t, role), keysFrom(t, role).SessionToken
		o.SessionToken = ""
		wantError(t, s3(t, o).Check(t.Context()), "its session token is missing: add with-secret --name AWS_SESSION_TOKEN")
		for _, o := range []S3Options{o, lasting} {
			o.SessionToken = other
			err := s3(t, o).Check(t.Context())
			wantError(t, err, "AWS_SESSION_TOKEN is not the token of this access key")
			expect.Lacks(t, err.Error(), other, "check the endpoint")
		}
	})

	t.Run("keys from OIDC expire in the night", func(t *testing.T) {
		until := time.Now().Add(8 * time.Second)
		o := keysFrom(t, &credentials.STSWebIdentity{GetWebIDTokenExpiry: func() (*credentials.WebIdentityToken, error) {
			return &credentials.WebIdentityToken{Token: sign(until)}, nil
		}})
		host := s3(t, o)
		expect.NoError(t, host.Check(t.Context()))
		time.Sleep(time.Until(until) + time.Second)
		for _, err := range []error{
			publish(t, host, sitetest.NewRun(t, "2026-12-26", "1a2b3c4", "")),
			host.Update(t.Context(), "", func(files store.Store) error { return files.Put(t.Context(), "a.whl", strings.NewReader("a"), 1) }),
			s3(t, o).Check(t.Context()),
		} {
			wantError(t, err, "the temporary keys have expired", "role-duration-seconds")
			expect.Lacks(t, err.Error(), o.SessionToken, o.SecretKey)
		}
	})
}

func TestS3ExplainsTheCodesThatAWSHasForTemporaryKeys(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status                 int
		code, key, token, want string
	}{
		{400, "ExpiredToken", "ASIA1", secret, "No: the temporary keys have expired: run again"},
		{400, "InvalidToken", "ASIA1", secret, "No: the secret TOKEN is not the token of this access key"},
		{403, "InvalidAccessKeyId", "ASIA1", "", "No: the access key is a temporary one, and its session token is missing"},
		{403, "InvalidAccessKeyId", "AKIA1", "", "No: check the endpoint, region, bucket and keys"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>No.</Message></Error>", c.code)
		}))
		o := S3Options{Endpoint: server.URL, Bucket: "wheels", AccessKey: c.key, SecretKey: secret, SessionToken: c.token, TokenName: "TOKEN"}
		wantError(t, s3(t, o).Check(t.Context()), c.want)
		server.Close()
	}
}
