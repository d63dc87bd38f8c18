// Package index is the target that twine uploads to: PyPI, or another index. An upload
// cannot be taken back, so staging only makes the copies, and checks all that can be checked.
package index

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
)

type index struct {
	*Keys
	target.Means
	planned plan.Target
	token   token
}

// Open gives the target.
func (k *Keys) Open(t plan.Target, m target.Means) (target.Target, error) {
	return index{k, m, t, readToken(k.Token, words.When(!k.Trusted, m.Secrets.Token(k.Token)), k.URL)}, nil
}

// Check tries the credentials, and vets what the packages' files say.
func (x index) Check(ctx context.Context) (notes []string, err error) {
	names, certain, err := x.plannedNames()
	if err != nil {
		return nil, err
	}
	// A run that only stages uploads nothing that could be refused.
	uploads := !x.planned.Stages || x.planned.Promotes
	if uploads {
		if err := x.token.refusal(time.Now(), certain...); err != nil {
			return nil, err
		}
	}
	if !x.Trusted || uploads && !x.Plan.Facts.Partial {
		if _, err := x.run(ctx, nil, indexScript, "check"); err != nil {
			return nil, err
		}
	}
	if !uploads {
		return nil, nil
	}
	if x.Plan.Facts.IsRelease() && (!x.Trusted || !x.Plan.Facts.Partial) {
		if err := x.checkRelease(ctx, certain); err != nil {
			return nil, err
		}
	}
	snapshot, err := x.Project.Built.Snapshot()
	if err != nil {
		return nil, err
	}
	for _, dir := range slices.Sorted(maps.Keys(names)) {
		own := lists.SortedSet(names[dir])
		remarks, err := x.vet(ctx, map[string]string{build.SourceDir: snapshot},
			append([]string{"project", path.Join(build.SourceDir, dir)}, own...)...)
		if notes = slices.Concat(notes, x.token.doubts(time.Now(), own...), remarks); err != nil {
			return notes, err
		}
	}
	return notes, nil
}

// plannedNames gives by their folders the names that the files will probably go up under,
// and those of them that are certain.
func (x index) plannedNames() (names map[string][]string, certain []string, _ error) {
	names = map[string][]string{}
	add := func(lane plan.Lane, variant string) {
		// An optional lane fails by itself, when it is staged.
		if !lane.Required && x.Plan.Config.Lanes[0].Required {
			return
		}
		own := strings.Fields(words.When(lane.Project.Name != "", x.PackageName(lane.Project.Name, variant, x.Plan.Facts)))
		// A project's own command may give its wheels other names.
		if names[lane.Dir] = append(names[lane.Dir], own...); lane.Command == "" {
			certain = append(certain, own...)
		}
	}
	for _, lane := range x.wheelLanes(x.Plan.Lanes) {
		add(lane, lane.Variant)
	}
	for _, lane := range x.sdistLanes(x.Plan.Lanes, x.Plan.Facts) {
		add(lane, "")
	}
	for _, lane := range x.Means.Lanes {
		decisive := lane.Required || !x.Plan.Config.Lanes[0].Required
		if err := lane.CanInstall(x.Manylinux); err != nil && decisive && lane.Manylinux == "" &&
			!lane.IsCompanion && x.takesWheelsOf(lane.Planned()) {
			return nil, nil, err
		}
	}
	return names, certain, nil
}

// Stage makes the copies that the index would get, vets them, and imports them in the lane.
func (x index) Stage(ctx context.Context, built build.Result) (target.Staged, error) {
	staged := target.Staged{Result: built, Receipt: []wheel.Dist(nil)}
	if !x.planned.Promotes {
		return staged, nil
	}
	copies, others, err := x.copies(ctx, built)
	if err != nil {
		return staged, err
	}
	sdists, notes := x.sdists(built)
	files := append(wheel.Dists(copies), sdists...)
	if staged.Receipt, staged.Notes = files, slices.Concat(notes, unmet(copies, others)); len(files) == 0 {
		return staged, nil
	}
	for _, f := range files {
		if f.Size > int64(x.MaxFileSize) {
			return staged, job.Failed("%s has %d bytes, and the index takes %d: "+
				"make it smaller, or get a higher limit and set publish.%s.max-file-size",
				f.File, f.Size, x.MaxFileSize, x.planned.Name)
		}
		if err := x.token.refusal(time.Now(), f.Name); err != nil {
			return staged, err
		}
	}
	remarks, err := x.vetFiles(ctx, files)
	if staged.Notes = append(staged.Notes, remarks...); err != nil || len(copies) == 0 {
		return staged, err
	}
	return staged, x.tryImports(ctx, built, append(copies, others...))
}

