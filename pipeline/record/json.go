package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
)

// Read parses run.json.
func Read(data []byte) (*Run, error) {
	// The number comes first, as a newer format may not fit Run at all.
	var header struct{ Format int }
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, fmt.Errorf("read run.json: %w", err)
	}
	if header.Format > Format {
		return nil, fmt.Errorf("run.json has format %d, and this nightwheel reads format %d; "+
			"update nightwheel to the version that made the run", header.Format, Format)
	}
	if header.Format < 1 {
		return nil, errors.New("run.json has no format number; give the artifacts of a nightwheel run")
	}
	var run Run
	if err := json.Unmarshal(data, &run); err != nil {
		return nil, fmt.Errorf("read run.json: %w", err)
	}
	run.upgrade()
	return &run, nil
}

// upgrade fills in the fields that a stored record may be too old to have.
func (r *Run) upgrade() {
	emptyReasons := []string{
		"the project's list is empty, so no machine was taken",
		"the other shards have all the commands, so no machine was taken",
	}
	for i, job := range r.Jobs {
		r.Jobs[i].Empty = job.Empty || job.Status == Skipped && slices.Contains(emptyReasons, job.Reason)
	}
	if r.Previous != "" && !slices.ContainsFunc(r.Builds, func(b Build) bool { return b.Previous != nil }) {
		for i := range r.Builds {
			r.Builds[i].Previous = new(r.Previous)
		}
	}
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
	run.Stages, run.Builds, run.Jobs, run.Publishes =
		copied(r.Stages), copied(r.Builds), copied(r.Jobs), copied(r.Publishes)
	for i, build := range run.Builds {
		run.Builds[i].Wheels, run.Builds[i].Tries = copied(build.Wheels), slices.Clone(build.Tries)
		for k, try := range build.Tries {
			run.Builds[i].Tries[k].Wheels = copied(try.Wheels)
		}
	}
	run.Installs = slices.Clone(r.Installs)
	for _, jobs := range [][]Job{run.Installs, run.Jobs} {
		for i := range jobs {
			jobs[i].Tries = slices.Clone(jobs[i].Tries)
		}
	}
	for job := range run.eachJob() {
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

// eachJob yields the installs and the suites' jobs with their earlier tries, to be changed in place.
func (r *Run) eachJob() iter.Seq[*Job] {
	return func(yield func(*Job) bool) {
		for _, jobs := range [][]Job{r.Installs, r.Jobs} {
			for job := range withTries(jobs, func(j *Job) []Job { return j.Tries }) {
				if !yield(job) {
					return
				}
			}
		}
	}
}

func copied[T any](list []T) []T { return append([]T{}, list...) }
