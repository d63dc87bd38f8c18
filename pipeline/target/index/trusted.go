package index

import (
	"fmt"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
)

// With these two secrets, a job of GitHub Actions asks for a token that says who it is.
const (
	identityURL = "ACTIONS_ID_TOKEN_REQUEST_URL"
	// IdentitySecret is one that only a target with trusted publishing takes.
	IdentitySecret = "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
)

// attesting is what attest.py needs beside twine. An older Python gets older ones.
var attesting = []string{"pypi-attestations<=0.0.31", "sigstore<=4.6.0"}

func (k *Keys) completeLogin(t config.Table) {
	for _, key := range []string{"user", "token"} {
		if k.Trusted && t.Has(key) {
			t.Get(key).Fail("has no use with trusted = true; leave one of them out")
		}
	}
	if k.Trusted && strings.HasPrefix(k.URL, "http:") {
		t.Get("url").Fail("must start with https:// for trusted publishing")
	}
	if !k.Trusted && k.Attest && t.Has("attest") {
		t.Get("attest").Fail("needs trusted = true, since an index takes attestations only from a trusted publisher")
	}
}

// Secrets names the token, or else the job's identity. In a night that is spread, only the last job has that.
func (k *Keys) Secrets() []config.Secret {
	if k.Trusted {
		return []config.Secret{{Name: identityURL, Optional: true}, {Name: IdentitySecret, Optional: true}}
	}
	return []config.Secret{{Name: k.Token}}
}

func (k *Keys) vetLogin(t plan.Target, v plan.Vetting) {
	if k.Trusted && t.Promotes && v.CI.Reusable {
		v.Refuse("trusted", "PyPI trusts no job of a reusable workflow; "+
			"set leave-publish, and publish in a job of your own workflow, as init writes it")
	}
}

// identity gives the secrets with which a script logs in, by their variables.
func (x index) identity() (map[string]string, error) {
	if !x.Trusted {
		return map[string]string{"TWINE_PASSWORD": x.Token}, nil
	}
	if x.Means.Secrets[identityURL] == "" || x.Means.Secrets[IdentitySecret] == "" {
		return nil, fmt.Errorf("trusted publishing needs a job of GitHub Actions with the permission id-token: write, "+
			"and %s and %s among the action's secrets", identityURL, IdentitySecret)
	}
	return map[string]string{identityURL: identityURL, IdentitySecret: IdentitySecret}, nil
}