// Conclude uploads what the index lacks. It compares hashes, since twine's --skip-existing works on PyPI alone.
// It adds nothing to a version that has, or may have, a file of another commit.
func (x index) Conclude(
	ctx context.Context, lanes []target.Staged, verdict gate.Verdict,
) (done target.Concluded, _ error) {
	files, pins, indexes := map[string]wheel.Dist{}, map[string][]string{}, map[string][]string{}
	// Lanes that are left out may be on the index from an earlier run.
	built := map[string]wheel.Dist{}
	_, projects, _ := x.plannedNames() // Check has reported its error
	for _, lane := range lanes {
		for _, sdist := range lane.Sdists {
			built[sdist.File] = sdist
		}
		for _, f := range lane.Receipt.([]wheel.Dist) {
			built[f.File], projects = f, append(projects, f.Name)
			if name := wheel.Normalize(f.Name); verdict.Promotes(lane.Name) {
				files[f.File], indexes[name] = f, lane.UserIndexes()
				pins[name] = append([]string{f.Name + "==" + f.Version}, strings.Fields(lane.TorchRequirement())...)
			}
		}
	}
	if len(files) == 0 {
		if verdict.Promote && x.Plan.Facts.IsRelease() {
			done.Warnings = []string{
				"target " + x.planned.Name + " got nothing of this release, as no lane that passed has a file that it takes",
			}
		}
		done.Notes = []string{"nothing uploaded"}
		return done, nil
	}
	// The token may have expired while the tests ran.
	if err := x.token.refusal(time.Now()); err != nil {
		return done, err
	}
	maps.Copy(built, files)
	held, err := x.holdings(ctx, normalized(projects), built)
	switch obstacle := held.obstacle(); {
	case err != nil:
		return done, err
	case obstacle != "" && x.Plan.Facts.IsRelease():
		return done, x.releaseRefusal(held)
	case obstacle != "":
		const kept = "the index already holds %s; the first stays and is what users get: %s"
		return target.Concluded{Notes: []string{fmt.Sprintf(kept, obstacle, site.VersionRemedy)}}, nil
	}

	if done, err = x.upload(ctx, files, held); !done.Promoted {
		return done, err
	}
	for _, name := range slices.Sorted(maps.Keys(pins)) {
		command := site.PipInstall(nil, append(strings.Fields(x.Index), indexes[name]...), pins[name])
		done.Install = append(done.Install, command+words.When(x.Index == "", words.Prefixed("  # from ", x.URL)))
	}
	return done, nil
}

// upload finishes a version whose files on the index are all of this commit. Each of those passed before it went up.
// A nightly that adds nothing to an earlier build with other content is not what users get, so it is not promoted.
func (x index) upload(
	ctx context.Context, files map[string]wheel.Dist, held holdings,
) (done target.Concluded, _ error) {
	added, differs := false, false
	for _, file := range slices.SortedFunc(maps.Keys(files), wheelsFirst) {
		note := file + " was already there"
		if _, has := held.hashes[file]; !has {
			if _, err := x.run(ctx, images.DistFiles(files[file]), indexScript, "upload", images.WheelDir+file); err != nil {
				return done, fmt.Errorf("upload %s; running again finishes the upload: %w", file, err)
			}
			added, note = true, "uploaded "+file
		} else if !held.alike[file] {
			differs, note = true, "the index already holds "+file+" from an earlier build of this commit; the first stays"
			if x.Plan.Facts.IsRelease() {
				done.Warnings = append(done.Warnings, x.planned.Name+": "+note+", and this run has not tested it")
			}
		}
		done.Notes = append(done.Notes, note)
	}
	if done.Promoted = added || !differs || x.Plan.Facts.IsRelease(); !done.Promoted {
		done.Notes = append(done.Notes, "users keep getting that build: the next date's night will bring a new one")
	}
	return done, nil
}
