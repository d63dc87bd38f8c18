package images

import (
	"context"
	"fmt"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/container"
)

// Send pushes the image, and gives what Receive needs on another engine.
func (i Image) Send(ctx context.Context, address string, login container.Login) (record.Pushed, error) {
	byDigest, err := i.Push(ctx, address, login)
	if err != nil {
		return record.Pushed{}, fmt.Errorf("push %s: %w", address, err)
	}
	return record.Pushed{
		Address: byDigest, User: i.user, Bin: i.bin,
		Python: i.Python, Arch: i.Arch, Glibc: i.Glibc, Torch: i.Torch,
	}, nil
}

// Receive gives the image that was sent. Of the recipe it takes only what pip is to get.
func Receive(
	ctx context.Context, engine container.Engine, p record.Pushed, login container.Login, r Recipe,
) (Image, error) {
	pulled, _, err := engine.For(p.Arch).Pull(ctx, p.Address, login)
	if err != nil {
		return Image{}, fmt.Errorf("cannot get the lane's image from %s; if the registry has dropped it, build again: %w",
			p.Address, err)
	}
	image := Image{
		Container: pulled, recipe: []string{p.Address}, indexes: r.Indexes, user: p.User, bin: p.Bin,
		Python: p.Python, Arch: p.Arch, Glibc: p.Glibc, Torch: p.Torch,
	}
	return image.WithPipSettings(r.Pip(image)), nil
}
