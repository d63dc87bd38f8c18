package build

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/secret"
	"nightwheel/pipeline/sys/words"
)

// firstFile is all that the first layer holds which is added to a base image.
const firstFile = container.ScriptDir + "enter.sh"

// refusal makes a secret that was found a failure of the project.
func refusal(err error) error {
	if !secret.IsLeak(err) {
		return err
	}
	return job.Failed("%v, so that is neither published nor kept: have the build leave the value out, "+
		"or, if it is no secret, give it in env and not with with-secret", err)
}

// CheckDists refuses wheels and sdists that hold a secret of the call.
func (r Result) CheckDists(folder artifacts.Folder) error {
	return refusal(folder.CheckDists(append(wheel.Dists(r.Wheels), r.Sdists...)...))
}

// CheckImage refuses an image of the lane that holds a secret of the call, in its settings or above its base.
func (r Result) CheckImage(ctx context.Context, image images.Image) error {
	return r.CheckTestImage(ctx, config.Suite{}, image)
}

// CheckTestImage is CheckImage for one to which a suite has added its requirements.
func (l Lane) CheckTestImage(ctx context.Context, suite config.Suite, image images.Image) error {
	scanner := l.by.Artifacts.Scanner
	if scanner == nil {
		return nil
	}
	forPip := slices.ContainsFunc(suite.Secrets, func(s config.Secret) bool { return strings.HasPrefix(s.Name, "PIP_") })
	if !l.layersMayLeak() && !forPip {
		return refusal(l.checkSettings(ctx, image, suite.Requires))
	}
	hash, err := image.Hash(ctx)
	if err != nil {
		return err
	}
	return refusal(scanner.Once("image "+l.Name+" "+hash, func() error {
		if err := os.MkdirAll(l.by.Scratch, 0o755); err != nil {
			return err
		}
		saved := filepath.Join(l.by.Scratch, rand.Text()+".tar")
		defer os.Remove(saved)
		if err := image.Save(ctx, saved); err != nil {
			return err
		}
		// Nothing tells which layers of a Dockerfile's image are its own.
		return scanner.Image(saved, words.When(l.Dockerfile == "" || l.RuntimeImage != "", firstFile))
	}))
}

// layersMayLeak reports whether a step that made the image had a secret or the project's files at hand.
// If none had, an image of many GB need not be written to disk.
func (l Lane) layersMayLeak() bool {
	_, tokens := l.indexes()
	return !l.Wheel || l.Dockerfile != "" || len(l.Secrets)+len(tokens)+len(l.Swaps) > 0
}

// checkSettings looks at the texts of the config that such an image keeps. Its wheels have been searched.
func (l Lane) checkSettings(ctx context.Context, image images.Image, requires []string) error {
	variables, err := image.Environ(ctx)
	if err != nil {
		return err
	}
	lines, constraints, err := l.by.Project.Requirements(slices.Concat(l.Pip, l.Assumes, requires))
	if err != nil {
		return err
	}
	scanner := l.by.Artifacts.Scanner
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		if err := scanner.Text("the image's variable "+name, variable); err != nil {
			return err
		}
	}
	return scanner.Text("the image's list of requirements", strings.Join(append(lines, constraints...), " "))
}
