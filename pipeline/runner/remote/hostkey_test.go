package remote

import (
	"cmp"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/expect"
)

// keyring is a folder of keys that ssh-keygen made.
type keyring string

// keyKinds gives the authorities other kinds than the host key that most cases use.
var keyKinds = map[string]string{"ca": "rsa", "other-ca": "ecdsa", "ed": "ed25519", "ec": "ecdsa", "rsa": "rsa", "old": "ed25519", "user": "ed25519"}

func newKeyring(t *testing.T) keyring {
	for _, program := range []string{"ssh", "ssh-keygen"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("this test needs %s on PATH", program)
		}
	}
	k := keyring(t.TempDir())
	for name, kind := range keyKinds {
		k.keygen(t, "-N", "", "-C", "a comment of several words", "-t", kind, "-f", name)
	}
	return k
}

func (k keyring) keygen(t *testing.T, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "ssh-keygen", append([]string{"-q"}, args...)...)
	cmd.Dir = string(k)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("ssh-keygen %q: %v\n%s", args, err, out)
	}
}

func (k keyring) read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(string(k), name))
	expect.NoError(t, err)
	return content
}

// host listens with each of the keys, and as sshd does, also with a certificate if the key's name is followed by options that sign it.
func (k keyring) host(t *testing.T, keys ...string) (port int) {
	server := &ssh.ServerConfig{NoClientAuth: true}
	for _, key := range keys {
		name, options, signed := strings.Cut(key, " ")
		signer, err := ssh.ParsePrivateKey(k.read(t, name))
		expect.NoError(t, err)
		server.AddHostKey(signer)
		if signed {
			k.keygen(t, append(strings.Fields(options), "-I", "node", name+".pub")...)
			certificate, _, _, _, err := ssh.ParseAuthorizedKey(k.read(t, name+"-cert.pub"))
			expect.NoError(t, err)
			signer, err = ssh.NewCertSigner(certificate.(*ssh.Certificate), signer)
			expect.NoError(t, err)
			server.AddHostKey(signer)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if _, sessions, requests, err := ssh.NewServerConn(conn, server); err == nil {
				go ssh.DiscardRequests(requests)
				for session := range sessions {
					_ = session.Reject(ssh.Prohibited, "logged in")
				}
			}
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// list writes the file known_hosts, with $PORT and each $KEY filled in.
func (k keyring) list(t *testing.T, text string, port int) {
	text = os.Expand(text, func(name string) string {
		if name == "PORT" {
			return strconv.Itoa(port)
		}
		return strings.TrimSpace(string(k.read(t, name+".pub")))
	})
	expect.NoError(t, os.WriteFile(filepath.Join(string(k), "known_hosts"), []byte(text+"\n"), 0o644))
}

func (k keyring) dial(t *testing.T, host string, port int) error {
	settings := config.SSH{User: "ci", KnownHosts: "known_hosts", CheckHostKeys: true}
	dialer, err := NewDialer(settings, string(k.read(t, "user")), string(k), time.Minute)
	if err != nil {
		return err
	}
	h, err := dialer.Dial(t.Context(), host, port)
	if err == nil {
		h.Close()
	}
	return err
}

// openSSH reports whether ssh trusts the host, and what it said.
func (k keyring) openSSH(t *testing.T, host string, port int) (bool, string) {
	args := []string{"-4", "-F", "/dev/null", "-p", strconv.Itoa(port)}
	for _, option := range []string{"UserKnownHostsFile=" + filepath.Join(string(k), "known_hosts"), "GlobalKnownHostsFile=/dev/null",
		"StrictHostKeyChecking=yes", "UpdateHostKeys=no", "BatchMode=yes", "IdentityAgent=none", "IdentityFile=none"} {
		args = append(args, "-o", option)
	}
	out, _ := exec.CommandContext(t.Context(), "ssh", append(args, "ci@"+host, "true")...).CombinedOutput()
	return strings.Contains(string(out), "logged in"), string(out)
}

func TestAHostIsTrustedWhenOpenSSHTrustsIt(t *testing.T) {
	const (
		signed = " -s ca -h -n 127.0.0.1"
		here   = "[127.0.0.1]:$PORT "
		byCA   = "@cert-authority " + here + "$ca\n"
	)
	k := newKeyring(t)
	for name, c := range map[string]struct {
		keys        []string
		known, host string
		hashed      bool
		refusal     string
	}{
		"an authority of another kind":   {keys: []string{"ec", "ed" + signed}, known: "# ours\n\n" + byCA},
		"an RSA certificate":             {keys: []string{"ed", "rsa" + signed}, known: byCA},
		"any host and port":              {keys: []string{"ed" + signed}, known: "@cert-authority * $ca"},
		"a wildcard with a port":         {keys: []string{"ed" + signed}, known: "@cert-authority a,[127.0.?.*]:$PORT $ca"},
		"a wildcard for the port":        {keys: []string{"ed" + signed}, known: "@cert-authority [127.*]:* $ca"},
		"a wildcard without a port":      {keys: []string{"ed" + signed}, known: "@cert-authority 127.* $ca"},
		"a name in capitals":             {keys: []string{"ed -s ca -h -n localhost"}, known: "@cert-authority LOCAL* $ca", host: "LocalHost"},
		"a hashed name":                  {keys: []string{"ec", "ed"}, known: here + "$ed", hashed: true},
		"a hashed authority":             {keys: []string{"ed" + signed}, known: here + "$ca", hashed: true},
		"a key without a port":           {keys: []string{"ed"}, known: "127.0.0.1 $ed"},
		"a key that is not a favourite":  {keys: []string{"ed", "ec", "rsa"}, known: here + "$rsa"},
		"the key of a certificate":       {keys: []string{"ec" + signed, "ed" + signed}, known: here + "$ed"},
		"a key with a stale certificate": {keys: []string{"ed" + signed + " -V 20200101:20200102"}, known: byCA + here + "$ed"},
		"a key beside an authority":      {keys: []string{"ec", "ed"}, known: byCA + here + "$ed"},
		"a certified key that is new":    {keys: []string{"ed" + signed}, known: byCA + here + "$old"},

		"expired":             {keys: []string{"ed" + signed + " -V 0x1:0x5e0be100"}, known: byCA, refusal: "expired at 2020-01-01T00:00:00Z: have its key signed again"},
		"not yet valid":       {keys: []string{"ed" + signed + " -V +1d:+2d"}, known: byCA, refusal: "is not valid before"},
		"another principal":   {keys: []string{"ed -s ca -h -n node1"}, known: byCA, refusal: "is for node1, not 127.0.0.1"},
		"a user certificate":  {keys: []string{"ed -s ca -n 127.0.0.1"}, known: byCA, refusal: "is a user's"},
		"a critical option":   {keys: []string{"ed" + signed + " -O critical:odd=1"}, known: byCA, refusal: "is not sound"},
		"another authority":   {keys: []string{"ed -s other-ca -h -n 127.0.0.1"}, known: byCA, refusal: "nor a @cert-authority line for it with the key SHA256:"},
		"another port":        {keys: []string{"ed" + signed}, known: "@cert-authority [127.0.0.1]:1 $ca", refusal: "nor a @cert-authority line"},
		"an excepted host":    {keys: []string{"ed" + signed}, known: "@cert-authority *,!*127.0.0.1* $ca", refusal: "nor a @cert-authority line"},
		"an unmarked line":    {keys: []string{"ed" + signed}, known: here + "$ca", refusal: "differs from that in known_hosts"},
		"no certificate":      {keys: []string{"ed"}, known: byCA, refusal: "shows no certificate"},
		"the authority's key": {keys: []string{"ca"}, known: byCA, refusal: "shows no certificate"},
		"a revoked key":       {keys: []string{"ed"}, known: here + "$ed\n@revoked * $ed", refusal: "revokes the host key"},
		"revoked, certified":  {keys: []string{"ed" + signed}, known: byCA + "@revoked * $ed", refusal: "revokes the host key"},
		"a revoked authority": {keys: []string{"ed" + signed}, known: byCA + "@revoked * $ca", refusal: "revokes the authority"},
		"a changed key":       {keys: []string{"ed"}, known: here + "$old\n127.0.0.1 $ed", refusal: "differs from that in known_hosts"},
		"a changed kind":      {keys: []string{"ec"}, known: here + "$ed", refusal: "differs from that in known_hosts"},
		"an unknown host":     {keys: []string{"ed"}, known: "node1 $ed", refusal: "known_hosts has no key of 127.0.0.1:"},
	} {
		t.Run(name, func(t *testing.T) {
			host, port := cmp.Or(c.host, "127.0.0.1"), k.host(t, c.keys...)
			k.list(t, c.known, port)
			if c.hashed {
				k.keygen(t, "-H", "-f", "known_hosts")
				line := string(k.read(t, "known_hosts"))
				expect.Lacks(t, line, host)
				if strings.Contains(c.known, "$ca") { // ssh-keygen hashes no line that has a marker
					k.list(t, "@cert-authority "+line, port)
				}
			}
			if err := k.dial(t, host, port); c.refusal == "" {
				expect.NoError(t, err)
			} else {
				expect.Error(t, err, c.refusal)
			}
			trusted, said := k.openSSH(t, host, port)
			expect.Equal(t, "ssh trusts it, and says "+said, trusted, c.refusal == "")
		})
	}

	t.Run("a listed key is preferred to a stranger's certificate", func(t *testing.T) {
		port := k.host(t, "ed", "ec -s other-ca -h")
		k.list(t, byCA+"127.0.0.1:$PORT $ed", port)
		expect.NoError(t, k.dial(t, "127.0.0.1", port))
	})

	t.Run("a wildcard principal, which only some releases of ssh take", func(t *testing.T) {
		port := k.host(t, "ed -s ca -h -n a,127.0.*")
		k.list(t, byCA, port)
		expect.NoError(t, k.dial(t, "127.0.0.1", port))
	})

	t.Run("a bad line is named", func(t *testing.T) {
		port := k.host(t, "ed")
		for _, line := range []string{"@cert-authority $ca", "@revoke * $ed", "node1 ssh-ed25519", "node1 ssh-ed25519 AAAA"} {
			k.list(t, here+"$ed\n"+line, port)
			expect.Error(t, k.dial(t, "127.0.0.1", port), "known_hosts is no known-hosts file", "line 2")
		}
	})
}
