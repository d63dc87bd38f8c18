package index

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/target/site"
)

// holdings are an index's files of the run's version.
type holdings struct {
	// hashes maps each to its SHA-256, or to "" if the index gives none.
	hashes map[string]string
	// alike are those that have the content of the run's file of their name.
	alike map[string]bool
	// foreign says which is of another commit, and doubtful which could be.
	foreign, doubtful string
}

// inspection is what index.py finds in a file of the index.
type inspection struct {
	// Commit is the one that an uploaded wheel names. An sdist names none, nor does another tool's wheel.
	Commit string
	Alike  bool
}

// holdings finds out of which commit the index's files are, given those that the run has so far by their names.
// One wheel that names this commit vouches for its project's others, which were looked at when it went up.
// Without one, every file must have the content of the run's own.
func (x index) holdings(ctx context.Context, projects []string, own map[string]wheel.Dist) (h holdings, _ error) {
	h.alike = map[string]bool{}
	if len(projects) == 0 {
		return h, nil
	}
	if err := x.ask(ctx, &h.hashes, nil, indexScript, append([]string{"list"}, projects...)...); err != nil {
		return h, err
	}
	maps.DeleteFunc(h.hashes, func(file, _ string) bool {
		_, theirs := wheel.SplitFileName(file)
		return !version.Equal(theirs, version.Public(x.Plan.Facts.Version))
	})

	vouched, unknown := map[string]bool{}, map[string]string{}
	for _, file := range slices.SortedFunc(maps.Keys(h.hashes), wheelsFirst) {
		project, _ := wheel.SplitFileName(file)
		mine, built := own[file]
		if vouched[project] && !built {
			continue
		}
		found, err := x.inspect(ctx, project, file, h.hashes[file], mine)
		switch h.alike[file] = found.Alike; {
		case err != nil:
			return h, err
		case found.Commit == x.Plan.Facts.Commit:
			vouched[project] = true
		case found.Commit != "":
			h.foreign = fmt.Sprintf("%s from commit %.7s", file, found.Commit)
			return h, nil
		case !found.Alike:
			unknown[file] = project
		}
	}
	for _, file := range slices.SortedFunc(maps.Keys(unknown), wheelsFirst) {
		if !vouched[unknown[file]] {
			h.doubtful = file // an sdist if there is one, which is known before the compile
		}
	}
	return h, nil
}

// inspect downloads a file, unless it is the run's own.
func (x index) inspect(ctx context.Context, project, file, hash string, own wheel.Dist) (found inspection, _ error) {
	args, mounts := []string{"inspect", project, file}, map[string]string(nil)
	switch {
	case own.File == "":
	case own.SHA256 != hash:
		args, mounts = append(args, images.WheelDir+file), images.DistFiles(own)
	case isWheel(file):
		return inspection{Commit: x.Plan.Facts.Commit, Alike: true}, nil
	default:
		return inspection{Alike: true}, nil
	}
	err := x.ask(ctx, &found, mounts, indexScript, args...)
	return found, err
}

// obstacle names a file that nothing of this commit may be put beside, or is "".
func (h holdings) obstacle() string {
	if h.foreign == "" && h.doubtful != "" {
		return h.doubtful + ", which is not known to be of this commit"
	}
	return h.foreign
}

func (x index) releaseRefusal(h holdings) error {
	return fmt.Errorf("the index already holds %s, and the tag %s names %.7s: "+
		"a version has the files of one commit, and %w",
		h.obstacle(), x.Plan.Facts.Tag, x.Plan.Facts.Commit, site.ErrReleased)
}

// checkRelease refuses a moved tag before the compile. A wheel that names no commit has to wait for the run's own.
func (x index) checkRelease(ctx context.Context, names []string) error {
	sdists := map[string]wheel.Dist{}
	for _, lane := range x.Means.Lanes {
		for _, sdist := range lane.Sdists {
			sdists[sdist.File] = sdist
		}
	}
	h, err := x.holdings(ctx, normalized(names), sdists)
	if _, differs := sdists[h.doubtful]; err == nil && (h.foreign != "" || differs) {
		return x.releaseRefusal(h)
	}
	return err
}

func normalized(names []string) (projects []string) {
	for _, name := range names {
		projects = append(projects, wheel.Normalize(name))
	}
	return lists.SortedSet(projects)
}

func isWheel(file string) bool { return strings.HasSuffix(file, ".whl") }

// wheelsFirst is the order of uploads, so that no user finds an sdist before the wheels.
func wheelsFirst(a, b string) int {
	switch {
	case isWheel(a) == isWheel(b):
		return strings.Compare(a, b)
	case isWheel(a):
		return -1
	}
	return 1
}
