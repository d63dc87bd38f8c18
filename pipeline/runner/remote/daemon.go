package remote

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// Link is a connection whose two directions end by themselves.
type Link interface {
	net.Conn
	CloseWrite() error
}

// Dial opens a new connection to a socket.
type Dial func(context.Context) (Link, error)

// daemon speaks the few calls of Docker's API that start a container. podman answers them too.
type daemon struct {
	dial Dial
	// caller labels the containers.
	caller      string
	deviceRules []string
}

// attachment is a connection after the head of its response.
type attachment struct {
	Link
	rest *bufio.Reader
}

func (a *attachment) Read(b []byte) (int, error) { return a.rest.Read(b) }

// call sends a reader as it is, and any other body as JSON.
func (d daemon) call(ctx context.Context, method, path string, body, result any) error {
	content, isStream := body.(io.Reader)
	if body != nil && !isStream {
		text, err := json.Marshal(body)
		if err != nil {
			return err
		}
		content = bytes.NewReader(text)
	}
	link, response, err := d.ask(ctx, method, path, content, http.Header{"Content-Type": {"application/json"}})
	if err != nil {
		return err
	}
	defer link.Close()
	defer context.AfterFunc(ctx, func() { _ = link.Close() })()
	text, err := io.ReadAll(response)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(text, result)
}

func (d daemon) attach(ctx context.Context, container string) (*attachment, error) {
	upgrade := http.Header{"Connection": {"Upgrade"}, "Upgrade": {"tcp"}}
	link, _, err := d.ask(ctx, http.MethodPost, container+"/attach?stream=1&stdin=1&stdout=1&stderr=1", nil, upgrade)
	return link, err
}

func (d daemon) ask(
	ctx context.Context, method, path string, body io.Reader, header http.Header,
) (_ *attachment, answer io.Reader, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://socket"+path, body)
	if err != nil {
		return nil, nil, err
	}
	request.Header = header
	link, err := d.dial(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = link.Close() })()
	defer func() {
		if err != nil {
			_ = link.Close()
		}
	}()
	if err := request.Write(link); err != nil {
		return nil, nil, err
	}
	rest := bufio.NewReader(link)
	response, err := http.ReadResponse(rest, request) //nolint:bodyclose // closing the link does
	if err != nil {
		return nil, nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		said, _ := io.ReadAll(response.Body)
		return nil, nil, fmt.Errorf("%s: %s", response.Status, strings.TrimSpace(string(said)))
	}
	return &attachment{link, rest}, response.Body, nil
}
