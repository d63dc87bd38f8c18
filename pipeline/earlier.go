package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/wheel"
)

// buildRecord lies among the wheels, and says what they were built from.
const buildRecord = "build.json"

// readEarlier copies in the wheels that the call brought, and returns their record, or nil if it brought none.
func (p *Pipeline) readEarlier(ctx context.Context) (*report.Run, error) {
	if wheels := p.call.Wheels; wheels != nil {
		if isArtifacts, _ := wheels.Exists(ctx, "dist/"+buildRecord); isArtifacts {
			wheels = wheels.Directory("dist")
		}
		record, err := readRecord(ctx, wheels, buildRecord, "--wheels takes the folder that the wheels function gave")
		if err != nil {
			return nil, err
		}
		_, err = wheels.Export(ctx, p.path("earlier", "0"))
		return record, err
	}

	var runs []*report.Run
	for i, artifacts := range p.call.Runs {
		run, err := readRecord(ctx, artifacts, "run.json", "--runs takes the artifacts of runs")
		if err != nil {
			return nil, err
		}
		if _, err := artifacts.Directory("dist").Export(ctx, p.path("earlier", strconv.Itoa(i))); err != nil {
			return nil, err
		}
		// The record points at the logs, and hooks read the kept files.
		if _, err := artifacts.Filter(dagger.DirectoryFilterOpts{Include: []string{"logs", "kept"}}).Export(ctx, p.artifacts.Dir); err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	if len(runs) == 0 {
		return nil, nil
	}
	return report.Merge(runs)
}

func readRecord(ctx context.Context, dir *dagger.Directory, name, remedy string) (*report.Run, error) {
	text, err := dir.File(name).Contents(ctx)
	if err != nil {
		return nil, fmt.Errorf("the folder has no %s: %s", name, remedy)
	}
	return report.Read([]byte(text))
}

// adopt takes a lane's wheels from an earlier build, if they still are the bytes that it recorded.
func (p *Pipeline) adopt(l *lane) {
	if !l.ok() {
		return
	}
	i := slices.IndexFunc(p.earlier.Builds, func(b report.Build) bool { return b.Lane == l.Name && b.Status == report.Passed })
	var err error
	switch {
	case !l.Wheel:
		err = errors.New("the lane has no wheel, and its image does not travel between calls: use run or nightly")
	case i < 0:
		err = errors.New("the wheels hold no build of this lane: build it, or leave it out with --lanes")
	default:
		*l.result = p.earlier.Builds[i]
		l.result.Log = ""
		err = p.adoptWheels(l)
	}
	l.failIf(err)
}

func (p *Pipeline) adoptWheels(l *lane) error {
	folders, err := os.ReadDir(p.path("earlier"))
	if err != nil {
		return err
	}
	for _, recorded := range l.result.Wheels {
		name := filepath.Base(recorded.File)
		i := slices.IndexFunc(folders, func(f os.DirEntry) bool { return exists(p.path("earlier", f.Name(), name)) })
		if i < 0 {
			return fmt.Errorf("%s is in the record, but not in the folder: copy the whole folder", name)
		}
		w, err := wheel.Open(p.path("earlier", folders[i].Name(), name))
		if err != nil {
			return err
		}
		if w.SHA256 != recorded.SHA256 {
			return fmt.Errorf("%s is not the file that was built (its hash differs): build it again", name)
		}
		l.wheels = append(l.wheels, w)
	}
	return p.distribute(l)
}

// proven takes over the jobs of the earlier runs, and tells whether together they allow a promotion.
func (p *Pipeline) proven() bool {
	p.run.Jobs, p.run.Tier = p.earlier.Jobs, p.earlier.Tier
	reasons := slices.Concat(p.earlier.Errors, p.unproven(p.earlier))
	if p.earlier.Tier != p.Plan.Config.Tier {
		reasons = append(reasons, fmt.Sprintf("the runs took the tier %q, not the config's %q", p.earlier.Tier, p.Plan.Config.Tier))
	}
	if len(reasons) == 0 {
		return true
	}
	p.run.Builds, p.run.Withheld = p.earlier.Builds, reasons
	p.run.Errors = append(p.run.Errors, "these runs have not passed every required job for the same wheels")
	return false
}
