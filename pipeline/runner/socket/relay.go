package socket

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"sync"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/runner/remote"
	"nightwheel/pipeline/sys/container"
)

//go:embed relay.py
var scripts embed.FS

var relayScript = container.Embedded(scripts, "relay.py")

// relay reaches the caller's socket through a container of the engine, since only a container can be lent one.
func relay(ctx context.Context, image images.Image, timeout time.Duration) (dial remote.Dial, stop func(), _ error) {
	callback, err := container.NewCallback()
	if err != nil {
		return nil, nil, err
	}
	const path = "/nightwheel/docker.sock"
	command := images.InLane(relayScript.Command(path, callback.Host, callback.Port))
	// No cache has seen the ticket, so the relay always runs.
	command.Socket, command.Env = path, map[string]string{"NIGHTWHEEL_TICKET": callback.Ticket}
	// It outlasts a cancelled call, whose containers are stopped through it.
	ctx, kill := context.WithCancel(context.WithoutCancel(ctx))
	ended := sync.OnceValue(func() error {
		defer callback.Close()
		return image.Run(command).Sync(ctx)
	})
	go ended() //nolint:errcheck // dial reports it

	dial = func(context.Context) (remote.Link, error) {
		conn, err := callback.Accept(timeout)
		if err != nil {
			return nil, fmt.Errorf("the relay to the socket has ended: %w", cmp.Or(ended(), err))
		}
		_, err = conn.Write([]byte{0})
		return conn.(remote.Link), err
	}
	return dial, func() {
		// Hanging up ends it with no error to show. The rest is for one that does not hear.
		callback.Close()
		time.AfterFunc(timeout, kill)
		_ = ended()
	}, nil
}
