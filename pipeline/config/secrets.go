package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Secret names a secret that arrives through with-secret.
type Secret struct {
	Name     string
	Optional bool
}

// Secrets are the values of those that a call has, by name.
type Secrets map[string]string

// Pick gives those of the secrets that the call has, and fails on one that it must have.
func (s Secrets) Pick(wanted ...Secret) (Secrets, error) {
	picked := Secrets{}
	for _, secret := range wanted {
		if value, ok := s[secret.Name]; ok {
			picked[secret.Name] = value
		} else if !secret.Optional {
			return nil, MissingSecret(secret.Name)
		}
	}
	return picked, nil
}

// MissingSecret is the error for a secret that the call must have.
func MissingSecret(name string) error {
	return fmt.Errorf("the secret %s is missing: add with-secret --name %[1]s --value env://%[1]s", name)
}

// Token is a secret that is a password, without the line end that a file gives it.
func (s Secrets) Token(name string) string { return strings.TrimSpace(s[name]) }

var secretAddress = regexp.MustCompile(`^(?:env|file|op|vault|libsecret|aws\+\w+)://` +
	`(?:[^?]*/)?([A-Za-z_]\w*)(?:\?.*)?$`)

// SecretAt gives the name of a secret of --secrets, which is the end of its address.
func SecretAt(address string) (string, error) {
	if found := secretAddress.FindStringSubmatch(address); found != nil {
		return found[1], nil
	}
	// It may be the value itself, so it is not shown.
	return "", errors.New("--secrets takes addresses that end in the secret's name, " +
		"as env://SSH_KEY and file://keys/SSH_KEY do; " +
		"for any other, add with-secret --name NAME --value ADDRESS")
}
