package project

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/lists"
)

// WithWorkingTree is the project with the caller's untracked files. A change that only tests see does not reach the
// build, which the engine then need not repeat.
func (p Project) WithWorkingTree(ctx context.Context, cfg *config.Config) (Project, error) {
	// An image that is itself the product may hold the tests.
	maySpare := p.Config == p.Built && !slices.ContainsFunc(cfg.Lanes, func(l config.Lane) bool { return !l.Wheel })
	dest := p.Config.Dir + "-snapshot"
	checkout, spared, err := p.Config.TakeWorkingTree(ctx, dest, func(name string) bool {
		return maySpare && slices.ContainsFunc(cfg.Suites, func(s config.Suite) bool { return p.takes(s, name) }) &&
			p.isOnlyForTests(name, cfg.Lanes)
	})
	tree := &Tree{Checkout: checkout, spared: spared, Snapshot: func() (string, error) { return dest, nil }}
	if p.Built == p.Config {
		p.Built = tree
	}
	p.Config = tree
	return p, err
}

// takes reports whether a suite's sources have the file.
func (p Project) takes(suite config.Suite, name string) bool {
	if suite.Sources == nil {
		return covers(slices.Concat(DefaultTests(p.Dir), SettingsFiles(p.Dir)), name)
	}
	return covers(lists.Map(suite.Sources, path.Clean), name)
}

var (
	forTests = regexp.MustCompile(`^(tests?|conftest\.py|\.?pytest\.(ini|toml)|test_.*\.py)$`)
	// besideTests are names that a package, or a part of one, may have too.
	besideTests = regexp.MustCompile(`^(testing|bench(marks?)?|examples?)$`)
	forBuild    = regexp.MustCompile(`(?i)\.([ch](c|h|pp|xx|\+\+)?|[it](pp|cc|xx)|cuh?|hip|ptx|cl|in[cl]?|s|p[yx][xdi]|` +
		`rs|f\d*|cmake|build|mk)$|` +
		`(^|/)(CMakeLists\.txt|Makefile|Dockerfile.*|(Cargo|pyproject)\.toml|setup\.(py|cfg)|[^/]*requirements[^/]*)$`)
)

// isOnlyForTests is false in any doubt, since sources may also name a package or a compiler's input.
func (p Project) isOnlyForTests(name string, lanes []config.Lane) bool {
	// A project may itself lie among the examples, so only the path within the nearest one counts.
	folder, rest := ".", name
	for _, lane := range lanes {
		if within, is := strings.CutPrefix(name, path.Clean(lane.Dir)+"/"); is && len(within) < len(rest) {
			folder, rest = lane.Dir, within
		}
	}
	for depth, part := range strings.Split(rest, "/") {
		folder = filepath.Join(folder, part)
		_, err := os.Stat(filepath.Join(p.Built.Dir, folder, "__init__.py"))
		isPackage := err == nil || part == "src"
		if forTests.MatchString(part) || besideTests.MatchString(part) && depth == 0 && !isPackage {
			return !forBuild.MatchString(name)
		} else if isPackage {
			break
		}
	}
	return false
}

// withSpared gives a suite its changed files as they stand.
func (p Project) withSpared(files map[string]string, suite config.Suite) {
	for _, name := range p.Built.spared {
		local := filepath.Join(p.Built.Dir, name)
		if _, err := os.Lstat(local); err != nil {
			delete(files, name)
		} else if p.takes(suite, name) {
			files[name] = local
		}
	}
}
