package images

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/report"
)

// Explain replaces the error of a failed exec, which gives only its exit code, with the end of what it printed.
func Explain(err error) error {
	failed, ok := errors.AsType[*dagger.ExecError](err)
	if !ok {
		return err
	}
	said := failed.Stderr
	if strings.TrimSpace(said) == "" {
		said = failed.Stdout
	}
	if said = strings.TrimSpace(report.Tail([]byte(said))); said == "" {
		return fmt.Errorf("exit code %d", failed.ExitCode)
	}
	return errors.New(said)
}

// LogIn lets a container be pulled from, or pushed to, the registry of a repository.
// With no user, the engine's own login applies.
func LogIn(repository, user, token string) dagger.WithContainerFunc {
	return func(c *dagger.Container) *dagger.Container {
		if user == "" {
			return c
		}
		name := fmt.Sprintf("registry-%.8x", sha256.Sum256([]byte(repository+" "+user)))
		return c.WithRegistryAuth(repository, user, dag.SetSecret(name, token))
	}
}
