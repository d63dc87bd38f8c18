package stall_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/stall"
	"nightwheel/pipeline/sys/stall/stalltest"
)

// post sends more than the buffers of a connection hold, and reads the answer.
func post(t *testing.T, server *httptest.Server) error {
	request, err := http.NewRequestWithContext(stalltest.Context(t), http.MethodPost, server.URL, bytes.NewReader(make([]byte, 32<<20)))
	expect.NoError(t, err)
	response, err := stall.Transport(server.Client().Transport.(*http.Transport)).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func serve(t *testing.T, http2 bool, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = http2
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func TestTransport(t *testing.T) {
	drain := func(r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }
	say := func(w http.ResponseWriter) {
		_, _ = io.WriteString(w, "more")
		w.(http.Flusher).Flush()
	}
	slowly := func(step func()) {
		for range 30 {
			step()
			time.Sleep(stalltest.Limit / 20)
		}
	}
	cases := map[string]struct {
		handler http.HandlerFunc
		stalls  bool
	}{
		"stall in the upload":      {func(http.ResponseWriter, *http.Request) {}, true},
		"stall before the headers": {func(_ http.ResponseWriter, r *http.Request) { drain(r) }, true},
		"stall in the answer":      {func(w http.ResponseWriter, r *http.Request) { drain(r); say(w) }, true},
		"slow answer":              {func(w http.ResponseWriter, r *http.Request) { drain(r); slowly(func() { say(w) }) }, false},
		"slow upload": {func(_ http.ResponseWriter, r *http.Request) {
			slowly(func() { _, _ = io.CopyN(io.Discard, r.Body, 512<<10) })
			drain(r)
		}, false},
	}
	runs := map[string]func(*testing.T){}
	for protocol, http2 := range map[string]bool{"HTTP 1": false, "HTTP 2": true} {
		for name, c := range cases {
			runs[name+" over "+protocol] = func(t *testing.T) {
				server := serve(t, http2, func(w http.ResponseWriter, r *http.Request) {
					if c.handler(w, r); c.stalls {
						<-t.Context().Done()
					}
				})
				if err := post(t, server); c.stalls {
					stalltest.Want(t, err, server.URL)
				} else {
					expect.NoError(t, err)
				}
			}
		}
	}
	stalltest.AtOnce(t, runs)
}
