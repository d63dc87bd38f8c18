package pages_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target"
)

func TestASessionTokenIsOptionalAndGoesOnlyWithItsKey(t *testing.T) {
	for _, c := range []struct{ accessKey, given, sent string }{
		{"AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "token"},
		{"AWS_ACCESS_KEY_ID", "OTHER", ""},
		{"OSS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", ""},
		{"OSS_ACCESS_KEY_ID", "OSS_SESSION_TOKEN", "token"},
		{"KEY", "KEY_SESSION_TOKEN", "token"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			expect.Equal(t, c.given+" with "+c.accessKey, r.Header.Get("X-Amz-Security-Token"), c.sent)
			w.WriteHeader(http.StatusForbidden)
		}))
		t.Cleanup(server.Close)
		secrets := config.Secrets{c.accessKey: "id", "AWS_SECRET_ACCESS_KEY": "key", c.given: "token\n"}
		call := plantest.Nightly(project + `publish.bucket = { type = "s3", endpoint = "` + server.URL + `", bucket = "wheels", access-key = "` + c.accessKey + `" }`)
		call.Facts.Secrets = slices.Collect(maps.Keys(secrets))
		p := call.Plan(t)
		expect.NoError(t, p.MissingSecrets(plan.ForPublish))
		expect.NoError(t, p.Opens(p.Targets[0]))
		if c.sent == "" {
			expect.Lacks(t, p.String(), "SESSION_TOKEN")
		} else {
			expect.Contains(t, p.String(), c.given)
		}

		bucket, err := target.Means{Plan: p, Secrets: secrets}.Open(p.Targets[0], nil)
		expect.NoError(t, err)
		_, err = bucket.Check(t.Context())
		expect.Error(t, err, "Access Denied")
	}
}
