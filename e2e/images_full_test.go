//go:build full

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// lookAlike gives the files with which a project builds an image of testdata/look-alikes, under the name Dockerfile.
func lookAlike(t *testing.T, name string) (files []string) {
	text := readFile(t, module+"/testdata/look-alikes/"+name+".Dockerfile")
	if strings.Contains(text, "FROM fetcher") {
		text = readFile(t, module+"/testdata/look-alikes/fetcher.Dockerfile") + text
	}
	for _, script := range []string{"any-python.sh", "portable.sh", "portable.py"} {
		files = append(files, script, readFile(t, module+"/images/scripts/"+script))
	}
	return append(files, "Dockerfile", text)
}

// withCMake is a project of scikit-build-core.
func withCMake(t *testing.T, config string, files ...string) *project {
	return newProject(t, config, append([]string{
		"pyproject.toml", `[build-system]
requires = ["scikit-build-core", "setuptools-scm"]
build-backend = "scikit_build_core.build"
[project]
name = "kern"
dynamic = ["version"]
[tool.scikit-build]
metadata.version.provider = "scikit_build_core.metadata.setuptools_scm"
[tool.setuptools_scm]
`,
		"CMakeLists.txt", `cmake_minimum_required(VERSION 3.24)
project(kern C)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
Python_add_library(kern MODULE kern.c WITH_SOABI)
install(TARGETS kern DESTINATION .)
`,
		"kern.c", strings.ReplaceAll(readFile(t, module+"/testdata/sample/src/sample_ext/native.c"), "_native", "kern"),
		"tests/test_kern.py", "import kern\ndef test_dot():\n    assert kern.dot((1, 2), (3, 4)) == 11\n",
	}, files...)...)
}

func TestTwoNightsOnLookAlikesOfVendorsImages(t *testing.T) {
	shareLab(t)
	for _, image := range []struct{ name, lane, look, seen string }{
		{"manylinux", "python = \"3.10\"\nmanylinux = \"manylinux_2_28\"", "getconf GNU_LIBC_VERSION", "glibc 2.28"},
		{"nvidia", `python = "3.11"`, "python -c 'import torch; print(torch.__version__)'", ".nv25.6"},
		{"rocm", `python = "3.12"`, "python -c 'import torch; print(torch.__version__)'", "+rocm7.0.0"},
		{"jammy", `python = "3.10"`, "pip --version", "pip 22.0.2"},
	} {
		t.Run(image.name, func(t *testing.T) {
			t.Parallel()
			config := fmt.Sprintf("[lanes.%s]\ndockerfile = \"Dockerfile\"\n%s\n[suites.unit]\nrequires = [\"pytest\"]\nrun = [\"pytest -q tests\", %q]\n", unique(), image.lane, image.look)
			for _, p := range []*project{sample(t, config, lookAlike(t, image.name)...), withCMake(t, config, lookAlike(t, image.name)...)} {
				p.run(record.Passed, "run")
				p.date = "2026-12-26"
				r := p.run(record.Passed, "run")
				expect.Equal(t, "promoted", r.Promoted, true)
				expect.Contains(t, r.log(r.Jobs[0], 0), " passed", image.seen)
				expect.Equal(t, "the second night comes from the compiler cache", r.Builds[0].CacheHits > 0, true)
				expect.Lacks(t, r.read("summary.md"), "compiler cache")
			}
		})
	}
}

