package scaffold_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/call"
	"nightwheel/pipeline/call/scaffold"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/git"
)

// clone is a real repository, in the place where a call looks for its source.
type clone struct {
	*testing.T
	folder call.Folder
}

func newClone(t *testing.T, pairs ...string) clone {
	c := clone{t, call.NewFolder(t.TempDir())}
	expect.NoError(t, os.CopyFS(c.folder.Source(), checkout(pairs...)))
	c.git("init", "--initial-branch=main")
	c.commit()
	return c
}

func (c clone) git(args ...string) string {
	c.Helper()
	identity := []string{"-c", "user.name=A", "-c", "user.email=a@example.com"}
	return must(git.Repo{Dir: c.folder.Source()}.Run(c.Context(), append(identity, args...)...))(c.T)
}

func (c clone) commit() {
	c.git("add", "--all")
	c.git("commit", "--message=Add files")
}

func (c clone) init() string {
	dir := c.folder.Source()
	return must(scaffold.Files(os.DirFS(dir), scaffold.ReadRepository(c.Context(), dir)))(c.T)["nightwheel.toml"]
}

// plannedVersion commits init's config, and gives the release that the planned nightly leads up to.
func (c clone) plannedVersion() string {
	c.Helper()
	expect.NoError(c, os.WriteFile(filepath.Join(c.folder.Source(), "nightwheel.toml"), []byte(c.init()), 0o644))
	c.commit()
	opened := must(call.Open(c.Context(), call.Inputs{Folder: c.folder, Started: time.Now()}))(c.T)
	expect.List(c, opened.Plan.Warnings)
	next, _, _ := strings.Cut(opened.Plan.Facts.Version, ".dev")
	return next
}

func TestAProjectWithNoTagGetsAConfigThatPlans(t *testing.T) {
	const assigns, dynamic = "__version__ = '2.1.2'\n", named + "dynamic = ['version']\n"
	for name, c := range map[string]struct {
		pairs      []string
		next, line string
	}{
		"no version at all": {[]string{"setup.py", "setup()"}, "0.0.1", `base = "0.0.0"`},
		"a static one":      {[]string{"pyproject.toml", named + "version = '2.1.2'"}, "2.1.3", "follows pyproject.toml"},
		"setuptools_scm":    {[]string{"pyproject.toml", scm}, "0.0.1", `base = "0.0.0"`},
		"its fallback":      {[]string{"pyproject.toml", scm + "fallback_version = '0.3'"}, "0.3.1", `base = "0.3"`},
		"an sdist":          {[]string{"pyproject.toml", scm, "PKG-INFO", "Version: 2.1.2\r\n"}, "2.1.3", "as in PKG-INFO"},
		"setup.py assigns":  {[]string{"setup.py", assigns}, "2.1.3", `file = "setup.py"`},
		"setup.py passes":   {[]string{"setup.py", "V = '2.1.2'\nsetup(version=V)"}, "2.1.3", `base = "2.1.2"`},
		"setup.cfg":         {[]string{"setup.py", "", "setup.cfg", "[metadata]\nversion = 2.1.2"}, "2.1.3", "as in setup.cfg"},
		"typed loosely":     {[]string{"setup.py", "", "setup.cfg", "[metadata]\nVersion: '2.1.2'"}, "2.1.3", "base"},
		"its attr": {[]string{"setup.py", "", "setup.cfg", "[metadata]\nversion = attr: k.about.__version__",
			"src/k/about.py", assigns}, "2.1.3", `file = "src/k/about.py"`},
		"a dynamic file": {[]string{"pyproject.toml", dynamic + "[tool.setuptools.dynamic]\nversion.file = ['V']",
			"V", "2.1.2"}, "2.1.3", `file = "V"`},
		"the package, in a subfolder": {[]string{"python/setup.py", "setup(name='My-Kern')",
			"python/my_kern/__init__.py", assigns}, "2.1.3", `file = "python/my_kern/__init__.py"`},
		"a file that a build left": {[]string{"pyproject.toml", dynamic, "kern/version.py", assigns,
			".gitignore", "version.py"}, "0.0.1", `base = "0.0.0"`},
		"Poetry": {[]string{"pyproject.toml", "[build-system]\n[tool.poetry]\nversion = '2.1.2'"}, "2.1.3", "base"},
		"Cargo": {[]string{"pyproject.toml", dynamic,
			"Cargo.toml", "[package]\nname = \"k\"\n\nversion = \"2.1.2\"\n[dependencies.a]\nversion = \"9\""}, "2.1.3", "base"},
		"Meson": {[]string{"pyproject.toml", dynamic,
			"meson.build", "project('k', meson_version: '>=1', version: '2.1.2')"}, "2.1.3", "base"},
		"CMake": {[]string{"pyproject.toml", dynamic,
			"CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(k VERSION 2.1.2)"}, "2.1.3", "base"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := newClone(t, c.pairs...)
			expect.Contains(t, repo.init(), c.line)
			expect.Same(t, repo.plannedVersion(), c.next)
		})
	}
}

func TestOnlyATagOfTheProjectsOwnVersionCounts(t *testing.T) {
	for tag, next := range map[string]string{
		"v3.0": "3.0.1", "kern-v3.0": "3.0.1", "release/3.0": "3.0.1",
		"nightly": "1.0.1", "20261225": "1.0.1", "rocm-7.1": "1.0.1",
	} {
		repo := newClone(t, "setup.py", setupPy)
		repo.git("tag", tag)
		expect.Equal(t, tag, repo.plannedVersion(), next)
	}
}

func TestAShallowCloneIsNotTakenForAProjectWithNoTag(t *testing.T) {
	repo := newClone(t, "pyproject.toml", scm)
	head := repo.git("rev-parse", "HEAD")
	expect.NoError(t, os.WriteFile(filepath.Join(repo.folder.Source(), ".git/shallow"), []byte(head+"\n"), 0o644))
	expect.Contains(t, repo.init(), "git fetch --unshallow --tags")
	expect.Lacks(t, repo.init(), "base =")
}

func TestInitNeedsNoRepositoryYet(t *testing.T) {
	repo := newClone(t, "setup.py", setupPy)
	expect.NoError(t, os.RemoveAll(filepath.Join(repo.folder.Source(), ".git")))
	expect.Contains(t, repo.init(), `base = "1.0"`)
}
