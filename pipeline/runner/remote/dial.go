// Package remote runs programs on other hosts over SSH.
package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/crypto/ssh"

	"nightwheel/pipeline/config"
)

// Dialer logs in to the hosts of one platform.
type Dialer struct {
	settings config.SSH
	key      ssh.Signer
	known    knownHosts
	verify   ssh.HostKeyCallback
	// timeout is how long a host may take to answer before it counts as lost.
	timeout time.Duration
}

// NewDialer reads the key, and the known-hosts file from the project's folder.
func NewDialer(settings config.SSH, key, project string, timeout time.Duration) (*Dialer, error) {
	signer, err := ssh.ParsePrivateKey([]byte(key))
	if err != nil {
		return nil, fmt.Errorf("the secret %s must hold a private key with no passphrase: %w", settings.Key, err)
	}
	d := &Dialer{settings: settings, key: signer, timeout: timeout, verify: ssh.InsecureIgnoreHostKey()}
	if settings.CheckHostKeys {
		if d.known, err = readKnownHosts(project, settings.KnownHosts); err != nil {
			return nil, fmt.Errorf("%s is no known-hosts file; ssh-keyscan writes one: %w", settings.KnownHosts, err)
		}
		d.verify = d.known.verify
	}
	return d, nil
}

// Dial logs in to a host, through the jump host if there is one.
func (d *Dialer) Dial(ctx context.Context, name string, port int) (*Host, error) {
	dial := (&net.Dialer{}).DialContext
	var jump *ssh.Client
	if d.settings.Jump != "" {
		u, err := url.Parse("ssh://" + d.settings.Jump)
		if err != nil {
			return nil, fmt.Errorf("ssh.jump must be [USER@]HOST[:PORT]: %w", err)
		}
		user, address := u.User.Username(), u.Host
		if user == "" {
			user = d.settings.User
		}
		if u.Port() == "" {
			address = net.JoinHostPort(u.Hostname(), "22")
		}
		if jump, err = d.logIn(ctx, dial, user, address); err != nil {
			return nil, fmt.Errorf("jump host: %w", err)
		}
		dial = jump.DialContext
	}

	client, err := d.logIn(ctx, dial, d.settings.User, net.JoinHostPort(name, strconv.Itoa(port)))
	hangUp := func() {
		if jump != nil {
			_ = jump.Close()
		}
		if client != nil {
			_ = client.Close()
		}
	}
	if err != nil {
		hangUp()
		return nil, err
	}
	go d.keepAlive(client, hangUp)
	return &Host{Name: name, start: overSSH(client), Close: hangUp}, nil
}

func (d *Dialer) logIn(
	ctx context.Context, dial func(context.Context, string, string) (net.Conn, error), user, address string,
) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s from the engine; check the host's name and port: %w", address, err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	session, channels, requests, err := ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		User:              user,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(d.key)},
		HostKeyCallback:   d.verify,
		HostKeyAlgorithms: d.known.algorithms(address),
	})
	switch refusal, refused := errors.AsType[untrusted](err); {
	case refused:
		return nil, refusal
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%s did not answer within %s", address, d.timeout)
	case err != nil:
		return nil, fmt.Errorf("cannot log in to %s as %s; check ssh.user and the secret %s: %w",
			address, user, d.settings.Key, err)
	}
	return ssh.NewClient(session, channels, requests), nil
}

// keepAlive hangs up on a host that stops answering, which ends everything that waits for it.
func (d *Dialer) keepAlive(client *ssh.Client, hangUp func()) {
	for {
		watchdog := time.AfterFunc(d.timeout, hangUp)
		_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
		watchdog.Stop()
		if err != nil {
			return
		}
		time.Sleep(time.Second)
	}
}