func TestTheImagesTorchIsNeverReplaced(t *testing.T) {
	shareLab(t)
	const lane = "[lanes.ngc]\ndockerfile = \"Dockerfile\"\npython = \"3.11\"\n"
	project := func(requirement string) string {
		return strings.NewReplacer(`"setuptools>=77"`, `"setuptools>=77", "torch"`, "[project]", "[project]\ndependencies = [\""+requirement+"\"]").
			Replace(readFile(t, module+"/testdata/sample/pyproject.toml"))
	}
	p := sample(t, lane+"manylinux = \"manylinux_2_28\"\n[suites.newer]\nrequired = false\nrequires = [\"torch>=2.9\"]\n[suites.unit]\n", slices.Concat(lookAlike(t, "nvidia"), []string{
		"pyproject.toml", project("torch>=2.4"),
		"setup.py", "import torch\nprint('compiled against', torch.__version__)\n" + readFile(t, module+"/testdata/sample/setup.py"),
	})...)
	r := p.run(record.Passed, "run")
	expect.Contains(t, r.read(r.Builds[0].Log), "compiled against 2.8.0a0+5228986c39.nv25.6")
	expect.Contains(t, r.read("summary.md"), "without its image's PIP_CONSTRAINT")
	r.job("ngc/local/newer", record.Error, "own torch 2.8.0a0+5228986c39.nv25.6 is never replaced")

	// A pre-release is older than its release.
	p.commit("pyproject.toml", project("torch>=2.8"))
	expect.Contains(t, p.run(record.Failed, "run").read("summary.md"), "is never replaced")

	p.configure(strings.Replace(lane, "3.11", "3.12", 1))
	expect.Contains(t, p.succeeds("doctor").stdout, "does not see the torch that its image has for Python 3.11")
}

func TestAnyPythonOnAnyImage(t *testing.T) {
	shareLab(t)
	older := strings.Replace(readFile(t, module+"/testdata/sample/pyproject.toml"), ">=3.10", ">=3.9", 1)
	p := sample(t, `
[build]
image = "debian:12"
manylinux = "manylinux_2_28"
[matrix]
python = ["3.9", "3.12", "3.14t"]
[suites.unit]
requires = ["pytest"]
run = ["pytest -q tests", 'grep -c nightwheel/python/lib $(python -c "import sample_ext._native as n; print(n.__file__)") || echo no path of ours']
`+strings.Replace(indexTarget(unique()), "manylinux =", "lanes = [\"py39\"]\nmanylinux =", 1), "pyproject.toml", older).logIn(password)
	r := p.run(record.Passed, "run", "--publish")
	for i, tag := range []string{"-cp39-cp39-", "-cp312-cp312-", "-cp314-cp314t-"} {
		expect.Contains(t, r.Builds[i].Wheels[0].File, tag)
		expect.Contains(t, r.log(r.Jobs[i], 0), "3 passed", "no path of ours")
	}
	expect.Equal(t, "promoted", r.Promoted, true)

	p.configure("[lanes.future]\nimage = \"debian:12\"\npython = \"3.99\"\n")
	expect.Contains(t, p.fails("doctor"), "no Python 3.99", "check the lane's python")
}

func TestSystemPackageComesFromDnf(t *testing.T) {
	shareLab(t)
	const lane = "[lanes.dnf]\ndockerfile = \"Dockerfile\"\nwheel = false\n"
	p := newProject(t, lane+"apt = [\"greeter\"]\ndnf = [\"lab-greeter\"]\n[suites.unit]\nrun = [\"grep hello /opt/greeting\"]\n", lookAlike(t, "dnf")...)
	p.run(record.Passed, "run")

	p.configure(lane + "apt = [\"greeter\"]\n")
	expect.Contains(t, p.run(record.Failed, "run").read("summary.md"), "has dnf and not apt")
}

func TestCompileThatTheCacheDoesNotSeeIsAWarning(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+"env = { CC = \"/usr/bin/gcc\", SALT = \""+unique()+"\" }\n")
	expect.Contains(t, p.run(record.Passed, "run").read("summary.md"), "the compiler cache saw nothing")
}

func TestAReleaseCandidateOfPythonIsPassedOver(t *testing.T) {
	shareLab(t)
	p := newProject(t, "[lanes.py311]\ndockerfile = \"Dockerfile\"\npython = \"3.11\"\nwheel = false\n"+
		"[suites.unit]\nrun = [\"python -c 'import sys; print(sys.version_info)'\"]\n", lookAlike(t, "candidate")...)
	r := p.run(record.Passed, "run")
	expect.Contains(t, r.log(r.Jobs[0], 0), "minor=11", "final")
}
