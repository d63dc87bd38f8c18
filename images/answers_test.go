package images

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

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
