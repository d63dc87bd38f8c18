package runner

import (
	"context"
	"fmt"
	"path/filepath"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/oci"
)

// Push puts an image where the nodes can pull it, once in a run, and gives its address.
// It refuses one that holds a secret.
func (s *Shared) Push(ctx context.Context, to config.Registry, image Image) (address string, _ error) {
	hash, err := image.Hash(ctx)
	if err != nil {
		return "", err
	}
	address = to.Image + ":" + hash
	return address, s.Once(address, func() error {
		if err := image.Check(ctx, image.Image); err != nil {
			return err
		}
		if _, err := image.Push(ctx, address, container.Login{User: to.User, Secret: to.Token}); err != nil {
			return fmt.Errorf("push %s: %w", address, err)
		}
		return nil
	})
}

// Save writes an image to a local file, once in a run, for hosts that have no registry.
func (s *Shared) Save(ctx context.Context, image Image) (path string, _ error) {
	hash, err := image.Hash(ctx)
	if err != nil {
		return "", err
	}
	path = filepath.Join(s.Scratch, hash+".tar")
	return path, s.Once(path, func() error { return image.Save(ctx, path) })
}

// CheckRegistry tries the login to the registry through which images reach the nodes, if there is one.
func (s *Shared) CheckRegistry(ctx context.Context, r *config.Registry) []Finding {
	if r == nil {
		return nil
	}
	if err := oci.CheckRegistry(ctx, r.Image, r.User, s.Secrets.Token(r.Token)); err != nil {
		return []Finding{Problem.Says("%v", err)}
	}
	return []Finding{OK.Says("%s takes images", r.Image)}
}
