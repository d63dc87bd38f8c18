package stored

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
)

// attempt is one run of a part, and its artifacts.
type attempt struct {
	*record.Run
	dir string
}

// Gather joins what the parts of a night have left in dir, for one more part, and moves the logs that its record will name into own.
// Each part is the authority on its own work alone: a test's record also has the build that it took, which may have been redone since.
func Gather(dir string, part spread.Part, own string) (*Runs, error) {
	latest, err := latestAttempts(dir, part.Night.ID)
	if err != nil {
		return nil, err
	}
	n := part.Night
	r := &Runs{
		Run:     &record.Run{Date: n.Date, Commit: n.Commit, Previous: n.Previous, Branch: n.Branch, Version: n.Version, Tag: n.Tag, Swapped: map[string]string{}},
		Resumed: true, Final: part.Kind() != spread.Build, only: part.Lane(),
	}
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		a := latest[name]
		r.take(a, spread.Part{Name: name}.Kind())
		folders := []string{"logs", "kept", artifacts.TriesDir}
		switch {
		case name == spread.Publish:
			folders = []string{"logs/hooks"}
		case name != part.Name && part.Partial():
			folders = nil
		}
		for _, folder := range folders {
			err = errors.Join(err, move(filepath.Join(a.dir, folder), filepath.Join(own, folder)))
		}
	}
	if earlier, tried := latest[part.Name]; tried {
		r.ID, r.RerunOf = earlier.ID, earlier.RerunOf
	}
	return r, errors.Join(err, r.shareWheels())
}

// latestAttempts finds them by the names of their parts. GitHub gives each artifact a folder, unless there is only one.
func latestAttempts(dir, night string) (map[string]attempt, error) {
	latest, folders := map[string]attempt{}, []string{dir}
	entries, _ := os.ReadDir(dir) // the first parts have nothing to take
	for _, entry := range entries {
		folders = append(folders, filepath.Join(dir, entry.Name()))
	}
	for _, folder := range folders {
		text, missing := os.ReadFile(filepath.Join(folder, artifacts.RunRecord))
		if missing != nil {
			continue
		}
		run, err := record.Read(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; delete that artifact, and run its job again", filepath.Base(folder), err)
		}
		name := strings.TrimSuffix(run.Part, spread.SharedMark)
		if other, seen := latest[name]; run.Night == night && (!seen || len(run.RerunOf) > len(other.RerunOf)) {
			latest[name] = attempt{run, folder}
		}
	}
	return latest, nil
}

func (r *Runs) take(a attempt, kind string) {
	r.Project, r.Previous, r.Tier, r.Dirty = cmp.Or(r.Project, a.Project), cmp.Or(r.Previous, a.Previous), cmp.Or(r.Tier, a.Tier), r.Dirty || a.Dirty
	r.Local, r.Locked, r.Publishes = r.Local || a.Local, r.Locked || a.Locked, append(r.Publishes, a.Publishes...)
	maps.Copy(r.Swapped, a.Swapped)
	switch kind {
	case spread.Build:
		r.Builds, r.Installs, r.folders = append(r.Builds, a.Builds...), append(r.Installs, a.Installs...), append(r.folders, filepath.Join(a.dir, "dist"))
	case spread.Test:
		r.Jobs = append(r.Jobs, a.Jobs...)
	case spread.Publish:
		// A hook that heard of a failure is to hear how the next try ended.
		r.Hooks = slices.DeleteFunc(slices.Clone(a.Hooks), func(h record.Hook) bool {
			_, built := (&Runs{Run: a.Run}).Passed(h.After)
			return h.Status == record.Passed && !built && !slices.ContainsFunc(a.Jobs, func(j record.Job) bool { return j.String() == h.After && j.Status == record.Passed })
		})
		return
	}
	r.Errors, r.Warnings = record.AppendNew(r.Errors, a.Errors), record.AppendNew(r.Warnings, a.Warnings)
}

// Unreported is the outcome of work that no part has told of.
var Unreported = record.Outcome{Status: record.Skipped, Reason: "did not run: its CI job was cancelled, was lost or never started"}

// shareWheels settles the file names that several lanes have, as a night on one machine does. See build.Result.Yields.
func (r *Runs) shareWheels() error {
	type owned struct {
		record.Wheel
		lane string
	}
	first := map[string]owned{}
	slices.SortFunc(r.Builds, build.Precedence)
	for i := range r.Builds {
		b := &r.Builds[i]
		for k, own := range b.Wheels {
			other, taken := first[own.File]
			if b.Status != record.Passed {
				break
			}
			if !taken {
				first[own.File] = owned{own, b.Lane}
				continue
			} else if own == other.Wheel && len(b.Companions) > 0 {
				continue // both have it from one companion
			}
			w, err := r.openWheel(other.Wheel)
			if err != nil {
				return err
			}
			if b.Wheels[k] = other.Wheel; !w.Shared() {
				b.Status, b.Reason = record.Failed, fmt.Sprintf("lanes %s and %s both give %s: give each a variant of its own", other.lane, b.Lane, own.File)
			}
		}
	}
	return nil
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
