package scripts_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

func loggedIn(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "user" || password != "-secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		serve(w, r)
	}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// hasty runs index.py with a patience of one second.
func (x index) hasty(t *testing.T, args ...string) error {
	t.Helper()
	_, err := x.python(t, append([]string{"-c", "import index, sys; index.PATIENCE = 1; index.main(*sys.argv[1:])"}, args...)...)
	return err
}

// large is more than the buffers of a connection hold.
func large() sample {
	return sample{distInfo: map[string]string{"padding": strings.Repeat("x", 24<<20)}}
}

func TestCheckTellsWrongCredentialsFromAWrongURL(t *testing.T) {
	t.Parallel()
	_, err := warehouse(t, loggedIn(answer(400, ""))).python(t, "index.py", "check")
	expect.NoError(t, err)
	for status, want := range map[int]string{403: "rejects the credentials (403)", 301: "takes no uploads (301)"} {
		x := warehouse(t, answer(status, ""))
		_, err := x.python(t, "index.py", "check")
		expect.Error(t, err, x.upload, want)
	}
}

func TestListGivesTheHashesOfThisIndexAlone(t *testing.T) {
	t.Parallel()
	pages := http.NewServeMux()
	pages.Handle("/simple/demo/", loggedIn(answer(200, `<a href="../f/demo-1%2Bx.whl#sha256=ab">x</a><a href="old.whl#md5=cd">y</a>`)))
	pages.Handle("/simple/mirrored/", answer(302, `<a href="other.whl">`))
	out, err := warehouse(t, pages.ServeHTTP).python(t, "index.py", "list", "demo", "mirrored", "new")
	expect.NoError(t, err)
	expect.Same(t, out, `{"demo-1+x.whl": "ab", "old.whl": ""}`+"\n")
}

func TestUploadSendsTheFileWithItsMetadata(t *testing.T) {
	t.Parallel()
	got := make(chan string, 1)
	x := warehouse(t, loggedIn(func(_ http.ResponseWriter, r *http.Request) {
		if _, file, err := r.FormFile("content"); err == nil {
			got <- fmt.Sprintln(r.URL.Path, r.FormValue(":action"), r.FormValue("summary"), file.Filename)
		}
		close(got)
	}))
	_, err := x.python(t, "index.py", "upload", sample{fields: "Summary: Hello\n"}.write(t))
	expect.NoError(t, err)
	expect.Same(t, <-got, "/legacy/ file_upload Hello demo-1.0-py3-none-any.whl\n")
}

func TestAFailedUploadEndsInTheServersReason(t *testing.T) {
	t.Parallel()
	for want, serve := range map[string]http.HandlerFunc{
		"400 Bad Request\nNo. 'demo' is taken.\n": answer(400, "<html><head><title>No.</title></head><h1>No.</h1>\n&#x27;demo&#x27; is taken.</html>"),
		"503 Service Unavailable\nread-only\n":    answer(503, "read-only"),
		"redirects to /elsewhere":                 answer(307, ""),
	} {
		x := warehouse(t, serve)
		_, err := x.python(t, "index.py", "upload", sample{}.write(t))
		expect.Error(t, err, x.upload+" did not take demo-1.0-py3-none-any.whl", want)
	}
}

func TestASilentIndexEndsEveryRequest(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{
		"check": {"check"}, "list": {"list", "demo"},
		"no answer": {"upload", sample{}.write(t)}, "no reading": {"upload", large().write(t)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := warehouse(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
			start := time.Now()
			expect.Error(t, x.hasty(t, args...), "the request to "+strings.TrimSuffix(x.simple, "simple"), "timed out")
			if took := time.Since(start); took > 20*time.Second {
				t.Errorf("gave up after %s", took)
			}
		})
	}
}

func TestASlowUploadThatMovesIsNotCutShort(t *testing.T) {
	t.Parallel()
	x := warehouse(t, func(_ http.ResponseWriter, r *http.Request) {
		for err := error(nil); err == nil; _, err = io.CopyN(io.Discard, r.Body, 4<<20) {
			time.Sleep(250 * time.Millisecond)
		}
		time.Sleep(1200 * time.Millisecond) // a large file earns a longer wait for the answer
	})
	expect.NoError(t, x.hasty(t, "upload", large().write(t)))
}
