package hooks_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"nightwheel/pipeline/call/kinds"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestConfigInEachDocstringLoads(t *testing.T) {
	for _, script := range []string{"callback.py", "mariadb.py"} {
		text, err := os.ReadFile(script)
		expect.NoError(t, err)
		snippet := regexp.MustCompile(`(?s)\[hooks\..*?\n\n`).Find(text)
		cfg, err := kinds.All.Load(fstest.MapFS{"ci/" + script: {}}, &config.File{Name: script, Text: snippet}, config.Options{})
		expect.NoError(t, err)
		if len(cfg.Hooks) != 1 || cfg.Hooks[0].Run != "python ci/"+script {
			t.Errorf("%s gives the hooks %+v", script, cfg.Hooks)
		}
	}
}

type post struct{ authorization, body string }

// relay takes posts at /results, redirects /moved there, and trades a request token for an OIDC token at /oidc.
func relay(t *testing.T) (url string, posts chan post) {
	posts = make(chan post, 4)
	mux := http.NewServeMux()
	mux.HandleFunc("/results", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- post{r.Header.Get("Authorization"), string(body)}
	})
	mux.Handle("/moved", http.RedirectHandler("/results", http.StatusFound))
	mux.HandleFunc("GET /oidc", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer request-token" || r.FormValue("api-version") != "2.0" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"value": "for-" + r.FormValue("audience")})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL, posts
}

// callback runs the hook after a job that failed.
func callback(t *testing.T, env ...string) error {
	t.Helper()
	failed := record.Outcome{Status: record.Failed}
	run := record.Run{
		ID: "r1", Version: "1.1.2.dev20261225+g1a2b3c4", Commit: "1a2b3c4", Outcome: failed,
		Builds: []record.Build{{Lane: "py313", Outcome: record.Outcome{Status: record.Passed}}},
		Jobs:   []record.Job{{JobID: plan.JobID{Lane: "py313", Platform: "box", Suite: "unit"}, Required: true, Outcome: failed}},
	}
	text, err := run.JSON()
	expect.NoError(t, err)
	results := filepath.Join(t.TempDir(), "results.json")
	expect.NoError(t, os.WriteFile(results, text, 0o600))

	hook := exec.Command("python3", "callback.py")
	hook.Env = append(slices.Clone(env), "PATH="+os.Getenv("PATH"), "NIGHTWHEEL_RESULTS="+results, "NIGHTWHEEL_EVENT=job", "NIGHTWHEEL_RUN_ID=42")
	if log, err := hook.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, log)
	}
	return nil
}

func TestCallbackPostsTheResults(t *testing.T) {
	url, posts := relay(t)
	expect.NoError(t, callback(t, "CALLBACK_URL="+url+"/results", "CALLBACK_TOKEN=hunter2\n"))
	want := post{"Bearer hunter2", `{"event": "job", "run_id": "r1", "ci_run_id": "42", "status": "failed", ` +
		`"version": "1.1.2.dev20261225+g1a2b3c4", "commit": "1a2b3c4", "builds": [{"lane": "py313", "status": "passed"}], ` +
		`"jobs": [{"lane": "py313", "platform": "box", "suite": "unit", "required": true, "status": "failed"}]}`}
	if got := <-posts; got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestCallbackPrefersAnOIDCTokenForItsOwnAddress(t *testing.T) {
	url, posts := relay(t)
	expect.NoError(t, callback(t, "CALLBACK_URL="+url+"/results", "CALLBACK_TOKEN=hunter2",
		"ACTIONS_ID_TOKEN_REQUEST_URL="+url+"/oidc?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=request-token"))
	if got := (<-posts).authorization; got != "Bearer for-"+url+"/results" {
		t.Errorf("got %q", got)
	}
}

func TestCallbackThatIsNotTakenFails(t *testing.T) {
	url, posts := relay(t)
	for want, env := range map[string][]string{
		"HTTP Error 302": {"CALLBACK_URL=" + url + "/moved", "CALLBACK_TOKEN=hunter2"},
		"HTTP Error 404": {"CALLBACK_URL=" + url + "/other", "CALLBACK_TOKEN=hunter2"},
		"no token":       {"CALLBACK_URL=" + url + "/results"},
		"cannot get an OIDC token": {
			"CALLBACK_URL=" + url + "/results", "ACTIONS_ID_TOKEN_REQUEST_URL=" + url + "/oidc", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=hunter2"},
	} {
		if err := callback(t, env...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q and no token", err, want)
		}
	}
	if len(posts) > 0 {
		t.Errorf("the relay got %v", <-posts)
	}
}
