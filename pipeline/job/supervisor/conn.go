// Package supervisor speaks to the supervisor in a rank's container
// (images/scripts/supervisor.py), over any stream that a runner provides.
//
// Messages are lines of JSON, which survive even Slurm's line buffering. Both
// ends send pings, and each gives the other up after a time of silence.
package supervisor

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"nightwheel/pipeline/sys/retry"
)

const (
	pingEvery = 500 * time.Millisecond
	// startLimit is how long a container may take to say its first word.
	startLimit = 10 * time.Minute
	maxLine    = 4 << 20
)

// Settings are what a supervisor is told first.
type Settings struct {
	Ifname  string
	Ulimits map[string]int64
	Silence time.Duration
	Grace   time.Duration
}

// Conn is a connection to one supervisor. It carries one order at a time.
type Conn struct {
	// Address is the rank's own, on the interface Ifname.
	Address, Ifname string
	// FreePort was free on the rank when its last order ended.
	FreePort int
	// Machine names its processor and kernel, and Driver the GPUs' if one is loaded.
	Machine, Driver string
	// Env is the environment that commands inherit.
	Env map[string]string

	// symbols is the rank's folder of debug information, once that has been sent.
	symbols string
	stream  io.ReadWriteCloser
	writing sync.Mutex
	replies chan message
	// alive ends with the connection, and its cause says why.
	alive context.Context
	end   context.CancelCauseFunc
}

type message struct {
	Op   string `json:"op"`
	Data []byte `json:"data,omitempty"`
	Text string `json:"text,omitempty"`

	Ifname  string           `json:"ifname,omitempty"`
	Address string           `json:"address,omitempty"`
	Machine string           `json:"machine,omitempty"`
	Driver  string           `json:"driver,omitempty"`
	Port    int              `json:"port,omitempty"`
	Ulimits map[string]int64 `json:"ulimits,omitempty"`
	Silence float64          `json:"silence,omitempty"`
	Grace   *float64         `json:"grace,omitempty"`

	Path   string  `json:"path,omitempty"`
	Append bool    `json:"append,omitempty"`
	Size   int64   `json:"size,omitempty"`
	Mode   *uint32 `json:"mode,omitempty"`
	Link   string  `json:"link,omitempty"`
	Fresh  bool    `json:"fresh,omitempty"`

	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Timeout float64           `json:"timeout,omitempty"`
	Notes   [][]string        `json:"notes,omitempty"`
	Input   bool              `json:"input,omitempty"`
	// Overdue asks that a command is left running when its time is up, and answers that it has been.
	Overdue bool `json:"overdue,omitempty"`
	// HasGDB comes with that answer, and Symbols is the folder in which gdb is to look.
	HasGDB  bool   `json:"has_gdb,omitempty"`
	Symbols string `json:"symbols,omitempty"`
	Exit
}

// Connect greets the supervisor. Closing the stream must end any write that is blocked on it.
func Connect(stream io.ReadWriteCloser, s Settings) (*Conn, error) {
	c := &Conn{stream: stream, replies: make(chan message)}
	c.alive, c.end = context.WithCancelCause(context.Background())
	context.AfterFunc(c.alive, func() { _ = stream.Close() })
	go c.listen(s.Silence)
	go c.ping()

	hello := message{
		Op: "hello", Ifname: s.Ifname, Ulimits: s.Ulimits,
		Silence: s.Silence.Seconds(), Grace: new(s.Grace.Seconds()),
	}
	go c.send(hello)
	reply, err := c.await(unexpected)
	if err != nil {
		c.Close()
		return nil, err
	}
	c.Address, c.Ifname, c.FreePort, c.Env = reply.Address, reply.Ifname, reply.Port, reply.Env
	c.Machine, c.Driver = reply.Machine, reply.Driver
	return c, nil
}

// Close hangs up, at which the supervisor stops what still runs and exits.
func (c *Conn) Close() { c.end(errors.New("the connection is closed")) }

func (c *Conn) listen(silence time.Duration) {
	giveUp := func(format string, limit time.Duration) *time.Timer {
		return time.AfterFunc(limit, func() { c.end(fmt.Errorf(format, limit)) })
	}
	watchdog := giveUp("the container did not start in %s", startLimit)
	defer func() {
		watchdog.Stop()
		_, _ = io.Copy(io.Discard, c.stream) // or the supervisor's last words could block it
	}()

	lines := bufio.NewReaderSize(c.stream, maxLine)
	for started := false; c.alive.Err() == nil; {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			err = errors.New("the container ended")
		}
		var m message
		if err == nil && (json.Unmarshal(line, &m) != nil || m.Op == "") {
			if !started {
				continue // a login script's greeting
			}
			err = errors.New("something else writes to the container's standard output")
		}
		if err != nil {
			c.end(fmt.Errorf("lost the connection: %w", err))
			return
		}
		started = true
		watchdog.Stop() // while a reply waits to be taken, it is not the supervisor that is slow
		c.deliver(m)
		watchdog = giveUp("lost the connection: no word for %s", silence)
	}
}

func (c *Conn) deliver(m message) {
	switch m.Op {
	case "ping":
	case "error":
		c.end(errors.New(m.Text))
	default:
		select {
		case c.replies <- m:
		case <-c.alive.Done():
		}
	}
}

func (c *Conn) ping() {
	for err := c.alive.Err(); err == nil; err = retry.Sleep(c.alive, pingEvery) {
		c.send(message{Op: "ping"})
	}
}

// send reports nothing: when a stream breaks, it is the reading side that learns why.
func (c *Conn) send(m message) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = json.NewEncoder(c.stream).Encode(m)
}

// await hands replies to each until the one that ends the order.
func (c *Conn) await(each func(message) error) (message, error) {
	for {
		select {
		case <-c.alive.Done():
			return message{}, context.Cause(c.alive)
		case m := <-c.replies:
			if m.Op == "done" {
				return m, nil
			}
			if err := each(m); err != nil {
				c.end(err)
				return message{}, err
			}
		}
	}
}

func unexpected(m message) error { return fmt.Errorf("the supervisor sent an unexpected %q", m.Op) }
