package scripts_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func (f files) fromWindows() files {
	saved := files{}
	for name, content := range f {
		saved[name] = "\uFEFF" + strings.ReplaceAll(content, "\n", "\r\n")
	}
	return saved
}

const soundReadme = "Title\n=====\n\nText.\n"

var (
	soundPyproject = files{"README.rst": soundReadme, "COPYING": "", "setup.cfg": "[metadata]\nurl = stale\n", "pyproject.toml": `[project]
name = "demo"
version = "1+local"
description = """
One line.
"""
readme = "README.rst"
license = "MIT OR Apache-2.0"
license-files = ["COPY*"]
requires-python = ">=3.10"
authors = [{name = "J"}, {email = "j@example.com"}]
classifiers = ["Typing :: Typed"]
dependencies = ["numpy>=2; os_name == 'posix'", "core=={env:CORE}"]
urls = {Home = "https://example.com"}
scripts = {"a-b.c" = "a:b"}
`}
	faultyPyproject = files{"README.rst": "`open\n", "pyproject.toml": `[project]
description = "` + strings.Repeat("x", 513) + `\nmore"
readme = {file = "README.rst", content-type = "text/x-rst"}
license = "Our own"
license-files = ["COPYING"]
requires-python = "three"
maintainers = [{name = "J", email = "j@localhost"}]
classifiers = ["Private :: Do Not Upload"]
optional-dependencies = {all = ["core @ git+https://${TOKEN}@example.com/core"]}
urls = {Home = "example.com"}
gui-scripts = {"a b" = "a:b"}
`}
	soundSetupCfg = files{"README.rst": soundReadme, "kinds.txt": "Typing :: Typed\n", "setup.py": "raise SystemExit(dict(url=URL))", "setup.cfg": `[metadata]
url = setup.py knows better
long_description = file: README.rst, CHANGES.rst
classifiers = file: kinds.txt
project_urls =
    Search = https://example.com/?q=a%%20b
[options]
install_requires = numpy; scipy
[options.extras_require]
all =
    # a comment
    torch; os_name == "posix"  # another
[options.entry_points]
console_scripts =
    tool = a:b
`}
	faultySetupCfg = files{"README.md": "```\ncode\n```x\n", "setup.cfg": `[metadata]
home-page = example.com
author_email = nobody
long_description = file: README.md
classifiers =
    Topic :: Nightly
[options]
install_requires =
    core @ https://example.com/core.zip
[options.entry_points]
console_scripts = a/b = a:b
`}
)

func TestAProjectIsJudgedByWhatItStates(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files
		want report
	}{
		"sound pyproject.toml": {soundPyproject, report{}},
		"sound setup.cfg":      {soundSetupCfg, report{}},
		"faulty pyproject.toml": {faultyPyproject, report{
			[]string{"twine would refuse the wheels built from pyproject.toml because 'three'", "Private ::", "direct URL", "j@localhost", "'example.com'", "does not render", "513", "'a b'"},
			[]string{"several lines", "'Our own'", "COPYING, which is missing"},
		}},
		"faulty setup.cfg": {faultySetupCfg, refused("built from setup.cfg because the classifier", "direct URL", "'nobody'", "'example.com'", "does not render", "'a/b'")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := warehouse(t, http.NotFound)
			got := x.vet(t, "project", c.write(t), "demo")
			got.expect(t, c.want)
			expect.Equal(t, "as Windows saves it", x.vet(t, "project", c.fromWindows().write(t), "demo"), got)
		})
	}
}

func TestWhatAProjectDoesNotStateIsLeftToTheWheels(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files
		want report
	}{
		"no files":      {files{}, report{}},
		"dynamic":       {files{"pyproject.toml": "[project]\ndynamic = ['readme']", "README.rst": "`open"}, report{}},
		"other backend": {files{"pyproject.toml": "build-system.build-backend = 'mesonpy'", "setup.cfg": "[metadata]\nurl = stale"}, report{}},
		"unreadable":    {files{"pyproject.toml": "[project]\nauthors = ['J']"}, remarked("could not be checked")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			warehouse(t, http.NotFound).vet(t, "project", c.write(t)).expect(t, c.want)
		})
	}
}

func TestAPrivateIndexRefusesOnlyWhatTwineDoes(t *testing.T) {
	t.Parallel()
	got := private(t).vet(t, "project", faultyPyproject.write(t))
	report{Refusals: got.Refusals}.expect(t, refused("'three'"))
	expect.Contains(t, strings.Join(got.Remarks, "\n"), "PyPI would refuse the wheels built from pyproject.toml because the classifier")
}

func TestNamesAreJudgedBeforeTheCompile(t *testing.T) {
	t.Parallel()
	pages := http.NewServeMux()
	pages.Handle("/simple/argparse/", answer(200, "<html>"))
	pages.Handle("/simple/json/", answer(503, ""))
	warehouse(t, pages.ServeHTTP).vet(t, "project", t.TempDir(), "demo", "ArgParse", "OS.Path", "a b", "json").
		expect(t, report{[]string{"cannot be named os-path", "named a b because that is not a project name"}, []string{"could not be asked (503"}})
}
