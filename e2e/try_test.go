package e2e

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestTryTakesTheWorkingTreeAndCompilesOnlyWhenItMust(t *testing.T) {
	shareLab(t)
	p := newProject(t, py311+py313+"[suites.lint]\n"+suite, "pyproject.toml", pure, "flat/__init__.py", "value = '"+unique()+"'\n",
		"tests/test_old.py", "def test_old(): pass\n", "tests/test_gone.py", "def test_gone(): assert False\n")
	try := func(want int, args ...string) string {
		t.Helper()
		r := finish(t, p.command(append([]string{"try"}, args...)...))
		if r.code != want {
			t.Fatalf("try %q: exit code %d, want %d\n%s", args, r.code, want, r)
		}
		return r.stdout + r.stderr
	}
	expect.Lacks(t, try(7, "--run=pytest --version; exit 7"), "py313", "install py311")

	expect.NoError(t, os.Remove(p.dir+"/tests/test_gone.py"))
	p.write("tests/test_old.py", "def test_old(): print('edited', 'test')\n", "tests/test_new.py", "def test_new(): assert 1 == 2\n")
	expect.Contains(t, try(1), "reused", "test_new", "1 failed, 1 passed")
	expect.Contains(t, try(0, "--run=pytest -s tests -k old"), "reused", "edited test")

	p.write("flat/added.py", "value = 'from the ' + 'working tree'\n")
	said := try(0, "--run=python -c 'import flat.added as a; print(a.value)'")
	expect.Contains(t, said, "from the working tree")
	expect.Lacks(t, said, "reused")
}

func TestAnInterruptedNightIsKeptAndCarriedOn(t *testing.T) {
	shareLab(t)
	var first, second atomic.Int64
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/first" {
			first.Add(1)
		} else if second.Add(1) == 1 {
			<-r.Context().Done()
		}
	})
	visit := func(name string) string {
		return "[suites." + name + "]\nsecrets = ['TOKEN']\nrun = ['''echo $TOKEN; sleep 3; " +
			`python -c "import urllib.request as u; u.urlopen('` + server + "/" + name + `')"''']` + "\n"
	}
	const token = "a-token-for-the-last-run"
	p := newProject(t, py311+visit("first")+visit("second"), "pyproject.toml", pure, "flat/__init__.py", "# "+unique())
	secrets := "--secrets=file://" + tempFile(t, "TOKEN", token)
	expect.Contains(t, p.fails(secrets, "rerun", "check"), "keeps no run", "--from")

	call := p.begin(func() bool { return second.Load() > 0 }, secrets, "nightly")
	expect.NoError(t, call.Process.Signal(syscall.SIGINT))
	_ = call.Wait()
	left := p.run(record.Error, "last")
	expect.Contains(t, strings.Join(left.Errors, ""), "interrupted")
	expect.Contains(t, left.log(left.job("py311/local/first", record.Passed), 0), "***")
	left.job("py311/local/second", record.Skipped)
	expect.Equal(t, "it has the wheel", left.has("dist/*.whl"), true)
	left.keepsSecret(token)

	expect.Contains(t, p.succeeds(secrets, "rerun", "check").stdout, "passed, promoted", "last artifacts export --path out")
	expect.Same(t, []int64{first.Load(), second.Load()}, []int64{1, 2})
	whole := p.run(record.Passed, "last")
	expect.Contains(t, whole.progress, "The last run is that of "+whole.Version)
	expect.Same(t, whole.RerunOf, []string{left.ID})
	expect.Same(t, whole.Builds[0].Wheels, left.Builds[0].Wheels)
	expect.Contains(t, whole.log(whole.job("py311/local/first", record.Passed), 0), "***")
}
