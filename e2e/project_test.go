// Package e2e drives the module on a real engine, as a user would. Its tests
// run under lab/run, and skip anywhere else.
package e2e

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

const today = "2026-12-25"

// The lanes that the lab can build.
const (
	py311 = "[lanes.py311]\nimage = \"debian:12\"\npython = \"3.11\"\n"
	py313 = "[lanes.py313]\nimage = \"debian:13\"\npython = \"3.13\"\n"
)

// suite runs the sample's tests.
const suite = "[suites.unit]\nrequires = [\"pytest\"]\nrun = [\"pytest -q tests\"]\n"

var (
	lab       = os.Getenv("NIGHTWHEEL_LAB")
	module, _ = filepath.Abs("..")
)

// needLab starts a test that has the lab's nodes, or its engine, to itself.
func needLab(t *testing.T) {
	t.Helper()
	if lab == "" {
		t.Skip("needs a Dagger engine: run make test, or lab/run go test ./e2e")
	}
}

// shareLab starts a test that may run beside others.
func shareLab(t *testing.T) {
	t.Helper()
	needLab(t)
	t.Parallel()
}

// project is a git checkout, and the way in which the test calls the module on it.
type project struct {
	*testing.T
	dir     string
	date    string
	config  string
	secrets []string
}

// sample is testdata/sample, tagged v1.1.1. The config lies outside it and commits
// have a fixed time, so that tests which add no file share one compile.
func sample(t *testing.T, config string, files ...string) *project {
	p := &project{T: t, dir: t.TempDir(), date: today}
	expect.NoError(t, os.CopyFS(p.dir, os.DirFS(module+"/testdata/sample")))
	return p.start(config, files...)
}

// newProject is a repository of just these files, given as paths and contents in turn.
func newProject(t *testing.T, config string, files ...string) *project {
	return (&project{T: t, dir: t.TempDir(), date: today}).start(config, files...)
}

func (p *project) start(config string, files ...string) *project {
	p.configure(config)
	p.git("init", "--quiet", "--initial-branch=main")
	p.commit(files...)
	p.git("tag", "v1.1.1")
	return p
}

func (p *project) configure(config string) {
	if config != "" {
		p.config = tempFile(p.T, "nightwheel.toml", config)
	}
}

func (p *project) write(files ...string) {
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(p.dir, pair[0])
		expect.NoError(p.T, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(p.T, os.WriteFile(path, []byte(pair[1]), 0o755))
	}
}

func (p *project) commit(files ...string) {
	p.write(files...)
	p.git("add", "--all")
	p.git("commit", "--quiet", "--allow-empty", "--message=Change the project")
}

func (p *project) git(args ...string) string {
	p.Helper()
	return output(p.T, slices.Concat([]string{
		"env", "GIT_AUTHOR_DATE=2026-12-01T12:00:00Z", "GIT_COMMITTER_DATE=2026-12-01T12:00:00Z",
		"git", "-C", p.dir, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always",
	}, args)...)
}

func (p *project) nextDay() {
	day, err := time.Parse(time.DateOnly, p.date)
	expect.NoError(p.T, err)
	p.date = day.AddDate(0, 0, 1).Format(time.DateOnly)
}

func (p *project) head() string { return p.git("rev-parse", "HEAD") }

func (p *project) version() string {
	return "1.1.2.dev" + strings.ReplaceAll(p.date, "-", "") + "+g" + p.head()[:7]
}

func (p *project) secret(name, value string) {
	p.secrets = append(p.secrets, "with-secret", "--name", name, "--value", "file://"+tempFile(p.T, "secret", value))
}

// command is "dagger call". Arguments before the first plain word are options of the constructor, written as --name=value.
func (p *project) command(args ...string) *exec.Cmd {
	function := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "--") })
	options := []string{"-m", module, "call", "--date=" + p.date}
	if p.config != "" {
		options = append(options, "--config="+p.config)
	}
	return p.dagger(slices.Concat(options, args[:function], p.secrets, args[function:])...)
}

func (p *project) dagger(args ...string) *exec.Cmd {
	cmd := exec.Command("dagger", append([]string{"--progress=plain"}, args...)...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "NO_COLOR=1")
	return cmd
}

