package supervisor

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"nightwheel/pipeline/job/evidence"
)

// Command is a program to run in the working folder.
type Command struct {
	Args    []string
	Env     map[string]string
	Timeout time.Duration
	// OnCut, if set, is called where the middle of a long output is left out, with the size of the whole.
	OnCut func(size int64) error
	// OnNote and OnCopy, if set, are called at the end with what the command's Pythons saw, in its order. See Observe.
	OnNote func(evidence.Note)
	OnCopy func(Copy)
	// OnSplit and OnTime likewise get the digest of each split of pytest's tests, and the time of each test in the share.
	OnSplit func(digest string)
	OnTime  func(test string, seconds float64)
	// OnOverdue, if set, is called when the time is up. The command is stopped only afterwards.
	OnOverdue func(Examine)
	// Input, if set, is the command's standard input, and its end stops the command. The output is then never cut.
	Input io.Reader
}

// Examine gives what images/scripts/stacks.py finds out about the running processes and that kind of GPU, or
// nothing. spy is a local copy of py-spy, and may be empty. symbols are local folders like /usr/lib/debug.
type Examine func(spy, vendor string, symbols []string) []byte

// Exit is how a command ended.
type Exit struct {
	// Code is 128 plus the signal if one ended it, 127 if there is no such program, and 126 if it cannot start.
	Code     int  `json:"code,omitempty"`
	TimedOut bool `json:"timed_out,omitempty"`
	Stopped  bool `json:"stopped,omitempty"`
}

// Run runs a command to its end, and stops it gently if ctx ends first.
// An error means that the rank is lost.
func (c *Conn) Run(ctx context.Context, cmd Command, output io.Writer) (Exit, error) {
	c.send(message{
		Op: "run", Args: cmd.Args, Env: cmd.Env, Timeout: max(cmd.Timeout, time.Millisecond).Seconds(),
		Input: cmd.Input != nil, Overdue: cmd.OnOverdue != nil,
	})
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if cmd.Input != nil {
		go func() {
			defer stop()
			_, _ = io.Copy(input{c}, cmd.Input)
		}()
	}
	stopSent := make(chan struct{})
	forget := context.AfterFunc(ctx, func() {
		c.send(message{Op: "stop"})
		close(stopSent)
	})
	take := func(m message) error {
		if m.Op == "cut" && cmd.OnCut != nil {
			return cmd.OnCut(m.Size)
		}
		for _, words := range m.Notes {
			cmd.takeNote(words)
		}
		_, err := output.Write(m.Data)
		return err
	}
	reply, err := c.await(take)
	if reply.Overdue {
		cmd.OnOverdue(func(spy, vendor string, symbols []string) []byte {
			if reply.HasGDB && c.symbols == "" && len(symbols) > 0 {
				c.putSymbols(symbols)
			}
			return c.examine(spy, vendor, take)
		})
		c.send(message{Op: "finish", Exit: Exit{TimedOut: true}})
		reply, err = c.await(take)
	}
	if !forget() {
		<-stopSent // or it could hit the next command
	}
	c.FreePort = reply.Port
	return reply.Exit, err
}

// putSymbols joins the folders on the rank, once for all its hangs. A file that is lost costs only its lines.
func (c *Conn) putSymbols(folders []string) {
	c.symbols = "../debug-" + rand.Text()
	for _, folder := range folders {
		files, _ := fs.Glob(os.DirFS(folder), ".build-id/*/*")
		for _, name := range files {
			_ = c.put("evidence_file", filepath.Join(folder, name), c.symbols+"/"+name)
		}
	}
}

// examine hands the command's own messages to take. If the rank is lost, the next order finds that out.
func (c *Conn) examine(spy, vendor string, take func(message) error) (found []byte) {
	order := message{Op: "examine", Text: vendor, Symbols: c.symbols}
	// Beside the working folder, where no glob finds it.
	if path := "../py-spy-" + rand.Text(); spy != "" && c.put("evidence_file", spy, path) == nil {
		order.Path = path
	}
	c.send(order)
	_, _ = c.await(func(m message) error {
		if m.Op != "found" {
			return take(m)
		}
		found = append(found, m.Data...)
		return nil
	})
	return found
}

type input struct{ *Conn }

func (i input) Write(p []byte) (int, error) {
	i.send(message{Op: "input", Data: p})
	return len(p), context.Cause(i.alive)
}

// Put copies a local file or symbolic link to a path in the container.
// It does not wait for an answer: Flush tells whether the files arrived.
func (c *Conn) Put(local, path string) error { return c.put("file", local, path) }

func (c *Conn) put(op, local, path string) error {
	info, err := os.Lstat(local)
	if err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		link, err := os.Readlink(local)
		if err == nil {
			c.send(message{Op: op, Path: path, Link: link})
		}
		return err
	}

	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	chunk := make([]byte, min(info.Size()+1, 256<<10))
	for m := (message{Op: op, Path: path}); c.alive.Err() == nil; m.Append = true {
		n, err := io.ReadFull(file, chunk)
		m.Data = chunk[:n]
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			m.Mode = new(uint32(info.Mode().Perm())) // last, since it may forbid writing
			c.send(m)
			return nil
		} else if err != nil {
			return err
		}
		c.send(m)
	}
	return context.Cause(c.alive)
}

// Flush waits until all that was Put is written.
func (c *Conn) Flush() error {
	c.send(message{Op: "flush"})
	_, err := c.await(unexpected)
	return err
}

// Mark remembers the files that match the globs now. Like Put, it does not wait for an answer.
func (c *Conn) Mark(globs []string) { c.send(message{Op: "mark", Args: globs}) }

// Collect copies the files that match the globs, and all in the folders that
// do, to writers that create makes for their paths. A file that cannot be read,
// or would take the rank past 1 GiB in all, is left out and named in the error.
func (c *Conn) Collect(globs []string, create func(path string) (io.WriteCloser, error)) error {
	return c.collect(message{Op: "collect", Args: globs}, create)
}

// CollectFresh is Collect without the files that are still as Mark found them.
func (c *Conn) CollectFresh(globs []string, create func(path string) (io.WriteCloser, error)) error {
	return c.collect(message{Op: "collect", Args: globs, Fresh: true}, create)
}

func (c *Conn) collect(order message, create func(path string) (io.WriteCloser, error)) error {
	c.send(order)
	var file io.WriteCloser
	finish := func() error {
		if file == nil {
			return nil
		}
		defer func() { file = nil }()
		return file.Close()
	}
	reply, err := c.await(func(m message) (err error) {
		if !m.Append || file == nil {
			if err := finish(); err != nil {
				return err
			}
			if file, err = create(m.Path); err != nil {
				return err
			}
		}
		_, err = file.Write(m.Data)
		return err
	})
	if reply.Text != "" {
		err = errors.New(reply.Text)
	}
	return errors.Join(err, finish())
}
