package container_test

import (
	"io"
	"net"
	"testing"
	"time"

	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
)

func TestACallerThatEndedBeforeItWasAcceptedIsStillHeard(t *testing.T) {
	callback, err := container.NewCallback()
	if err != nil {
		t.Skip(err)
	}
	defer callback.Close()
	for _, text := range []string{"", "one without the ticket, who says more than its length", callback.Ticket + "the log"} {
		conn, err := net.Dial("tcp", net.JoinHostPort(callback.Host, callback.Port))
		expect.NoError(t, err)
		_, err = io.WriteString(conn, text)
		expect.NoError(t, err)
		expect.NoError(t, conn.Close())
	}
	callback.Finish()

	conn, err := callback.Accept(time.Minute)
	expect.NoError(t, err)
	defer conn.Close()
	heard, err := io.ReadAll(conn)
	expect.NoError(t, err)
	expect.Equal(t, "what was heard", string(heard), "the log")

	_, err = callback.Accept(time.Minute)
	expect.Error(t, err, net.ErrClosed.Error())
}
