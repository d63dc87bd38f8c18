package build

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record/inventory"
)

// settled is an environment that is resolved once, so that what is pushed is what was tested even if an index wavers.
type settled struct {
	once sync.Once
	Environment
	err error
}

// ForUser is the runtime image with what the lane assumes and all that the wheels require, but not the wheels.
func (r Result) ForUser(ctx context.Context) (Environment, error) {
	if r.user == nil {
		return r.forUser(ctx)
	}
	r.user.once.Do(func() { r.user.Environment, r.user.err = r.forUser(ctx) })
	return r.user.Environment, r.user.err
}

// forUser takes two steps, as a user does.
func (r Result) forUser(ctx context.Context) (Environment, error) {
	first, err := r.add(ctx, r.Runtime, layer{name: "install", lines: r.Assumes})
	if err != nil {
		return first, err
	}
	e, err := r.add(ctx, first.Image, layer{name: "install", wheels: r.Wheels})
	e.Added, e.Warnings = first.Added.Plus(e.Added), slices.Compact(slices.Concat(first.Warnings, e.Warnings))
	e.outage = cmp.Or(first.outage, e.outage)
	return e, err
}

// Testbed is where a suite runs.
type Testbed struct {
	Environment
	// User is the environment below.
	User Environment
	// OnlyForTests names those of the suite's packages that a user has in no version.
	OnlyForTests []string
	// UserPackages has the version of each package that a user has.
	UserPackages map[string]string
}

// Layers are what pip added to the lane for it.
func (t Testbed) Layers() []inventory.Environment {
	return inventory.With(inventory.With(nil, t.User.Added), t.Added)
}

// ForSuite adds a suite's requirements, in versions that the wheels allow.
func (r Result) ForSuite(ctx context.Context, j plan.Job) (t Testbed, err error) {
	if t.User, err = r.ForUser(ctx); err != nil {
		return t, fmt.Errorf("install the wheels' dependencies, and what the lane assumes: %w", err)
	}
	image := t.User.Image
	if j.Suite.InRuntimeImage {
		image = r.installedIn(image, r.by.Facts)
	}
	t.UserPackages = r.userPackages(t.User.Added)
	want := layer{
		name: j.ID.Whole().InLane(), lines: j.Suite.Requires, env: j.Env, secrets: j.Suite.Secrets, keep: t.UserPackages,
	}
	if len(want.lines) > 0 {
		want.wheels = r.Wheels
	}
	if t.Environment, err = r.add(ctx, image, want); err != nil {
		return t, fmt.Errorf("install what the suite's requires lists: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(t.Added.Packages)) {
		if t.UserPackages[name] == "" {
			t.OnlyForTests = append(t.OnlyForTests, name)
		}
	}
	return t, nil
}

// userPackages are those of the runtime image, and what the install adds to them.
func (l Lane) userPackages(install inventory.Environment) map[string]string {
	packages := map[string]string{}
	for _, e := range inventory.With(l.Environments, install) {
		if l.inRuntime(e) {
			maps.Copy(packages, e.Packages)
		}
	}
	return packages
}

// replaced names the packages that a layer brings in another version.
func replaced(had, layer map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(layer)), func(name string) bool {
		return had[name] == "" || had[name] == layer[name]
	})
}

func (l Lane) inRuntime(e inventory.Environment) bool {
	return e.Name == "install" || e.Name != "build" && strings.HasPrefix(e.Name, "runtime-") == (l.RuntimeImage != "")
}
