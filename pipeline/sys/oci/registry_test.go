package oci

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// startRegistry serves the upload calls of the distribution API. The account may push to team/app alone.
func startRegistry(t *testing.T, scheme string) (server *httptest.Server, uploads *atomic.Int32) {
	uploads = new(atomic.Int32)
	known := func(r *http.Request) bool {
		name, token, _ := r.BasicAuth()
		return name == user && token == secret
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /token", func(w http.ResponseWriter, r *http.Request) {
		if !known(r) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = fmt.Fprintf(w, `{"token": "push-%t"}`, slices.Contains(r.URL.Query()["scope"], "repository:team/app:pull,push"))
	})
	mux.HandleFunc("/v2/team/{name}/blobs/uploads/", func(w http.ResponseWriter, r *http.Request) {
		allowed := scheme == "Basic" && known(r) || r.Header.Get("Authorization") == "Bearer push-true"
		switch {
		case !allowed || r.PathValue("name") != "app":
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`%s realm="https://%s/token",service="registry"`, scheme, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodPost:
			uploads.Add(1)
			w.Header().Set("Location", r.URL.Path+"one")
			w.WriteHeader(http.StatusAccepted)
		case r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/one"):
			uploads.Add(-1)
		}
	})
	server = httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	return server, uploads
}

func TestRegistryCheckProvesPushRightsAndCancelsItsUpload(t *testing.T) {
	for _, scheme := range []string{"Basic", "Bearer"} {
		server, uploads := startRegistry(t, scheme)
		team := server.Listener.Addr().String() + "/team/"
		expect.NoError(t, checkRegistry(t.Context(), server.Client(), team+"app", user, secret))
		if n := uploads.Load(); n != 0 {
			t.Errorf("%s: %d uploads are open", scheme, n)
		}
		wantError(t, checkRegistry(t.Context(), server.Client(), team+"app", user, secret+"?"), "401", "the token's rights")
		wantError(t, checkRegistry(t.Context(), server.Client(), team+"other", user, secret), "cannot push to "+team+"other")
	}
}

func TestImageNamesAreReadAsDockerReadsThem(t *testing.T) {
	for image, want := range map[string]string{
		"app":                "docker.io/library/app",
		"team/app":           "docker.io/team/app",
		"localhost/app":      "localhost/app",
		"store:5000/a/b/app": "store:5000/a/b/app",
	} {
		if got, err := repository(image); got.String() != want {
			t.Errorf("%s is %s (%v), want %s", image, got, err, want)
		}
	}
}

const user, secret = "publisher", "an-open-sesame"

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	expect.Error(t, err, parts...)
	expect.Lacks(t, fmt.Sprint(err), secret)
}
