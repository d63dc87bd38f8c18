// Package export moves a folder out of the engine as one stream.
// The sender is this very program, in a container that holds nothing else.
package export

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"nightwheel/pipeline/sys/container"
)

const verb = "export"

// The program's main is generated, and would look for an engine.
func init() {
	if len(os.Args) == 5 && os.Args[1] == verb {
		if err := send(os.Args[2], os.Args[3], os.Args[4]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// Receive adds to a local folder the one at the path from.
// Run starts the program, with those arguments, where that path is.
func Receive(ctx context.Context, from, local string, run func(args []string) error) error {
	if err := os.MkdirAll(local, 0o755); err != nil {
		return err
	}
	return container.Converse(
		func(c *container.Callback) error {
			return run([]string{verb, from, net.JoinHostPort(c.Host, c.Port), c.Ticket})
		},
		func(conn net.Conn, _ func() error) error {
			unpack := exec.CommandContext(ctx, "tar", "-xof", "-", "-C", local)
			unpack.Stdin = conn
			if said, err := unpack.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, said)
			}
			return nil
		})
}

func send(dir, address, ticket string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	stream := bufio.NewWriterSize(conn, 1<<20)
	_, _ = stream.WriteString(ticket) // Flush reports it
	archive := tar.NewWriter(stream)
	// AddFS would refuse a whole checkout for one named pipe, or for a name that is not UTF-8.
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return err
		}
		return add(archive, path, "."+path[len(dir):])
	})
	return cmp.Or(err, archive.Close(), stream.Flush())
}

func add(archive *tar.Writer, path, name string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	target, _ := os.Readlink(path) // only a link has one
	header, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return err
	}
	header.Name = name
	if err := archive.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(archive, file)
	return err
}
