package images

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"

	"nightwheel/pipeline/sys/container"
)

// Stash is a part of a lane's cache as it travels: the last used files of some folders, in a tar file.
type Stash struct {
	Folders []string
	// Room is the most bytes. Days, unless 0, leaves out the files that have lain unused for longer.
	Room, Days int64
}

// Unpack adds to the cache what send writes, if anything. The listing stands for what the cache has, and is empty for nothing.
func (i Image) Unpack(ctx context.Context, cache Cache, s Stash, send func(listing string, to io.Writer) error) error {
	return i.stash(ctx, "unpack", cache, s, func(listing string, conn io.ReadWriter, _ func() error) error { return send(listing, conn) })
}

// Pack lets take read the stash, if it wants it. A stash that is cut short ends in an error.
func (i Image) Pack(ctx context.Context, cache Cache, s Stash, take func(listing string, from io.Reader) error) error {
	return i.stash(ctx, "pack", cache, s, func(listing string, conn io.ReadWriter, ended func() error) error {
		ask := func() error { _, err := conn.Write([]byte{1}); return err }
		return take(listing, io.MultiReader(step(ask), conn, step(ended)))
	})
}

// step is an empty reader that does something when its turn comes.
type step func() error

func (s step) Read([]byte) (int, error) { return 0, cmp.Or(s(), io.EOF) }

// stash talks to stash.py. A socket, unlike a mount, leaves no copy of a large file in the engine.
func (i Image) stash(ctx context.Context, verb string, cache Cache, s Stash, talk func(listing string, conn io.ReadWriter, ended func() error) error) error {
	return container.Converse(func(c *container.Callback) error {
		args := append([]string{verb, c.Host, c.Port, c.Ticket, cacheDir, fmt.Sprint(s.Room), fmt.Sprint(s.Days)}, s.Folders...)
		return i.Run(cache.Around(script("stash.py").Command(args...))).Sync(ctx)
	}, func(conn net.Conn, ended func() error) error {
		// Nothing follows the line until the script is answered.
		listing, err := bufio.NewReader(conn).ReadString('\n')
		if err != nil {
			return cmp.Or(ended(), err)
		}
		return talk(strings.TrimSpace(listing), conn, ended)
	})
}
