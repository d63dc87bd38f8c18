package index

import (
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/sys/container"
)

//go:embed scripts/*.py
var scripts embed.FS

var (
	indexScript = container.Embedded(scripts, "scripts/index.py")
	vetScript   = container.Embedded(scripts, "scripts/vet.py")
)

// vetting is what vet.py needs beside twine. An older Python gets older ones.
var vetting = []string{"email-validator<=2.4.0", "stdlib-list<=0.12.0", "tomli<=2.5.0"}

// run runs a script in the image of the last lane that has one, and that needs no emulation if there is such a lane.
func (x index) run(
	ctx context.Context, mounts map[string]string, script container.Script, args ...string,
) (_ string, err error) {
	var lane build.Lane
	for _, next := range x.Means.Lanes {
		if next.Runtime.Exists() && (!lane.Runtime.Exists() || !container.Foreign(next.Arch)) {
			lane = next
		}
	}
	if !lane.Runtime.Exists() {
		return "", errors.New("no lane has an image in which twine could run")
	}
	image, tools := lane.Runtime.WithTool("twine", lane.Pinned("twine")...), []string{"twine"}
	command := container.Command{
		Args: script.Args(args...), Mounts: mounts,
		Env: map[string]string{"TWINE_USERNAME": x.User, "NIGHTWHEEL_INDEX": x.Index, "NIGHTWHEEL_FRESH": x.RunID},
	}
	if script == indexScript {
		command.Env["NIGHTWHEEL_FRESH"] = rand.Text() // the index may change between two questions of one run
	}
	if script != vetScript || !x.Trusted {
		if command.Secrets, err = x.identity(); err != nil {
			return "", err
		}
	}
	if script == vetScript {
		image = image.WithTool("vetting", vetting...)
		// PyPI takes a classifier from the day that it is released, so this list is fetched anew on each date.
		image = image.Then(image.With(container.Fresh(x.Plan.Facts.Date))).WithTool("classifiers", "trove-classifiers")
		tools = append(tools, "vetting", "classifiers")
	} else if x.Trusted && x.Attest {
		image, tools = image.WithTool("attesting", attesting...), append(tools, "attesting")
		command.Env["NIGHTWHEEL_ATTEST"] = "1"
	}
	if x.URL != "" {
		command.Env["TWINE_REPOSITORY_URL"] = x.URL
	}
	names, _ := fs.Glob(scripts, "scripts/*.py")
	for _, name := range names {
		command.Scripts = append(command.Scripts, container.Embedded(scripts, name))
	}
	return image.RunTool(images.Answering(command, 0), tools...).Read(ctx, images.AnswerFile)
}

// ask is run for a script that answers in JSON.
func (x index) ask(
	ctx context.Context, answer any, mounts map[string]string, script container.Script, args ...string,
) error {
	text, err := x.run(ctx, mounts, script, args...)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), answer)
}

// vet fails for what the index would refuse, and gives what it might.
func (x index) vet(ctx context.Context, mounts map[string]string, args ...string) (remarks []string, err error) {
	var found struct{ Refusals, Remarks []string }
	err = x.ask(ctx, &found, mounts, vetScript, args...)
	// A mirror may lack what the script needs, or a lane may pin a twine that it cannot work with.
	// The index then has the last word.
	if _, crashed := errors.AsType[*container.Failure](err); crashed {
		return []string{"cannot tell beforehand what the index would refuse: " + err.Error()}, nil
	}
	if len(found.Refusals) > 0 {
		err = job.Failed("%s", strings.Join(found.Refusals, "\n"))
	}
	return found.Remarks, err
}

func (x index) vetFiles(ctx context.Context, files []wheel.Dist) (remarks []string, err error) {
	mounts := images.DistFiles(files...)
	return x.vet(ctx, mounts, append([]string{"wheels"}, slices.Sorted(maps.Keys(mounts))...)...)
}
