// Package stalltest has servers on loopback that stall, and a limit that is short enough for tests.
package stalltest

import (
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/stall"
)

// Limit leaves a healthy server on a busy machine the time to answer.
const Limit = 2 * time.Second

// Context has the short limit. It also ends, long after, a call that the limit has missed.
func Context(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return stall.WithLimit(ctx, Limit)
}

// Want wants the error of a stall at an address, with no other advice after it.
func Want(t *testing.T, err error, address string) {
	t.Helper()
	want := address + " was silent for 2 seconds: " +
		"check that the server is up and that this machine can reach it, then run again"
	if err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

// Mute returns the host and port of a server that accepts connections and says nothing, in any protocol.
func Mute(t *testing.T) string {
	// The system accepts connections for a listener that does not.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

// A Staller stands before a real server, and stalls some of its requests.
type Staller struct {
	URL string
	// Stalls counts those requests.
	Stalls atomic.Int32
}

// BeforeHeaders starts a Staller that neither reads nor answers the chosen requests.
func BeforeHeaders(t *testing.T, server string, chosen func(*http.Request) bool) *Staller {
	return start(t, server, chosen, func(http.ResponseWriter, *http.Request, http.Handler) {})
}

// InBody starts a Staller that gives the first half of the answer to the chosen requests.
func InBody(t *testing.T, server string, chosen func(*http.Request) bool) *Staller {
	return start(t, server, chosen, func(w http.ResponseWriter, r *http.Request, proxy http.Handler) {
		answer := httptest.NewRecorder()
		proxy.ServeHTTP(answer, r)
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = io.CopyN(w, answer.Body, int64(answer.Body.Len()/2))
		w.(http.Flusher).Flush()
	})
}

func start(
	t *testing.T, server string,
	chosen func(*http.Request) bool, begin func(http.ResponseWriter, *http.Request, http.Handler),
) *Staller {
	target, err := url.Parse(server)
	expect.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	s := new(Staller)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !chosen(r) {
			_ = http.NewResponseController(w).EnableFullDuplex() // git's server answers while it still reads
			proxy.ServeHTTP(w, r)
			return
		}
		s.Stalls.Add(1)
		begin(w, r, proxy)
		<-t.Context().Done()
	}))
	t.Cleanup(front.Close)
	s.URL = front.URL + target.Path
	return s
}

// AtOnce runs subtests together. They mostly wait, and t.Parallel would run only one for each core.
func AtOnce(t *testing.T, subtests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, subtest := range subtests {
		running.Go(func() { t.Run(name, subtest) })
	}
	running.Wait()
}
