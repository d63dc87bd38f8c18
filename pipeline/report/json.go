package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Read parses run.json.
func Read(data []byte) (*Run, error) {
	var run Run
	// A newer format may change a field's type; its number is decoded all the same.
	err := json.Unmarshal(data, &run)
	switch {
	case run.Format > Format:
		return nil, fmt.Errorf("run.json has format %d, and this nightwheel reads format %d; update nightwheel to the version that made the run", run.Format, Format)
	case err != nil:
		return nil, fmt.Errorf("read run.json: %w", err)
	case run.Format < 1:
		return nil, errors.New("run.json has no format number; give the artifacts of a nightwheel run")
	}
	return &run, nil
}

// JSON returns run.json, in which no list is null.
func (r *Run) JSON() ([]byte, error) {
	run := r.clone()
	run.Format = Format
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(run); err != nil {
		return nil, fmt.Errorf("write run.json: %w", err)
	}
	return out.Bytes(), nil
}

// clone copies the lists that run.json always has, and leaves none of them nil.
func (r *Run) clone() *Run {
	run := *r
	run.Stages, run.Builds, run.Jobs, run.Publishes = copied(r.Stages), copied(r.Builds), copied(r.Jobs), copied(r.Publishes)
	for i, build := range run.Builds {
		run.Builds[i].Wheels = copied(build.Wheels)
	}
	for i := range run.Jobs {
		job := &run.Jobs[i]
		job.Tested, job.Ranks, job.Commands = copied(job.Tested), copied(job.Ranks), copied(job.Commands)
		for j, command := range job.Commands {
			job.Commands[j].Ranks = copied(command.Ranks)
		}
		if job.Cases != nil {
			cases := *job.Cases
			cases.Failed = copied(cases.Failed)
			job.Cases = &cases
		}
	}
	return &run
}

func copied[T any](list []T) []T { return append([]T{}, list...) }
