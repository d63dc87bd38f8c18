package call

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/secret"
	"nightwheel/pipeline/sys/store"
)

// scannerFor leaves out a value that is the project's name, which each of its wheels must hold.
func (c *Call) scannerFor(secrets config.Secrets) *secret.Scanner {
	secrets, project := maps.Clone(secrets), wheel.Normalize(c.name)
	maps.DeleteFunc(secrets, func(name, _ string) bool { return wheel.Normalize(c.Secrets.Token(name)) == project })
	return secret.NewScanner(secrets, c.Folder.Path())
}

// buildSecrets are those that a compiler or pip is given.
func (c *Call) buildSecrets() config.Secrets {
	given := maps.Clone(c.Secrets)
	maps.DeleteFunc(given, func(name, _ string) bool {
		for _, lane := range c.Plan.Lanes {
			for _, index := range lane.Indexes {
				if index.Token == name {
					return false
				}
			}
			if slices.ContainsFunc(lane.Secrets, func(s config.Secret) bool { return s.Name == name }) {
				return false
			}
		}
		return !strings.HasPrefix(name, "PIP_") && name != config.ClusterSecret
	})
	return given
}

// unsearchable names the credentials that a build could publish unnoticed.
func (c *Call) unsearchable() (names []string) {
	for name, value := range c.buildSecrets() {
		if secret.Unsearchable(name, value) {
			names = append(names, "the secret "+name)
		}
	}
	slices.Sort(names)
	return names
}

// scannedCache is a remote cache that takes no item with a secret in it. Pull requests may read a cache.
type scannedCache struct {
	store.Host
	scanner *secret.Scanner
}

func (c scannedCache) Update(ctx context.Context, message string, change func(store.Store) error) error {
	if c.scanner == nil {
		return c.Host.Update(ctx, message, change)
	}
	return c.Host.Update(ctx, message, func(s store.Store) error { return change(scannedStore{s, c.scanner}) })
}

type scannedStore struct {
	store.Store
	scanner *secret.Scanner
}

func (s scannedStore) Put(ctx context.Context, path string, content io.Reader, size int64) error {
	file, canReread := content.(io.ReaderAt)
	if !canReread {
		return errors.New(path + " cannot be searched for secrets, as it is no file")
	}
	if err := s.scanner.Section(path, io.NewSectionReader(file, 0, size)); err != nil {
		return fmt.Errorf("%w: keep it out of what is compiled, and run once with --clear-cache", err)
	}
	return s.Store.Put(ctx, path, content, size)
}
