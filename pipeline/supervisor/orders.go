package supervisor

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// Command is a program to run in the working folder.
type Command struct {
	Args    []string
	Env     map[string]string
	Timeout time.Duration
}

// Exit is how a command ended.
type Exit struct {
	// Code is 128 plus the signal if one ended it, and 127 if there is no such program.
	Code     int  `json:"code,omitempty"`
	TimedOut bool `json:"timed_out,omitempty"`
	Stopped  bool `json:"stopped,omitempty"`
}

// Run runs a command to its end, and stops it gently if ctx ends first.
// An error means that the rank is lost.
func (c *Conn) Run(ctx context.Context, cmd Command, output io.Writer) (Exit, error) {
	c.send(message{Op: "run", Args: cmd.Args, Env: cmd.Env, Timeout: max(cmd.Timeout, time.Millisecond).Seconds()})
	stopSent := make(chan struct{})
	forget := context.AfterFunc(ctx, func() {
		c.send(message{Op: "stop"})
		close(stopSent)
	})
	reply, err := c.await(func(m message) error {
		_, err := output.Write(m.Data)
		return err
	})
	if !forget() {
		<-stopSent // or it could hit the next command
	}
	c.FreePort = reply.Port
	return reply.Exit, err
}

// Put copies a local file or symbolic link to a path in the container.
func (c *Conn) Put(local, path string) error {
	info, err := os.Lstat(local)
	if err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		link, err := os.Readlink(local)
		if err == nil {
			c.send(message{Op: "file", Path: path, Link: link})
		}
		return err
	}

	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	chunk := make([]byte, min(info.Size()+1, 256<<10))
	for c.alive.Err() == nil {
		n, err := io.ReadFull(file, chunk)
		c.send(message{Op: "file", Path: path, Mode: new(uint32(info.Mode().Perm() | 0o200)), Data: chunk[:n]})
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return context.Cause(c.alive)
}

// Collect copies the files that match the globs, and all in the folders that
// do, to writers that create makes for their paths.
func (c *Conn) Collect(globs []string, create func(path string) (io.WriteCloser, error)) error {
	c.send(message{Op: "collect", Args: globs})
	var path string
	var file io.WriteCloser
	finish := func() error {
		if file == nil {
			return nil
		}
		defer func() { file = nil }()
		return file.Close()
	}
	_, err := c.await(func(m message) (err error) {
		if m.Path != path || file == nil {
			if err := finish(); err != nil {
				return err
			}
			path = m.Path
			if file, err = create(path); err != nil {
				return err
			}
		}
		_, err = file.Write(m.Data)
		return err
	})
	return errors.Join(err, finish())
}
