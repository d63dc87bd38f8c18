package build

import (
	"context"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/oci"
)

// A lane with no wheel reaches other machines through its registry.

func (r Request) pushes() bool { return r.HandsOn && !r.Wheel && r.Registry != nil }

func (b Builder) login(lane Lane) (container.Login, error) {
	var r config.Registry
	if lane.Registry != nil {
		r = *lane.Registry
	}
	if r.Token != "" && b.Secrets[r.Token] == "" {
		return container.Login{}, config.MissingSecret(r.Token)
	}
	return container.Login{User: r.User, Secret: r.Token}, nil
}

func (b Builder) checkRegistry(ctx context.Context, lane Lane) error {
	login, err := b.login(lane)
	if err != nil {
		return err
	}
	return oci.CheckRegistry(ctx, lane.Registry.Image, login.User, b.Secrets.Token(login.Secret))
}

func (b Builder) push(ctx context.Context, r Result) (record.Pushed, error) {
	login, err := b.login(r.Lane)
	if err != nil {
		return record.Pushed{}, err
	}
	if err := r.CheckImage(ctx, r.Runtime); err != nil {
		return record.Pushed{}, err
	}
	return r.Runtime.Send(ctx, r.Registry.Image+":"+r.Name+"-"+r.Image, login)
}

// pull gives the lane with the image that an earlier call built.
func (b Builder) pull(ctx context.Context, lane Lane) (Lane, error) {
	login, err := b.login(lane)
	if err != nil {
		return lane, err
	}
	image, err := images.Receive(ctx, b.Engine, lane.Pulls, login, lane.withPip(ctx, images.Recipe{}))
	if err != nil {
		return lane, err
	}
	_, tokens := lane.indexes()
	lane.Runtime = image.WithPipSettings(images.Pip{Secrets: tokens})
	return b.withCache(ctx, lane, image)
}
