package backend

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/stall/stalltest"
	"nightwheel/pipeline/sys/store"
)

func put(ctx context.Context, host store.Host, name string, size int64) error {
	return host.Update(ctx, "Put", func(files store.Store) error { return files.Put(ctx, name, io.LimitReader(rand.Reader, size), size) })
}

func get(ctx context.Context, host store.Host, name string) error {
	return host.View(ctx, func(files store.Store) error {
		_, err := files.Get(ctx, name)
		return err
	})
}

func every(*http.Request) bool { return true }

func isPush(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/git-receive-pack") }

// asksFor chooses the git requests whose body has the text.
func asksFor(text string) func(*http.Request) bool {
	return func(r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		return bytes.Contains(body, []byte(text))
	}
}

// slowBody takes twice the limit over the first 16 MiB.
type slowBody struct {
	io.ReadCloser
	read int
}

func (s *slowBody) Read(p []byte) (int, error) {
	const slow = 16 << 20
	n, err := s.ReadCloser.Read(p)
	if s.read += n; s.read < slow {
		time.Sleep(2 * stalltest.Limit * time.Duration(n) / slow)
	}
	return n, err
}

func TestGitServerThatStalls(t *testing.T) {
	t.Parallel()
	withPage := func(t *testing.T) remote {
		r := newRemote(t)
		r.commit("page.html", "one")
		return r
	}
	behind := func(r remote, s *stalltest.Staller) store.Host {
		r.url = s.URL
		return r.host(GitOptions{})
	}
	stalltest.AtOnce(t, map[string]func(*testing.T){
		"at once is asked twice, however many calls there are": func(t *testing.T) {
			r, ctx := withPage(t), stalltest.Context(t)
			s := stalltest.BeforeHeaders(t, r.url, every)
			host := behind(r, s)
			for _, err := range []error{host.Check(ctx), get(ctx, host, "page.html"), put(ctx, host, "new", 1)} {
				stalltest.Want(t, err, s.URL)
			}
			expect.Same(t, s.Stalls.Load(), 2)
		},
		"in one fetch serves the next": func(t *testing.T) {
			r, ctx := withPage(t), stalltest.Context(t)
			var stalled atomic.Bool
			s := stalltest.InBody(t, r.url, func(r *http.Request) bool { return asksFor("deepen")(r) && !stalled.Swap(true) })
			host := behind(r, s)
			stalltest.Want(t, get(ctx, host, "page.html"), s.URL)
			expect.NoError(t, get(ctx, host, "page.html"))
		},
		"in the fetch of a blob": func(t *testing.T) {
			r := withPage(t)
			s := stalltest.InBody(t, r.url, asksFor(r.git("rev-parse", "HEAD:page.html")))
			stalltest.Want(t, get(stalltest.Context(t), behind(r, s), "page.html"), s.URL)
		},
		"in an upload has not won a race": func(t *testing.T) {
			r := withPage(t)
			s := stalltest.BeforeHeaders(t, r.url, func(request *http.Request) bool {
				if !isPush(request) || request.ContentLength >= 0 { // git probes before it sends a large pack in chunks
					return false
				}
				r.commit("page.html", rand.Text())
				return true
			})
			stalltest.Want(t, put(stalltest.Context(t), behind(r, s), "large", 16<<20), s.URL)
			expect.Same(t, s.Stalls.Load(), 1)
		},
	})
}

func TestGitPushThatKeepsMovingMayOutlastTheLimit(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	r.git("config", "receive.unpackLimit", "1") // a busy machine would be silent for too long while it unpacks
	r.url = stalltest.BeforeHeaders(t, r.url, func(r *http.Request) bool {
		r.Body = &slowBody{ReadCloser: r.Body}
		return false
	}).URL
	expect.NoError(t, put(stalltest.Context(t), r.host(GitOptions{}), "large", 28<<20))
}

func TestS3ServerThatStalls(t *testing.T) {
	t.Parallel()
	server := startMinIO(t)
	expect.NoError(t, put(t.Context(), s3(t, server), "page.json", 1000))
	at := func(t *testing.T, endpoint string) store.Host {
		o := server
		o.Endpoint = endpoint
		return s3(t, o)
	}
	isPut := func(r *http.Request) bool { return r.Method == http.MethodPut }
	stalltest.AtOnce(t, map[string]func(*testing.T){
		"before the handshake": func(t *testing.T) {
			endpoint := "https://" + stalltest.Mute(t)
			stalltest.Want(t, at(t, endpoint).Check(stalltest.Context(t)), endpoint)
		},
		"in a download": func(t *testing.T) {
			s := stalltest.InBody(t, server.Endpoint, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "page.json") })
			stalltest.Want(t, get(stalltest.Context(t), at(t, s.URL), "page.json"), s.URL)
		},
		"in every upload is asked twice": func(t *testing.T) {
			s := stalltest.BeforeHeaders(t, server.Endpoint, isPut)
			stalltest.Want(t, put(stalltest.Context(t), at(t, s.URL), "lost.whl", partSize+1), s.URL)
			expect.Same(t, s.Stalls.Load(), 2)
		},
		"in one upload takes the next": func(t *testing.T) {
			var stalled atomic.Bool
			s := stalltest.BeforeHeaders(t, server.Endpoint, func(r *http.Request) bool { return isPut(r) && !stalled.Swap(true) })
			expect.NoError(t, put(stalltest.Context(t), at(t, s.URL), "late.whl", 1000))
		},
	})
}
