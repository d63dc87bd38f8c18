package site

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/words"
)

// own gives the records of the caller's project, newest first. One that has no identity goes by its name.
func (st *state) own() []*record {
	name := wheel.Normalize(st.Identity)
	return slices.DeleteFunc(slices.Clone(st.builds), func(r *record) bool {
		p := st.projectOf(r.Build)
		return p.identity != name && (p.identity != "" || !slices.Contains(p.called, name))
	})
}

// Run is one that came to an end on the site.
type Run struct {
	Build
	Ended    time.Time
	Promoted bool
	// Lanes that were left out, or have been yanked since, are not promoted.
	Lanes inventory.Lanes
}

// Runs gives those of the caller's project, newest first.
func (s Site) Runs(ctx context.Context) (runs []Run, _ error) {
	st, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range st.own() {
		if r.Kind == staged {
			continue
		}
		run := Run{Build: r.Build, Ended: r.Time, Promoted: r.Kind == promoted}
		for _, lane := range r.Inventory {
			lane.Date, lane.Commit, lane.Branch = r.Build.Date, r.Build.Commit, r.Build.Branch
			lane.Promoted = run.Promoted && st.yanked(r.Build, lane.Variant) == "" &&
				!(Verdict{Gaps: r.Gaps}).LeavesOut(lane.Name)
			// The cache is saved after the pages. Without it users may lack this night, so no other is skipped for it.
			lane.Settings = words.When(st.cache.Records[r.path] != nil, lane.Settings)
			run.Lanes = append(run.Lanes, lane)
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// Kept is a lane's build of an earlier night.
type Kept struct {
	// Version has no variant.
	Version string
	Wheels  []*wheel.Wheel
	inventory.Lane
}

// Download copies a lane's wheels of one night of its History into a folder.
// It gives none if the site has no such night.
func (s Site) Download(ctx context.Context, wanted inventory.Lane, python, dir string) (kept Kept, _ error) {
	st, err := s.open(ctx)
	if err != nil {
		return kept, err
	}
	for _, r := range st.own() {
		night, built := r.Inventory.Find(wanted.Name)
		built = built && r.Build.Commit == wanted.Commit && r.Build.Date == wanted.Date && night.BuiltAlike(wanted)
		for _, f := range r.Files {
			if built && !f.isSdist() && f.lane() == (laneKey{night.Variant, python, night.Arch}) {
				w, err := s.download(ctx, f, dir)
				if err != nil {
					return Kept{}, err
				} else if w.SHA256 != f.SHA256 {
					return Kept{}, fmt.Errorf("%s is not the file that the site's record names", f.Name)
				}
				kept = Kept{r.Build.Version, append(kept.Wheels, w), night}
			}
		}
		if len(kept.Wheels) > 0 {
			break
		}
	}
	return kept, nil
}

func (s Site) download(ctx context.Context, f file, dir string) (*wheel.Wheel, error) {
	content, err := s.Store.Open(ctx, s.path(f.path()))
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	local, err := os.Create(filepath.Join(dir, f.Name))
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(local, content)
	if err := errors.Join(err, local.Close()); err != nil {
		return nil, err
	}
	return wheel.Open(local.Name())
}
