// Package runner starts a job's containers: on the engine's machine, on SSH
// hosts, or through Slurm. What runs in them is the job package's business.
package runner

import (
	"context"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
)

// Runner starts containers on one platform.
type Runner interface {
	// Check looks for what would keep the jobs from running in their lanes' images.
	Check(ctx context.Context, jobs []plan.Job, lanes []Image) []Finding
	// Start waits for the machines, and starts a supervisor on each.
	Start(ctx context.Context, j plan.Job, image Image) (*Lease, error)
}

// Image is an image of a lane.
type Image struct {
	images.Image
	Lane string
	// Series is shared by the images that replace one another from night to night.
	Series string
}

// Lease is a job's hold on its machines.
type Lease struct {
	Containers []job.Container
	// GPU is the kind that the containers were given, if any.
	GPU string
	// Release waits until the containers are gone, and frees the machines.
	// An error says how the platform itself ended the job.
	Release func() error
}

// Finding is a line of doctor's report.
type Finding struct {
	Level Level
	Text  string
}

// Level is how much a Finding matters.
type Level string

// The levels. Only a Problem keeps a run from starting.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Shared is what the runners of one run have in common.
type Shared struct {
	RunID string
	// ConfigDir is the local copy of the repository that holds the config.
	ConfigDir string
	// Scratch is a folder below the module's working folder.
	Scratch  string
	Secrets  map[string]string
	Redactor *report.Redactor

	pool job.Pool
}

// For gives the runner that the platform asks for.
func (s *Shared) For(platform config.Platform) Runner {
	switch {
	case platform.Slurm != nil:
		return slurm{&fleet{Shared: s, platform: platform}}
	case platform.Remote():
		return sshHosts{&fleet{Shared: s, platform: platform}}
	}
	return &engine{Shared: s, platform: platform}
}

// windDown is how long a supervisor may take to stop its commands and exit.
func windDown(j plan.Job) time.Duration { return 3*j.Suite.Grace + 10*time.Second }

// cleanUp is a list of things to undo, last first.
type cleanUp []func()

func (c *cleanUp) add(undo func()) { *c = append(*c, undo) }

func (c *cleanUp) run() {
	for i := len(*c) - 1; i >= 0; i-- {
		(*c)[i]()
	}
}

// ifFailed is for defer.
func (c *cleanUp) ifFailed(err *error) {
	if *err != nil {
		c.run()
	}
}
