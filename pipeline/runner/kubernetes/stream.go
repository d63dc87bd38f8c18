package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"nightwheel/pipeline/sys/logtext"

	"github.com/coder/websocket"
)

// Each message starts with one of these.
const (
	stdin = iota
	stdout
	stderr
	exitStatus
)

// stream is the standard input and output of a program in a pod. At its end, Read tells how it failed, if it did.
type stream struct {
	socket       *websocket.Conn
	unread, said []byte
}

// exec starts a program in a container. Unlike the output of the container's first process,
// that of this one goes to no log of the node, and it holds whole files and unmasked secrets.
func (a *api) exec(ctx context.Context, pod, container string, args []string) (*stream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	query := url.Values{
		"container": {container}, "command": args,
		"stdin": {"true"}, "stdout": {"true"}, "stderr": {"true"},
	}
	//nolint:bodyclose // the library does
	socket, response, err := websocket.Dial(ctx, a.server+a.core("pods/"+pod+"/exec?"+query.Encode()),
		&websocket.DialOptions{
			HTTPClient: a.client, HTTPHeader: a.header(), Subprotocols: []string{"v4.channel.k8s.io"},
		})
	if err != nil && response != nil && response.StatusCode != http.StatusSwitchingProtocols {
		return nil, refusalOf(response)
	} else if err != nil {
		return nil, a.unreached(err)
	}
	socket.SetReadLimit(4 << 20)
	return &stream{socket: socket}, nil
}

func (s *stream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		_, message, err := s.socket.Read(context.Background())
		switch {
		case err != nil:
			return 0, errors.New("the cluster broke off the stream")
		case len(message) < 2: // opens a channel
		case message[0] == stdout:
			s.unread = message[1:]
		case message[0] == stderr:
			s.said = []byte(logtext.Tail(append(s.said, message[1:]...)))
		case message[0] == exitStatus:
			var exit struct{ Status, Message string }
			if json.Unmarshal(message[1:], &exit) == nil && exit.Status == "Success" {
				return 0, io.EOF
			}
			return 0, fmt.Errorf("the container ended: %s", cmp.Or(strings.TrimSpace(string(s.said)), exit.Message))
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) Write(p []byte) (int, error) {
	if err := s.socket.Write(context.Background(), websocket.MessageBinary, append([]byte{stdin}, p...)); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Close ends the program's input, which is its sign to finish.
func (s *stream) Close() error { return s.socket.CloseNow() }
