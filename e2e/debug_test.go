package e2e

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/words"
)

// paste runs the command with which a summary says to repeat its first failure, as a shell reads it.
func (p *project) paste(summary string) reply {
	line := regexp.MustCompile("To repeat it.*:\n\n```\n(.*)").FindStringSubmatch(summary)
	if line == nil {
		p.Fatalf("no command in\n%s", summary)
	}
	cmd := command("bash", "-c", line[1])
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "DAGGER_MODULE="+module, "DAGGER_PROGRESS=plain")
	return finish(p.T, cmd)
}

// onTerminal is a call of the module on a terminal, with all that it shows there.
func (p *project) onTerminal(args ...string) (*exec.Cmd, *screen) {
	call := p.command(args...)
	call.Args[1] = "--progress=tty"
	shown := &screen{}
	cmd := command("script", "--quiet", "--return", "--command", "stty rows 40 cols 160; "+words.Shell(call.Args...), os.DevNull)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, append(os.Environ(), "TERM=xterm"), shown, shown
	return cmd, shown
}

// inShell calls the module on a terminal, types a line at the prompt, and gives all that was shown.
func (p *project) inShell(line string, args ...string) string {
	cmd, shown := p.onTerminal(args...)
	keys, err := cmd.StdinPipe()
	expect.NoError(p.T, err)
	expect.NoError(p.T, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	prompt := regexp.MustCompile(`bash-[\d.]+# `)
	eventually(p.T, 10*time.Minute, "a prompt", func() bool { return prompt.MatchString(shown.String()) || len(ended) > 0 })
	_, _ = io.WriteString(keys, line+"; exit\r")
	if err := <-ended; err != nil {
		text := shown.String()
		p.Fatalf("%v\n%s", err, text[max(0, len(text)-5000):])
	}
	return shown.String()
}

func TestARedNightLeadsToItsCauseAndARerunPromotes(t *testing.T) {
	shareLab(t)
	var broken sync.Mutex
	gate := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if !broken.TryLock() {
			_, _ = io.WriteString(w, "down")
			return
		}
		broken.Unlock()
	})
	site, lane := newBucket(t), unique()
	p := newProject(t, "", "pyproject.toml", pure, "flat/__init__.py", "",
		"tests/test_it.py", "from urllib.request import urlopen\ndef test_service():\n    assert urlopen('"+gate+"').read() == b'', 'the service is down'\n",
		"ci/night.toml", strings.Replace(py311, "py311", lane, 1)+site.target()+`
[suites.flaky]
retries = 1
run = ["[ -e tried ] || { touch tried; exit 3; }"]
[suites.unit]
requires = ["pytest"]
run = [{ run = "pytest -q tests", env = { OWN = "its own" } }]
`).logIn(password)
	p.config = p.dir + "/ci/night.toml"
	p.git("remote", "add", "origin", "git@git.example.com:team/flat.git")
	good := p.run(record.Passed, "run", "--publish")
	expect.Contains(t, good.read("summary.md"), "passed, promoted, with 1 flaky job", "rank0.try1.log")
	expect.Contains(t, good.read("junit/"+lane+".local.flaky.xml"), "<flakyFailure")
	expect.Contains(t, get(t, site.url+"/nightly/index.html"), `class="flaky"`)

	broken.Lock()
	p.date = "2026-12-26"
	p.commit("README", "Harmless")
	red := p.run(record.Failed, "run", "--publish")
	summary := red.read("summary.md")
	expect.Contains(t, summary, "**New.** It last passed on 2026-12-25.", "test_service: AssertionError: the service is down",
		"1 commit, "+good.Commit[:7], "https://git.example.com/team/flat/compare/"+good.Commit[:12], "--config=ci/night.toml")
	again := p.paste(summary)
	expect.Equal(t, "the pasted command's exit code", again.code, 1)
	expect.Contains(t, again.String(), "the service is down")
	expect.Lacks(t, again.String(), "/local/flaky")

	expect.Contains(t, p.inShell(`echo "[$OWN $NIGHTWHEEL_DATE $(ls tests) $(pip freeze | grep -c 'flat\|pytest')]"`, "shell", "--from="+red.dir),
		lane+"/local/unit", "[its own 2026-12-26 test_it.py 2]")

	broken.Unlock()
	p.date = "2026-12-27"
	expect.Contains(t, p.fails("--suites=unit", "rerun", "--from="+red.dir, "check"), "all that is left")
	p.git("checkout", "--quiet", "--detach")
	rerun := p.run(record.Passed, "rerun", "--from="+red.dir, "--publish")
	unit := rerun.job(lane+"/local/unit", record.Passed)
	expect.Same(t, []any{rerun.Promoted, rerun.Version, rerun.Builds[0].Wheels, unit.Flaky}, []any{true, red.Version, red.Builds[0].Wheels, true})
	expect.Contains(t, rerun.read(unit.Tries[0].LastExit().Log), "1 failed")
	expect.Contains(t, rerun.log(unit, 0), "1 passed")
	expect.Lacks(t, rerun.progress, "build "+lane, "test "+lane+"/local/flaky")
	expect.Contains(t, get(t, site.url+"/nightly/latest/index.html"), red.Builds[0].Wheels[0].SHA256)
}

func TestTheLogOfARedNightIsShortAndEndsInItsSummary(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+suite, "tests/test_red.py", "def test_red():\n    assert 1 == 2\n")
	log := finish(t, p.dagger("--progress=logs", "-m", module, "call", "--config="+p.config, "nightly")).stderr
	expect.Equal(t, "it has under 400 lines:\n"+log, strings.Count(log, "\n") < 400, true)
	before, summary, _ := strings.Cut(log, "Error: ## sample-ext")
	expect.Contains(t, before, "build py311: started", "build py311: passed after", "py311/local/unit: pytest -q tests", "assert 1 == 2", "test py311/local/unit: failed after")
	expect.Contains(t, summary, "To repeat it")
	expect.Lacks(t, log, "/dev/tty")
}
