package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/site"
	"nightwheel/pipeline/version"
	"nightwheel/pipeline/wheel"
)

// indexTarget is PyPI, or another index that twine can upload to. An upload
// cannot be taken back, so staging only prepares and checks the copies.
type indexTarget struct {
	p *Pipeline
	t *target

	mu     sync.Mutex
	copies map[*lane][]*wheel.Wheel
}

// twine runs in the image of the last lane that has one, which mostly has the newest Python.
func (x *indexTarget) twine(ctx context.Context, mounted []*wheel.Wheel, command ...string) (string, error) {
	for _, l := range slices.Backward(x.p.lanes) {
		if l.runtime.Container == nil {
			continue
		}
		env := map[string]string{"TWINE_USERNAME": x.t.User, "NIGHTWHEEL_INDEX": x.t.Index}
		if x.t.URL != "" {
			env["TWINE_REPOSITORY_URL"] = x.t.URL
		}
		return l.runtime.WithTool(l.Tools, "twine").With(images.Mount("index.py")).
			With(withEnv(env)).WithSecretVariable("TWINE_PASSWORD", dag.SetSecret("index-"+x.t.Name, x.p.token(x.t.Token))).With(withWheels(mounted...)).
			With(images.Fresh(x.p.id)).With(images.RunTool("twine", command...)).Stdout(ctx)
	}
	return "", errors.New("no lane has an image in which twine could run")
}

func (x *indexTarget) check(ctx context.Context) error {
	for _, l := range x.p.lanes {
		if err := l.canInstall(x.t.Manylinux); err != nil && l.Manylinux == "" && x.t.Takes(l.Name) {
			return err
		}
	}
	_, err := x.twine(ctx, nil, images.Script("index.py", "check")...)
	return err
}

// stage makes the copies that the index would get, and imports them in the lane.
func (x *indexTarget) stage(ctx context.Context, l *lane) error {
	if !x.t.Promotes || !l.Wheel || !x.t.Takes(l.Name) {
		return nil
	}
	names := map[string]string{}
	for _, w := range l.wheels {
		names[wheel.Normalize(w.Name)] = x.t.PackageName(w.Name, l.Lane)
	}
	var copies []*wheel.Wheel
	for _, w := range l.wheels {
		c, err := x.copyOf(ctx, l, w, names)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(copies, func(other *wheel.Wheel) bool { return other.File == c.File }) {
			return failed("two wheels of lane %s would both be %s: put {name} into publish.%s.name", l.Name, c.File, x.t.Name)
		}
		copies = append(copies, c)
	}
	if err := x.tryImports(ctx, l, copies); err != nil {
		return err
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	x.copies[l] = copies
	return nil
}

func (x *indexTarget) copyOf(ctx context.Context, l *lane, w *wheel.Wheel, names map[string]string) (_ *wheel.Wheel, err error) {
	change := wheel.Change{Name: names[wheel.Normalize(w.Name)], Version: version.Public(w.Version), Siblings: names}
	if slices.ContainsFunc(w.Platforms(), func(tag string) bool { return strings.HasPrefix(tag, "linux_") }) {
		if x.t.Manylinux == "" {
			return nil, failed("an index refuses the platform tag of %s: set manylinux on the lane or on publish.%s", w.File, x.t.Name)
		}
		if change.Platform, err = x.p.manylinuxTag(ctx, l, w, x.t.Manylinux); err != nil {
			return nil, err
		}
	}
	c, err := w.Rewrite(x.p.path("copies", x.t.Name, l.Name), change)
	if err == nil && c.Size > int64(x.t.MaxFileSize) {
		return nil, failed("%s has %d bytes, and the index takes %d: make it smaller, or get a higher limit and set publish.%s.max-file-size",
			c.File, c.Size, x.t.MaxFileSize, x.t.Name)
	}
	return c, err
}

// tryImports installs the copies on the engine, and imports what the first suite does, with its requires and env.
func (x *indexTarget) tryImports(ctx context.Context, l *lane, copies []*wheel.Wheel) error {
	first := x.p.Plan.Config.Suites[0]
	if !slices.ContainsFunc(x.p.Plan.Jobs, func(j plan.Job) bool { return j.ID.Lane == l.Name && j.ID.Suite == first.Name }) {
		first.Requires, first.Env = nil, nil // they are not meant for this lane
	}
	j := chore(plan.JobID{Lane: l.Name, Platform: "publish", Suite: x.t.Name}, config.Suite{Timeout: l.Timeout, Imports: first.Imports})
	j.GPU, j.Env = config.AutoGPU, first.Env
	spec, err := x.p.spec(l, j, copies)
	if err != nil {
		return err
	}
	image, err := x.p.withPip(l.withDependencies(), l.cache, first.Requires)
	if err != nil {
		return err
	}
	var result report.Job
	err = execute(ctx, x.p.shared.For(j.Platform), runner.Image{Image: image.ForJobs()}, spec, &result)
	if err != nil {
		return fmt.Errorf("the copy for the index does not work in lane %s: %w\n%s", l.Name, err, lastExit(result).Tail)
	}
	return nil
}

// conclude uploads what the index lacks. It compares hashes, since twine's --skip-existing works on PyPI alone.
func (x *indexTarget) conclude(ctx context.Context, verdict site.Verdict) error {
	copies, pins := map[string]*wheel.Wheel{}, map[string]string{}
	for _, l := range x.p.lanes {
		if l.yanked {
			continue
		}
		for _, c := range x.copies[l] {
			copies[c.File], pins[wheel.Normalize(c.Name)] = c, c.Version
		}
	}
	if !verdict.Promote || len(copies) == 0 {
		x.t.note("nothing uploaded")
		return nil
	}
	names := slices.Sorted(maps.Keys(pins))
	listing, err := x.twine(ctx, nil, images.Script("index.py", append([]string{"list"}, names...)...)...)
	if err != nil {
		return err
	}
	var held map[string]string
	if err := json.Unmarshal([]byte(listing), &held); err != nil {
		return err
	}

	for _, file := range slices.Sorted(maps.Keys(copies)) {
		c := copies[file]
		switch hash, has := held[file]; {
		case has && hash == c.SHA256:
			x.t.note("%s was already there", file)
		case has:
			x.t.note("the index already holds another %s; the first stays", file)
		default:
			if _, err := x.twine(ctx, []*wheel.Wheel{c}, "python", "-m", "twine", "upload", "--non-interactive", "--disable-progress-bar", wheelPath(c)); err != nil {
				return fmt.Errorf("upload %s; running again finishes the upload: %w", file, images.Explain(err))
			}
			x.t.note("uploaded %s", file)
		}
	}
	x.t.result.Promoted = true
	for _, name := range names {
		command := fmt.Sprintf("pip install %s==%s", name, pins[name])
		if index := cmp.Or(x.t.Index, x.t.URL); index != "" {
			command += "  # from " + index
		}
		x.p.run.Install = append(x.p.run.Install, command)
	}
	return nil
}
