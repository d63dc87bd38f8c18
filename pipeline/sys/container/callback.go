package container

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

// Listen opens a port of this process that the engine's containers can reach.
func Listen() (net.Listener, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return nil, err
	}
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && !network.IP.IsLoopback() {
			return net.Listen("tcp", network.IP.String()+":0")
		}
	}
	return nil, errors.New("the module has no address on the engine's network")
}

// Callback is a port at which one container calls this process. It starts by sending
// the ticket, which tells it from any other container on the engine.
type Callback struct {
	Host, Port, Ticket string
	last               string // the ticket of Finish
	listener           net.Listener
}

// NewCallback opens the port.
func NewCallback() (*Callback, error) {
	listener, err := Listen()
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(listener.Addr().String())
	return &Callback{host, port, rand.Text(), rand.Text(), listener}, err
}

// Accept waits for the container, or for Finish or Close. A caller has this long to show the ticket.
func (c *Callback) Accept(timeout time.Duration) (net.Conn, error) {
	for {
		conn, err := c.listener.Accept()
		if err != nil {
			return nil, err
		}
		shown := make([]byte, len(c.Ticket))
		_ = conn.SetReadDeadline(time.Now().Add(timeout))
		if _, err := io.ReadFull(conn, shown); err == nil && string(shown) == c.Ticket {
			return conn, conn.SetReadDeadline(time.Time{})
		}
		_ = conn.Close()
		if string(shown) == c.last {
			c.Close()
		}
	}
}

// Finish lets Accept take the calls made so far, and no more. A container that only sends can end
// while its call still waits at the port, so Finish queues behind it. The port still needs Close.
func (c *Callback) Finish() {
	conn, err := net.Dial("tcp", c.listener.Addr().String())
	if err == nil {
		defer conn.Close()
		_, err = io.WriteString(conn, c.last)
	}
	if err != nil {
		c.Close()
	}
}

// Close drops the calls that wait, and takes no more. One that was accepted goes on.
func (c *Callback) Close() { _ = c.listener.Close() }

// Converse runs a container that calls back, and talks to it meanwhile.
// Ended waits for the container, and gives its error.
func Converse(run func(*Callback) error, talk func(conn net.Conn, ended func() error) error) error {
	callback, err := NewCallback()
	if err != nil {
		return err
	}
	defer callback.Close()
	ended := sync.OnceValue(func() error {
		defer callback.Finish()
		return run(callback)
	})
	go func() { _ = ended() }()
	conn, err := callback.Accept(10 * time.Second)
	if err != nil {
		return cmp.Or(ended(), err)
	}
	err = talk(conn, ended)
	_ = conn.Close()
	return cmp.Or(err, ended())
}
