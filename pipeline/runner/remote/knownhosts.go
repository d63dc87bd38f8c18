package remote

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// The markers that a line may start with. A line with none lists a host's own key.
const (
	authority = "@cert-authority"
	revoked   = "@revoked"
)

// knownHosts is a known-hosts file, read as OpenSSH reads it. Package knownhosts does not: it takes an
// authority's key for a host's, lets no wildcard cover a port, and accepts certificates of revoked keys.
type knownHosts struct {
	name  string
	lines []knownLine
}

type knownLine struct {
	marker, hosts string
	key           ssh.PublicKey
}

func readKnownHosts(project, name string) (knownHosts, error) {
	known := knownHosts{name: name}
	text, err := os.ReadFile(filepath.Join(project, name))
	if err != nil {
		return known, err
	}
	for i, line := range strings.Split(string(text), "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		parsed, err := parseKnownLine(fields)
		if err != nil {
			return known, fmt.Errorf("line %d: %w", i+1, err)
		}
		known.lines = append(known.lines, parsed)
	}
	return known, nil
}

func parseKnownLine(fields []string) (line knownLine, _ error) {
	if fields[0] == authority || fields[0] == revoked {
		line.marker, fields = fields[0], fields[1:]
	}
	if len(fields) < 3 || strings.HasPrefix(fields[0], "@") {
		return line, errors.New("want [" + authority + " or " + revoked + "] HOSTS TYPE KEY")
	}
	blob, err := base64.StdEncoding.DecodeString(fields[2])
	if err != nil {
		return line, err
	}
	key, err := ssh.ParsePublicKey(blob)
	line.hosts, line.key = fields[0], bare(key)
	return line, err
}

// covers takes a name as the file spells it: HOST, or [HOST]:PORT.
func (l knownLine) covers(name string) (covered bool) {
	if hashed, ok := strings.CutPrefix(l.hosts, "|1|"); ok {
		encodedSalt, hash, _ := strings.Cut(hashed, "|")
		salt, _ := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(name))
		return base64.StdEncoding.EncodeToString(mac.Sum(nil)) == hash
	}
	for pattern := range strings.SplitSeq(strings.ToLower(l.hosts), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matches(knownhosts.Normalize(pattern), name) {
			if negated {
				return false
			}
			covered = true
		}
	}
	return covered
}

// matches knows only * and ?, since brackets are part of a name with a port.
func matches(pattern, name string) bool {
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	matched, _ := regexp.MatchString("^"+expression+"$", name)
	return matched
}

// keys gives those of the lines with this marker that cover any of the names.
func (k knownHosts) keys(marker string, names ...string) (keys []ssh.PublicKey) {
	for _, line := range k.lines {
		if line.marker == marker && slices.ContainsFunc(names, line.covers) {
			keys = append(keys, line.key)
		}
	}
	return keys
}

// revokes holds for every host, whichever the line names.
func (k knownHosts) revokes(key ssh.PublicKey) bool {
	return slices.ContainsFunc(k.lines, func(line knownLine) bool { return line.marker == revoked && same(line.key, key) })
}

// bare gives the key that a certificate is for, and any other key as it is.
func bare(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func same(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// spellings gives an address as the file has it, with its port and without.
func spellings(address string) (name, host string) {
	address = strings.ToLower(address)
	host, _, _ = net.SplitHostPort(address)
	return knownhosts.Normalize(address), host
}
