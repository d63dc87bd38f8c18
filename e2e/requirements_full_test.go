//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// dependency serves a wheel named dep, with new code each time, which requires the six that the function names.
func dependency(t *testing.T, six func() string) (requirement string) {
	return "dep @ " + serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "max-age=3600")
		writeWheel(w, "dep", "1", "Requires-Dist: six=="+six()+"\n", "import six\nprint(six.__version__, '"+unique()+"')")
	}) + "/dep-1-py3-none-any.whl"
}

func TestHostGetsANewImageWhenPipResolvesAnew(t *testing.T) {
	needLab(t)
	var release atomic.Value
	requirement := dependency(t, func() string { return release.Load().(string) })
	// A lane of another name shares no layer with the first, like one on a new engine.
	for _, six := range []string{"1.16.0", "1.17.0"} {
		release.Store(six)
		p := onNodes(t, strings.Replace(py311, "py311", unique(), 1)+"wheel = false\npip = [\""+requirement+"\"]\n"+
			"[platforms.host]\n"+onPodman+firstNode+"[suites.unit]\nrun = [\"python -m dep\"]\n")
		r := p.run(record.Passed, "run")
		expect.Contains(t, r.log(r.Jobs[0], 0), six)
	}
}

func TestAnEnvironmentStaysUntilAFileChangesOrTheCacheIsCleared(t *testing.T) {
	shareLab(t)
	var release atomic.Int32
	requirement := "dep @ " + serve(t, func(w http.ResponseWriter, _ *http.Request) {
		writeWheel(w, "dep", "1", "", fmt.Sprint("import os\nprint('release", release.Load(), "', os.stat(__file__).st_mtime_ns)"))
	}) + "/dep-1-py3-none-any.whl"
	p := own(t, strings.Replace(py311, "py311", "renewed", 1)+"wheel = false\n[suites.unit]\n"+
		"requires = [\""+requirement+"\"]\nrun = [\"python -m dep\"]\n")
	installed := func(args ...string) string {
		r := p.run(record.Passed, append(args, "run")...)
		return r.log(r.Jobs[0], 0)
	}
	first := installed()
	p.date = "2026-12-26"
	expect.Equal(t, "the next night", installed(), first)
	expect.Lacks(t, installed("--clear-cache"), first)
	release.Add(1)
	p.date = "2026-12-27"
	expect.Contains(t, installed(), "release1")
}

func TestImportsGetTheSuitesRequirementsFilesAndVariables(t *testing.T) {
	shareLab(t)
	p := newProject(t, py311+"assumes = [\"six\"]\n"+indexTarget(unique())+`
[suites.unit]
requires = ["-r ci/tests.txt"]
env = { NEEDED = "yes" }
run = ["python -m tests.check"]
`,
		"pyproject.toml", strings.Replace(pure, `["flat"]`, `["flat", "tests"]`, 1),
		"flat/__init__.py", "import os, six\nos.environ['NEEDED']\n",
		"tests/__init__.py", "", "tests/check.py", "import six\nprint(six.__version__)\n",
		"ci/tests.txt", "-c pins.txt  # shared\r\nsix\r\n", "ci/pins.txt", "six==1.16.0\n").logIn(password)
	r := p.run(record.Passed, "run", "--publish")
	expect.Equal(t, "the constrained version", r.log(r.Jobs[0], 0), "1.16.0\n")
	expect.Equal(t, "promoted", r.Promoted, true)
}

func TestPipsDownloadsAreKept(t *testing.T) {
	shareLab(t)
	download := "pip download --no-deps --dest /tmp --trusted-host " + hub + " '" + dependency(t, func() string { return "1.17.0" }) + "'"
	p := sample(t, strings.Replace(py311, "py311", "kept", 1)+"wheel = false\nbefore = [\""+download+"\"]\n")
	log := func() string { return p.run(record.Passed, "run").read("logs/kept/build.log") }
	expect.Contains(t, log(), "Downloading")
	p.date = "2026-12-26"
	expect.Contains(t, log(), "Using cached")
}

func TestLanesThatStartTogetherDownloadAGPUStackOnce(t *testing.T) {
	shareLab(t)
	const file = "nvidia_large-1-py3-none-any.whl"
	var downloads atomic.Int32
	index := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, file) {
			fmt.Fprintf(w, "<!DOCTYPE html><a href=%q>%[1]s</a>", file)
			return
		}
		if r.Header.Get("Range") != "" {
			return
		}
		downloads.Add(1)
		time.Sleep(5 * time.Second) // long enough for the other lane to ask as well
		w.Header().Set("Cache-Control", "max-age=3600")
		writeWheel(w, "nvidia_large", "1", "", "")
	})
	lane := "wheel = false\npip = ['nvidia-large']\nenv = { PIP_INDEX_URL = '" + index + "', PIP_TRUSTED_HOST = '" + hub + "' }\n"
	twin := strings.Replace(py313, "py313", "twin", 1) // Debian 12's pip has a cache of an older format
	p := own(t, py313+lane+twin+lane+"[suites.unit]\nrun = ['python -m nvidia_large']\n")
	expect.Equal(t, "jobs", len(p.run(record.Passed, "run").Jobs), 2)
	expect.Equal(t, "downloads", downloads.Load(), 1)
}
