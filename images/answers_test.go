package images

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"nightwheel/pipeline/sys/expect"
)

func TestAnAnswerHoldsOnlyWhileItsPagesDo(t *testing.T) {
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/tagged":
			w.Header().Set("ETag", `"7"`)
		case "/plain":
			_, _ = io.WriteString(w, "numpy")
		case "/down":
			w.Header().Set("ETag", `"7"`)
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			http.NotFound(w, r)
		}
	}))
	defer index.Close()
	plain := fmt.Sprintf("%x", sha256.Sum256([]byte("numpy")))
	for name, c := range map[string]struct {
		date  string
		pages map[string]string
		holds bool
	}{
		"all the same":         {"yesterday", map[string]string{"/tagged": `"7"`, "/plain": plain, "/other": "absent"}, true},
		"one has a new tag":    {"yesterday", map[string]string{"/tagged": `"6"`, "/plain": plain}, false},
		"one has new text":     {"yesterday", map[string]string{"/tagged": `"7"`, "/plain": "0"}, false},
		"one has appeared":     {"yesterday", map[string]string{"/plain": "absent"}, false},
		"one does not answer":  {"yesterday", map[string]string{"/down": `"7"`}, false},
		"more than pages":      {"yesterday", nil, false},
		"asked on that date":   {"today", map[string]string{"/tagged": `"6"`}, true},
		"one was never looked": {"yesterday", map[string]string{"/tagged": ""}, false},
	} {
		pages := map[string]string{}
		for path, then := range c.pages {
			pages[index.URL+path] = then
		}
		a := &Answers{earlier: map[string]Answer{"q": {Resolved{Lines: []string{"old"}, Pages: pages}, c.date}}, used: map[string]Answer{}}
		got, err := a.get(t.Context(), "q", "today", func() (Resolved, error) { return Resolved{Lines: []string{"new"}}, nil })
		expect.NoError(t, err)
		expect.Equal(t, name, got.Lines[0] == "old", c.holds)
		expect.Equal(t, name, a.Used()["q"], Answer{got, "today"})
	}
}

func TestOnlyAnAnswerThatTheImageAloneDecidedIsFinal(t *testing.T) {
	const info, metadata = "had-1.dist-info/", "Metadata-Version: 2.1\nName: had\nVersion: 1\n"
	dir := t.TempDir()
	expect.NoError(t, os.CopyFS(dir, fstest.MapFS{"more.txt": {}, info + "METADATA": {Data: []byte(metadata)}}))
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".whl") {
			wheel := zip.NewWriter(w)
			_ = wheel.AddFS(fstest.MapFS{
				info + "METADATA": {Data: []byte(metadata)}, info + "WHEEL": {Data: []byte("Wheel-Version: 1.0\n")},
			})
			_ = wheel.Close()
		} else if r.URL.Path != "/pins.txt" {
			http.NotFound(w, r)
		}
	}))
	defer index.Close()
	for _, c := range []struct {
		line, constraint, setting string
		final                     bool
	}{
		{"had", "", "PIP_UPGRADE=0", true},
		{"had", "", "PIP_UPGRADE=1", false},
		{"-r " + dir + "/more.txt", "", "PIP_UPGRADE=0", false},
		{"had", "-c " + index.URL + "/pins.txt", "PIP_UPGRADE=0", false},
		{"had", "", "PIP_CONSTRAINT=" + index.URL + "/pins.txt", false},
		{"had", "", "PIP_CONSTRAINT=" + dir + "/more.txt", true},
		{"had @ " + index.URL + "/had-1-py3-none-any.whl", "", "PIP_UPGRADE=0", false},
	} {
		r := runResolver(t, t.TempDir(), []string{c.line}, []string{c.constraint},
			"PIP_INDEX_URL="+index.URL, "PYTHONPATH="+dir, c.setting)
		r.Pages = nil

		asked := false
		a := &Answers{earlier: map[string]Answer{"q": {r, "yesterday"}}, used: map[string]Answer{}}
		_, _ = a.get(t.Context(), "q", "today", func() (Resolved, error) { asked = true; return r, nil })
		expect.Equal(t, fmt.Sprint(c), asked, !c.final)
	}
}
