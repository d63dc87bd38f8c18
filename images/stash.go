package images

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"

	remote "nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/sys/container"
)

// stashed has the volume of each kind, and the folders in it that travel.
var stashed = map[remote.Kind][]string{
	remote.Compiler: {compilerDir, "objects", "passes", "crates", "usage"},
	remote.Wheels:   {cacheDir, pipFolder + "/wheels"},
}

// WithStash runs stash.py for as long as use does, and lends it the volume that holds that kind.
// The script has no secret. A socket, unlike a mount, leaves no copy of a large file in the engine.
func (i Image) WithStash(ctx context.Context, cache Cache, kind remote.Kind, use func(remote.Volume) error) error {
	return container.Converse(func(c *container.Callback) error {
		// The ticket is new each time, so the engine never answers from its cache.
		args := append([]string{c.Host, c.Port, c.Ticket}, stashed[kind]...)
		return i.Run(cache.Around(script("stash.py").Command(args...))).Sync(ctx)
	}, func(conn net.Conn, ended func() error) error {
		go func() {
			_ = ended()
			_ = conn.Close() // a container that was killed may never hang up
		}()
		return use(stash{conn, bufio.NewReader(conn), ended})
	})
}

// stash is a volume as stash.py serves it.
type stash struct {
	conn    net.Conn
	answers *bufio.Reader
	ended   func() error
}

func (s stash) Receipts(sums []string) (found map[string][]remote.File, err error) {
	err = s.ask(&found, nil, "receipts", sums)
	return found, err
}

func (s stash) KeepReceipt(sum string, files []remote.File) error {
	return s.ask(new(any), nil, "keep_receipt", sum, files)
}

func (s stash) Used() ([]remote.File, error) { return s.files(nil, "used") }
func (s stash) All() ([]remote.File, error)  { return s.files(nil, "every") }

func (s stash) Pack(files []remote.File, to io.Writer) ([]remote.File, error) {
	return s.files(func() error {
		for {
			var size uint32
			if err := binary.Read(s.answers, binary.BigEndian, &size); err != nil || size == 0 {
				return err
			}
			if _, err := io.CopyN(to, s.answers, int64(size)); err != nil {
				return err
			}
		}
	}, "pack", files)
}

func (s stash) Unpack(from io.Reader) ([]remote.File, error) {
	return s.files(func() error {
		chunk := make([]byte, 4+1<<18)
		for {
			size, _ := io.ReadFull(from, chunk[4:]) // the script finds a tar file damaged that ends too soon
			binary.BigEndian.PutUint32(chunk, uint32(size))
			if _, err := s.conn.Write(chunk[:4+size]); err != nil || size == 0 {
				return err
			}
		}
	}, "unpack")
}

func (s stash) files(moveTar func() error, request ...any) (files []remote.File, err error) {
	err = s.ask(&files, moveTar, request...)
	return files, err
}

// ask ends the script at the first fault, since its own error says more than a broken connection does.
func (s stash) ask(answer any, moveTar func() error, request ...any) error {
	err := json.NewEncoder(s.conn).Encode(request)
	if err == nil && moveTar != nil {
		err = moveTar()
	}
	var line []byte
	if err == nil {
		line, err = s.answers.ReadBytes('\n')
	}
	if err == nil {
		return json.Unmarshal(line, answer)
	}
	_ = s.conn.Close()
	return fmt.Errorf("the engine's cache could not be reached for the remote one: %w", cmp.Or(s.ended(), err))
}