type reply struct {
	code           int
	stdout, stderr string
}

func (r reply) String() string { return r.stdout + r.stderr[max(0, len(r.stderr)-5000):] }

// lostArgument is Dagger's own failure, before the module starts, on an engine that is sweeping its cache.
var lostArgument = regexp.MustCompile(`(?m)^Error: failed to get value for argument "[a-z-]+": [a-z0-9]{25}: not found`)

// finish runs a command to its end. Like a user of the manual, it calls again if Dagger has lost an argument.
func finish(t *testing.T, cmd *exec.Cmd) reply {
	t.Helper()
	r := finishOnce(t, cmd)
	if lostArgument.MatchString(r.stderr) {
		return finishOnce(t, &exec.Cmd{Path: cmd.Path, Args: cmd.Args, Dir: cmd.Dir, Env: cmd.Env})
	}
	return r
}

func finishOnce(t *testing.T, cmd *exec.Cmd) reply {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		expect.NoError(t, err)
	}
	return reply{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// succeeds calls the module, and wants exit code 0.
func (p *project) succeeds(args ...string) reply {
	p.Helper()
	r := finish(p.T, p.command(args...))
	if r.code != 0 {
		p.Fatalf("%v: exit code %d\n%s", args, r.code, r)
	}
	return r
}

// fails calls the module, wants exit code 1, and returns all that it said.
func (p *project) fails(args ...string) string {
	p.Helper()
	r := finish(p.T, p.command(args...))
	if r.code != 1 {
		p.Fatalf("%v: exit code %d, want 1\n%s", args, r.code, r)
	}
	return r.stdout + r.stderr
}

// run is the exported artifacts of a Run.
type run struct {
	*record.Run
	t        *testing.T
	dir      string
	progress string
}

// run calls a function that gives a Run, and wants that status.
func (p *project) run(want record.Status, args ...string) *run {
	p.Helper()
	dir := p.TempDir()
	r := p.succeeds(append(args, "artifacts", "export", "--path", dir)...)
	got := readRun(p.T, dir)
	got.progress = r.stderr
	if got.Status != want {
		p.Fatalf("status %s, want %s\n%s", got.Status, want, got.read("summary.md"))
	}
	return got
}

func readRun(t *testing.T, dir string) *run {
	t.Helper()
	record, err := record.Read([]byte(readFile(t, dir+"/run.json")))
	expect.NoError(t, err)
	return &run{Run: record, t: t, dir: dir}
}

func (r *run) read(name string) string {
	r.t.Helper()
	return readFile(r.t, filepath.Join(r.dir, name))
}

func (r *run) has(glob string) bool {
	matches, _ := filepath.Glob(filepath.Join(r.dir, glob))
	return len(matches) > 0
}

// job finds a job as LANE/PLATFORM/SUITE, and wants that status and those words in its reason.
func (r *run) job(id string, want record.Status, reason ...string) record.Job {
	r.t.Helper()
	jobs := r.AllJobs()
	i := slices.IndexFunc(jobs, func(j record.Job) bool { return j.String() == id })
	if i < 0 || jobs[i].Status != want {
		r.t.Fatalf("want job %s %s\n%s", id, want, r.read("summary.md"))
	}
	expect.Contains(r.t, jobs[i].Reason, reason...)
	return jobs[i]
}

// steps are a job's commands, less its set-up.
func steps(j record.Job) []record.Command {
	return slices.DeleteFunc(slices.Clone(j.Commands), func(c record.Command) bool { return c.Setup })
}

// log is what the steps of a job printed on a rank.
func (r *run) log(j record.Job, rank int) (text string) {
	for _, step := range steps(j) {
		if len(step.Ranks) > 0 {
			text += r.read(step.Ranks[rank].Log)
		}
	}
	return text
}

// keepsSecret wants the text in no artifact and nowhere in the progress display.
func (r *run) keepsSecret(secret string) {
	r.t.Helper()
	expect.Lacks(r.t, r.progress, secret)
	expect.NoError(r.t, filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(path+readFile(r.t, path), secret) {
			r.t.Errorf("the secret is in %s", path)
		}
		return err
	}))
}
