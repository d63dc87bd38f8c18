// Package hook runs the project's own commands on a run's results.
package hook

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job/launch"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/container"
)

// The paths in a hook's container.
const (
	resultsFile = "/nightwheel/results.json"
	keptDir     = "/nightwheel/kept"
	summaryFile = "/nightwheel/summary.md"
)

// Event is what a hook hears of.
type Event struct {
	// Kind is build, job or run. Subject names the lane or the job.
	Kind, Subject string
	// Results always have the shape of run.json: after a build or a job, with only that part and its status.
	Results   record.Run
	Variables map[string]string
}

// After is what reports call the event.
func (e Event) After() string { return cmp.Or(e.Subject, e.Kind) }

// Caller runs the hooks of one run.
type Caller struct {
	// DefaultImage is for a hook that names none.
	DefaultImage string
	Project      project.Project
	Engine       container.Engine
	Launcher     launch.Launcher
}

// Call runs a hook, and gives its log and its summary. The error is nil only if it passed.
func (c Caller) Call(ctx context.Context, hook config.Hook, event Event) (none record.Hook, err error) {
	// An image of its own, since a hook must also hear of a lane that never got one.
	image, err := images.Build(ctx, c.Engine, images.Recipe{
		Base: cmp.Or(hook.Image, c.DefaultImage), Apt: hook.Apt, Dnf: hook.Dnf,
	})
	if err != nil {
		return none, err
	}
	// A hook is not what is tested, so it keeps its packages for as long as its lines are the same.
	packages := images.Resolved{Sealed: true}
	if packages.Lines, packages.Constraints, err = c.Project.Requirements(hook.Pip); err != nil {
		return none, err
	}
	image = image.Install(images.Cache{}, "python", packages)
	results, err := event.Results.JSON()
	if err != nil {
		return none, err
	}
	files, err := c.files(hook, event)
	if err != nil {
		return none, err
	}
	variables := map[string]string{
		"NIGHTWHEEL_EVENT": event.Kind, "NIGHTWHEEL_STATUS": string(event.Results.Status),
		"NIGHTWHEEL_RESULTS": resultsFile, "NIGHTWHEEL_KEPT": keptDir, "NIGHTWHEEL_SUMMARY": summaryFile,
	}
	maps.Copy(variables, event.Variables)

	// Its name as a job puts its log in logs/hooks/NAME/.
	j := launch.OneOff(plan.JobID{Lane: "hooks", Platform: hook.Name, Suite: event.After()},
		config.Suite{Timeout: hook.Timeout, Secrets: hook.Secrets, Keep: []string{summaryFile}})
	j.Env, j.Steps = hook.Env, []plan.Step{{Name: hook.Name, Run: hook.Run}}
	artifacts := c.Launcher.Artifacts
	result, err := c.Launcher.Run(ctx, c.Launcher.Engine, launch.Job{
		Job: j, Image: runner.Image{Image: image}, Variables: variables,
		Files: files, Texts: map[string]string{resultsFile: artifacts.Redactor.String(string(results))},
	})

	exit, kept := result.LastExit(), artifacts.Path(path.Join("kept", j.ID.String()))
	summary, _ := os.ReadFile(filepath.Join(kept, "rank0", summaryFile)) // it need not write one
	return record.Hook{Log: exit.Log, Tail: exit.Tail, Summary: string(summary)}, errors.Join(err, os.RemoveAll(kept))
}

// files are the hook's sources, and what the event's jobs have kept.
func (c Caller) files(hook config.Hook, event Event) (map[string]string, error) {
	files := map[string]string{}
	for _, pattern := range hook.Sources {
		if _, err := c.Project.Config.AddFiles(files, pattern, nil); err != nil {
			return nil, err
		}
	}
	kept := c.Launcher.Artifacts.Path("kept")
	return files, filepath.WalkDir(filepath.Join(kept, event.Subject), func(local string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[keptDir+strings.TrimPrefix(local, kept)] = local
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}
