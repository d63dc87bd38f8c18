package stored

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/sys/lists"
)

// attempt is one run of a part, and its artifacts.
type attempt struct {
	*record.Run
	part spread.Part
	dir  string
}

// Gather joins what the parts of a night have left in dir, for one more part. It moves the logs that this part's
// record will name into own.
func Gather(dir string, part spread.Part, own string) (r Runs, _ error) {
	attempts, err := latestAttempts(dir, part.Night.ID)
	if err != nil {
		return r, err
	}
	n := part.Night
	night := &record.Run{Date: n.Date, Commit: n.Commit, Branch: n.Branch, Version: n.Version, Tag: n.Tag}
	runs := []*record.Run{night}
	var hooks []record.Hook
	var publishes []record.Publish
	for _, a := range attempts {
		runs, night.Tier = append(runs, a.ownWork()), a.Tier
		publishes = append(publishes, a.Publishes...)
		logs := []string{"logs", "kept", artifacts.TriesDir}
		switch {
		case a.part.Kind() == spread.Publish:
			hooks, logs = append(hooks, unchanging(a.Run)...), []string{"logs/hooks"}
			for _, install := range a.failedInstalls() {
				logs = append(logs, "logs/"+install.String())
			}
		case a.part.Name != part.Name && part.Partial():
			logs = nil
		}
		for _, folder := range logs {
			if err := move(filepath.Join(a.dir, folder), filepath.Join(own, folder)); err != nil {
				return r, err
			}
		}
		if a.part.Kind() == spread.Build {
			r.folders = append(r.folders, filepath.Join(a.dir, "dist"))
		}
		if a.part.Name == part.Name {
			r.Tries = lists.AppendNew(r.Tries, triesOf(a.Run)...)
		}
	}
	merged, err := record.Merge(runs)
	if err != nil {
		return r, fmt.Errorf("the parts do not make one night, so run all its jobs again: %w", err)
	}
	r.Run = *merged
	r.Hooks, r.Publishes, r.Previous = hooks, publishes, n.Previous
	return r, nil
}

// ownWork is what the part is the authority on.
// A test's record also has the build that it took, which may have been redone since.
func (a attempt) ownWork() *record.Run {
	run := *a.Run
	if a.part.Kind() != spread.Build {
		run.Builds, run.Installs = nil, a.failedInstalls()
	}
	if a.part.Kind() == spread.Publish {
		run.Jobs, run.Errors, run.Warnings = nil, nil, nil
	}
	return &run
}

// failedInstalls are tries beside those of the builds, which have the earlier ones and the night's packages.
func (a attempt) failedInstalls() (failed []record.Job) {
	for _, install := range a.Installs {
		if install.Status.Broke() {
			install.Tries, install.Environments = nil, nil
			failed = append(failed, install)
		}
	}
	return failed
}

// latestAttempts finds those that no other has carried on.
// GitHub gives each artifact a folder, unless there is only one.
func latestAttempts(dir, night string) (latest []attempt, _ error) {
	folders := []string{dir}
	entries, _ := os.ReadDir(dir) // the first parts have nothing to take
	for _, entry := range entries {
		folders = append(folders, filepath.Join(dir, entry.Name()))
	}
	var all []attempt
	for _, folder := range folders {
		text, missing := os.ReadFile(filepath.Join(folder, artifacts.RunRecord))
		if missing != nil {
			continue
		}
		run, err := record.Read(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; delete that artifact, and run its job again", filepath.Base(folder), err)
		}
		if run.Night == night {
			all = append(all, attempt{run, spread.Part{Name: strings.TrimSuffix(run.Part, spread.SharedMark)}, folder})
		}
	}
	for _, a := range all {
		if !slices.ContainsFunc(all, func(later attempt) bool { return later.Continues(a.Run) }) {
			latest = append(latest, a)
		}
	}
	return latest, nil
}

// move merges a folder, if there is one, into another.
func move(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o755)
		}
		return os.Rename(filepath.Join(from, name), filepath.Join(to, name))
	})
}
