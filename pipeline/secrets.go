package pipeline

import (
	"fmt"
	"strings"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/config"
)

// secretValues gives those of the secrets that the call has, and fails on one that it must have.
func (p *Pipeline) secretValues(secrets ...config.Secret) (map[string]string, error) {
	values := map[string]string{}
	for _, secret := range secrets {
		if value, ok := p.secrets[secret.Name]; ok {
			values[secret.Name] = value
		} else if !secret.Optional {
			return nil, fmt.Errorf("the secret %s is missing: add with-secret --name %[1]s --value env://%[1]s", secret.Name)
		}
	}
	return values, nil
}

// token is a secret that is a password, without the line end that a file gives it.
func (p *Pipeline) token(name string) string { return strings.TrimSpace(p.secrets[name]) }

// withSecrets sets, as variables, those of the secrets that the call has.
func (p *Pipeline) withSecrets(secrets []config.Secret) dagger.WithContainerFunc {
	return func(c *dagger.Container) *dagger.Container {
		for _, secret := range secrets {
			if value, ok := p.call.Secrets[secret.Name]; ok {
				c = c.WithSecretVariable(secret.Name, value)
			}
		}
		return c
	}
}
