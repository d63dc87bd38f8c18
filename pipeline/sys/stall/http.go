package stall

import (
	"context"
	"errors"
	"io"
	"net/http"
)

// Transport returns a copy of base that watches every request, from the dial to the last byte of the
// answer, and has one Breaker for them all.
func Transport(base *http.Transport) http.RoundTripper {
	base = base.Clone()
	// The watch takes the place of these limits, whose errors give no advice and are retried many times.
	base.DialContext, base.ResponseHeaderTimeout = nil, 0
	base.TLSHandshakeTimeout = 2 * limit // a handshake outlives its cancelled request
	return &transport{base: base}
}

type transport struct {
	base    http.RoundTripper
	breaker Breaker
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.breaker.Err(); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	ctx, watch := Start(request.Context(), request.URL.Scheme+"://"+request.URL.Host)
	explain := func(err error) error {
		if cause := context.Cause(ctx); Caused(cause) {
			t.breaker.Note(cause)
			return cause
		}
		return err
	}
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = upload{request.Body, watch}
	}
	response, err := t.base.RoundTrip(request)
	if err != nil {
		watch.Stop()
		return nil, explain(err)
	}
	watch.Moved()
	response.Body = download{response.Body, watch, explain}
	return response, nil
}

// upload is the body of a request. It is read only as fast as the server takes it.
type upload struct {
	io.ReadCloser
	watch Watch
}

func (u upload) Read(p []byte) (int, error) {
	defer u.watch.Moved()
	return u.ReadCloser.Read(p)
}

// download is the body of an answer.
type download struct {
	body    io.ReadCloser
	watch   Watch
	explain func(error) error
}

func (d download) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	d.watch.Moved()
	if err != nil && !errors.Is(err, io.EOF) {
		err = d.explain(err)
	}
	return n, err
}

func (d download) Close() error {
	defer d.watch.Stop()
	return d.body.Close()
}
