package runner

import (
	"context"
	"errors"
	"testing"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/expect"
)

func TestAnImageThatHoldsASecretIsNotPushed(t *testing.T) {
	// It has no container, so a push would panic.
	image := Image{Check: func(context.Context, images.Image) error { return errors.New("the secret KEY is in it") }}
	_, err := new(Shared).Push(t.Context(), config.Registry{Image: "registry.test/jobs"}, image)
	expect.Error(t, err, "the secret KEY is in it")
}
