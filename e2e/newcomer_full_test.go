//go:build full

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// A mistake is one or more lines of a table, and what the summary has to say about them.
type mistake struct{ name, lines, remedy string }

// wantRemedies looks for each remedy in the part of the summary that explains the failure of that name.
func wantRemedies(t *testing.T, summary string, mistakes []mistake) {
	t.Helper()
	for _, m := range mistakes {
		explained := "nothing about " + m.name + " in\n" + summary
		for _, part := range strings.Split(summary, "\n#### ")[1:] {
			if title, _, _ := strings.Cut(part, "\n"); strings.Contains(title, m.name) {
				explained = part
			}
		}
		expect.Contains(t, explained, m.remedy)
	}
}

func TestTheMistakesOfAFirstConfigNameTheirKeys(t *testing.T) {
	shareLab(t)
	night := func(status record.Status, table string, mistakes ...mistake) {
		config := "[build]\nimage = \"debian:12\"\npython = \"3.11\"\n"
		for _, m := range mistakes {
			config += fmt.Sprintf("[%s.%s]\n%s\n", table, m.name, m.lines)
			if table == "lanes" {
				config += fmt.Sprintf("variant = %q\n", m.name)
			}
		}
		p := sample(t, config, "Dockerfile", "FROM debian:12\nRUN false\n", "bench/ring.py", "")
		wantRemedies(t, p.run(status, "run").read("summary.md"), mistakes)
	}
	night(record.Error, "lanes",
		mistake{"base", `image = "debian:0"`, "in the config's image"},
		mistake{"recipe", `dockerfile = "Dockerfile"`, "the dockerfile"},
		mistake{"system", `apt = ["libnone-dev"]`, "under apt"},
		mistake{"package", `pip = ["pytest==0.0"]`, "the lane's pip"},
		mistake{"program", `interpreter = "/opt/none"`, "the lane's interpreter"},
		mistake{"activation", `shell-init = "false"`, "shell-init"},
	)
	night(record.Failed, "lanes",
		mistake{"torch", `before = ["echo 'import torch' >setup.py"]`, "`isolation = false`"},
		mistake{"generator", `before = ["python -c 'import jinja2'"]`, "`pip`"},
		mistake{"header", `before = ["echo '#include <numa.h>' | cc -E -"]`, "`apt`"},
		mistake{"toolkit", `before = ["nvcc --version"]`, "`image`"},
		mistake{"slow", "before = [\"sleep 60\"]\ntimeout = \"1s\"", "`timeout`"},
		mistake{"elsewhere", `command = "true"`, "`command`"},
	)
	night(record.Error, "suites",
		mistake{"tool", `run = ["pytest tests"]`, "`requires`"},
		mistake{"module", `run = ["python -m pytest tests"]`, "`requires`"},
		mistake{"package", `requires = ["pytest==0.0"]`, "the suite's requires"},
		mistake{"script", `run = ["python bench/ring.py"]`, "`sources`"},
		mistake{"folder", "requires = [\"pytest\"]\nrun = [\"pytest bench\"]", "`sources`"},
		mistake{"name", `imports = ["sample"]`, "`imports`"},
		mistake{"slow", "run = [\"sleep 60\"]\ntimeout = \"1s\"", "`timeout`"},
	)
}

