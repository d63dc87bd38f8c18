package remote

import (
	"fmt"
	"net"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"nightwheel/pipeline/sys/words"
)

// untrusted says why a host's key is refused, and what to do.
type untrusted struct{ error }

func distrust(format string, args ...any) error { return untrusted{fmt.Errorf(format, args...)} }

// hostKeys are those listed for the address's port or, if there are none, for the host alone.
func (k knownHosts) hostKeys(address string) []ssh.PublicKey {
	name, host := spellings(address)
	if keys := k.keys("", name); len(keys) > 0 {
		return keys
	}
	return k.keys("", host)
}

// algorithms makes a host show a kind of key that is listed for it, and not its favourite. An authority's own
// kind says nothing of the host's. All others follow, certificates first, so that verify gets to explain a refusal.
func (k knownHosts) algorithms(address string) (algorithms []string) {
	if len(k.lines) == 0 {
		return nil
	}
	for _, key := range k.hostKeys(address) {
		kinds := []string{key.Type()}
		if key.Type() == ssh.KeyAlgoRSA {
			kinds = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
		}
		for _, kind := range kinds {
			algorithms = append(algorithms, kind+"-cert-v01@openssh.com", kind)
		}
	}
	return append(algorithms, ssh.SupportedAlgorithms().HostKeys...)
}

// verify takes a key that is listed, whatever its certificate says, or a sound certificate of a listed authority.
func (k knownHosts) verify(address string, _ net.Addr, shown ssh.PublicKey) error {
	name, host := spellings(address)
	among := func(keys []ssh.PublicKey, key ssh.PublicKey) bool {
		return slices.ContainsFunc(keys, func(other ssh.PublicKey) bool { return same(other, key) })
	}
	authorities := k.keys(authority, name, host)
	certificate, certified := shown.(*ssh.Certificate)
	switch {
	case k.revokes(bare(shown)):
		return distrust("%s revokes the host key of %s: give the host a new key", k.name, address)
	case certified && k.revokes(certificate.SignatureKey):
		return distrust("%s revokes the authority that signed the certificate of %s: "+
			"have another one sign the host's key", k.name, address)
	case among(k.hostKeys(address), bare(shown)):
		return nil
	case certified && among(authorities, certificate.SignatureKey):
		if flaw := flawOf(certificate, host); flaw != "" {
			return distrust("the host certificate of %s %s", address, flaw)
		}
		return nil
	case len(k.keys("", name)) > 0:
		return distrust("the host key of %s differs from that in %s: find out why before you replace it", address, k.name)
	case certified:
		return distrust("%s has no key of %s, nor a %s line for it with the key %s that signed its certificate: "+
			"add that line, or what ssh-keyscan prints for the host",
			k.name, address, authority, ssh.FingerprintSHA256(certificate.SignatureKey))
	case len(authorities) > 0:
		return distrust("%s shows no certificate, and %s has only an authority for it: "+
			"set HostCertificate in its sshd_config, or add what ssh-keyscan prints for it", address, k.name)
	}
	return distrust("%s has no key of %s: add what ssh-keyscan prints for it", k.name, address)
}

// flawOf says what is wrong with a host's certificate, or nothing.
func flawOf(c *ssh.Certificate, host string) string {
	date := func(seconds uint64) string { return time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339) }
	principal := host
	// A principal may have wildcards, which CheckCert does not know.
	if i := slices.IndexFunc(c.ValidPrincipals, func(pattern string) bool { return matches(pattern, host) }); i >= 0 {
		principal = c.ValidPrincipals[i]
	} else if len(c.ValidPrincipals) > 0 {
		return fmt.Sprintf("is for %s, not %s: call the host by a name that it lists, or have its key signed for this one",
			words.Few(5, c.ValidPrincipals), host)
	}
	switch now := uint64(time.Now().Unix()); {
	case c.CertType != ssh.HostCert:
		return "is a user's: have its key signed with ssh-keygen -h"
	case now >= c.ValidBefore:
		return "expired at " + date(c.ValidBefore) + ": have its key signed again"
	case now < c.ValidAfter:
		return "is not valid before " + date(c.ValidAfter) + ": check this machine's clock, or have its key signed again"
	}
	if err := new(ssh.CertChecker).CheckCert(principal, c); err != nil {
		return fmt.Sprintf("is not sound (%v): find out why, and have its key signed again", err)
	}
	return ""
}
