package build

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/progress"
	"nightwheel/pipeline/sys/words"
)

// Environment is an image after pip has added to it.
type Environment struct {
	images.Image
	// Added is the last layer's packages. It has them even if they then failed to install.
	Added    inventory.Environment
	Warnings []string
	// outage is set if an index did not answer, so that the packages may not be tonight's.
	outage error
	// pipEnv is what a later pip call there needs.
	pipEnv map[string]string
}

// layer asks for one environment of a lane, by its name in the inventory.
type layer struct {
	name string
	// python is the lane's own if it is empty.
	python string
	lines  []string
	wheels []*wheel.Wheel
	// env and secrets are those of the commands that will run there. pip gets the ones that are named PIP_*.
	env     map[string]string
	secrets []config.Secret
	// keep has the packages of which a copy stays if the layer replaces them.
	keep map[string]string
}

// add installs a layer: the packages that stand for it tonight, or those of the run that the lane is locked to.
func (l Lane) add(ctx context.Context, image images.Image, want layer) (e Environment, err error) {
	if len(want.lines)+len(want.wheels) == 0 {
		return Environment{Image: image, Added: inventory.Environment{Name: want.name, Packages: map[string]string{}}}, nil
	}
	pip, constraintFiles := l.pipSettings(ctx, image, want.env, want.secrets)
	wanted := images.Wanted{Python: cmp.Or(want.python, "python"), Wheels: want.wheels}
	if wanted.Lines, wanted.Constraints, err = l.by.Project.Requirements(slices.Concat(want.lines, constraintFiles)); err != nil {
		return e, err
	}
	wanted.Lines = l.byName(wanted.Lines, want.wheels)
	// A vendor's torch is built for its image. One from an index would be tested in its place, or not see the GPUs.
	torch, _, _ := strings.Cut(image.Torch, " @ ")
	if torch != "" && (want.python == "" || slices.ContainsFunc(want.lines, record.NamesTorch.MatchString)) {
		wanted.Constraints = append(wanted.Constraints, "torch=="+torch)
	}
	withSettings := image.WithPipSettings(pip)

	set := images.Resolved{Packages: map[string]string{}}
	lock, locked := l.by.Lock.Find(l.Name)
	switch recorded, found := lock.Find(want.name); {
	case found:
		set = images.Exactly(recorded.Packages, recorded.Files, wanted.Lines)
	case !wanted.Nothing():
		if locked && !l.by.Unfinished {
			e.Warnings = append(e.Warnings, "the earlier run has no record of "+want.name+", so it has tonight's packages")
		}
		if set, err = withSettings.Resolve(ctx, l.Cache, l.by.Facts.Date, wanted); err != nil {
			if torch != "" && strings.Contains(err.Error(), "torch=="+torch) {
				err = fmt.Errorf("%w\nthe image's own torch %s is never replaced: "+
					"require a version that it meets, or name another torch in the lane's pip", err, torch)
			}
			return e, err
		}
	}
	if set.Silent != "" && !set.Stale && l.namesIndex(set.Silent, pip) {
		return e, fmt.Errorf("%s did not answer, so pip would take other packages for %s than a user gets: "+
			"run again when it is back, or mend its address or its token", set.Silent, want.name)
	} else if set.Silent != "" {
		from := cmp.Or(words.When(set.Stale, "an earlier night"), "the other indexes")
		e.outage = fmt.Errorf("%s did not answer, so %s has the packages of %s", set.Silent, want.name, from)
		e.Warnings = append(e.Warnings, e.outage.Error())
	}
	withSettings = withSettings.WithCopiesOf(replaced(want.keep, set.Packages))
	e.Image, e.Added = withSettings.Install(l.Cache, wanted.Python, set).WithPipSettingsOf(image),
		inventory.Environment{Name: want.name, Packages: set.Packages, Files: set.Files}
	defer progress.FollowTime(ctx, "install packages")()
	return e, e.Sync(ctx)
}

// namesIndex reports whether the config asks for an index on that host.
// A vendor's image may name one that is long gone.
func (l Lane) namesIndex(silent string, pip images.Pip) bool {
	named := slices.Concat(l.IndexURLs(), strings.Fields(pip.Env["PIP_INDEX_URL"]+" "+pip.Env["PIP_EXTRA_INDEX_URL"]))
	return pip.HasSecretSource() || slices.ContainsFunc(named, func(index string) bool {
		address, err := url.Parse(index)
		return err == nil && strings.EqualFold(silent, address.Hostname())
	})
}

// pipSettings picks pip's own among variables and secrets. An image has no checkout, so a
// PIP_CONSTRAINT that names one of its files becomes a line.
func (l Lane) pipSettings(
	ctx context.Context, image images.Image, env map[string]string, secrets []config.Secret,
) (pip images.Pip, lines []string) {
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name, _ string) bool { return !strings.HasPrefix(name, "PIP_") })
	pip = images.Pip{Env: plan.Expand(env, l.Variables, image.Inherited(ctx)), Secrets: map[string]string{}}
	for _, secret := range secrets {
		if _, given := l.by.Secrets[secret.Name]; given && strings.HasPrefix(secret.Name, "PIP_") {
			pip.Secrets[secret.Name] = secret.Name
		}
	}
	if files, set := pip.Env["PIP_CONSTRAINT"]; set {
		var others []string
		for file := range strings.FieldsSeq(files) {
			if tracked, found := l.by.Project.Locate(strings.TrimPrefix(file, SourceDir+"/")); found {
				lines = append(lines, "-c "+tracked)
			} else if path.IsAbs(file) || strings.Contains(file, "://") {
				others = append(others, file)
			}
		}
		pip.Env["PIP_CONSTRAINT"] = strings.Join(others, " ")
	}
	return pip, lines
}

var checkoutLine = regexp.MustCompile(`^\s*(?:-e\s*|--editable[= ]\s*)?(\.[\w./-]*?)/?\s*(\[.*|;.*)?$`)

// byName has a line that names a package's folder, such as ".[test]", name tonight's wheel.
func (l Lane) byName(lines []string, wheels []*wheel.Wheel) []string {
	if len(wheels) == 0 {
		return lines
	}
	main := cmp.Or(l.by.Facts.Project.Name, wheels[0].Name)
	names := map[string]string{".": main, path.Clean(l.by.Project.Dir): main}
	for dir, other := range l.by.Facts.Others {
		names[dir] = other.Name
	}
	lines = slices.Clone(lines)
	for i, line := range lines {
		if found := checkoutLine.FindStringSubmatch(line); found != nil && names[path.Clean(found[1])] != "" {
			lines[i] = names[path.Clean(found[1])] + found[2]
		}
	}
	return lines
}

// indexes gives the lane's as a recipe has them, and the tokens that open them.
func (l Lane) indexes() (lines []images.Index, tokens map[string]string) {
	tokens = map[string]string{}
	for _, index := range l.Indexes {
		lines = append(lines, images.Index{URL: index.URL, User: cmp.Or(index.User, "__token__"), Variable: index.Token})
		if _, given := l.by.Secrets[index.Token]; given {
			tokens[index.Token] = index.Token
		}
	}
	return lines, tokens
}