func TestAnEnvironmentThatCannotBeMadeLeavesALog(t *testing.T) {
	shareLab(t)
	lane := func(name, lines string) string { return fmt.Sprintf("[lanes.%s]\nvariant = %[1]q\n%s\n", name, lines) }
	const base = "[build]\nimage = \"debian:12\"\npython = \"3.11\"\n"
	p := newProject(t, base+lane("recipe", `dockerfile = "Dockerfile"`)+lane("package", `pip = ["six==0.1"]`)+
		lane("tool", `tools.build = "0.0"`)+lane("sound", ""),
		"Dockerfile", "FROM debian:12\nRUN seq -f 'line %g' 1000; false\n",
		"pyproject.toml", declaring(`dependencies = ["six==0.2"]`, ""), "flat/__init__.py", "")
	wantLog := func(r *run, log, want string) {
		t.Helper()
		expect.Contains(t, r.read(log), want)
		expect.Contains(t, r.read("summary.md"), log)
	}
	r := p.run(record.Error, "run")
	wantLog(r, "logs/recipe/image.log", "\nline 300\n")
	wantLog(r, "logs/package/image.log", "six==0.1")
	wantLog(r, "logs/tool/build.log", "build==0.0")
	wantLog(r, "logs/sound/@user/install/requires.log", "six==0.2")

	p.configure(py311 + "[suites.unit]\nrequires = [\"six==0.3\"]\n")
	p.commit("pyproject.toml", pure)
	wantLog(p.run(record.Error, "run"), "logs/py311/local/unit/requires.log", "six==0.3")
}

func TestTheLogOfAVeryFirstNightIsShortToo(t *testing.T) {
	shareLab(t)
	// With a shell-init of its own, the night finds none of its layers in the cache.
	p := sample(t, py311+py313+suite+fmt.Sprintf("[build]\nshell-init = \": %s\"\n", unique()), "tests/test_red.py", "def test_red():\n    assert 1 == 2\n")
	log := finish(t, p.dagger("--progress=logs", "-m", module, "call", "--config="+p.config, "nightly")).stderr
	t.Log(strings.Count(log, "\n"), "lines")
	expect.Equal(t, "it has under 400 lines:\n"+log, strings.Count(log, "\n") < 400, true)
	expect.Contains(t, log, "building 'sample_ext", "assert 1 == 2")
	expect.Lacks(t, log, "Unpacking", "Collecting pytest", `"packages":`, "/opt/nightwheel/venv/bin\n")
}

// trickle is a body that passes two megabytes a second.
type trickle struct{ io.ReadCloser }

func (t trickle) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	time.Sleep(time.Duration(n) * time.Second / 2e6)
	return n, err
}

// slowly gives the address of a narrow way to a port of the hub.
func slowly(t *testing.T, port string) string {
	proxy := &httputil.ReverseProxy{Transport: &http.Transport{}, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", hub+":"+port
		if r.Out.Body != nil {
			r.Out.Body = trickle{r.Out.Body}
		}
	}}
	return serve(t, proxy.ServeHTTP)
}

func TestATerminalShowsThatACompileAndAnUploadMove(t *testing.T) {
	shareLab(t)
	config := py311 + `before = ["head -c 50M /dev/urandom >flat/large.dat; echo '[1/2] a.cu'; sleep 15"]` + "\n" +
		strings.Replace(newBucket(t).target(), "http://"+hub+":9000", slowly(t, "9000"), 1)
	p := newProject(t, config, "pyproject.toml", pure+"[tool.setuptools.package-data]\nflat = [\"*\"]\n", "flat/__init__.py", "# "+unique()).logIn(password)
	call, shown := p.onTerminal("nightly", "--publish")
	_, err := call.StdinPipe() // script ends with its input
	expect.NoError(t, err)
	expect.NoError(t, call.Run())
	for _, text := range []string{"output so far, at 1/2", "MiB sent so far"} {
		expect.Equal(t, "the terminal has shown "+text, strings.Contains(shown.String(), text), true)
	}
}

func TestALogShowsThatAnUploadToAnIndexMoves(t *testing.T) {
	shareLab(t)
	config := py311 + `before = ["head -c 40M /dev/urandom >flat/large.dat"]` + "\n" + strings.Replace(indexTarget(unique()), index, slowly(t, "8080"), 1)
	p := newProject(t, config, "pyproject.toml", pure+"[tool.setuptools.package-data]\nflat = [\"*\"]\n", "flat/__init__.py", "").logIn(password)
	call := p.command("nightly", "--publish")
	call.Args[1] = "--progress=logs"
	expect.Contains(t, finish(t, call).stderr, "of 40 MiB sent")
}
