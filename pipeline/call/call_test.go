package call_test

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"nightwheel/pipeline/call"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

// repository is a project with one commit, tagged v1.1, and the call that is made on it.
type repository struct {
	t *testing.T
	call.Inputs
}

func newRepository(t *testing.T) *repository {
	r := &repository{t, call.Inputs{Folder: call.NewFolder(t.TempDir()), Started: time.Date(2026, 12, 25, 23, 0, 0, 0, time.UTC)}}
	expect.NoError(t, os.CopyFS(r.Folder.Source(), fstest.MapFS{
		"pyproject.toml":  {Data: []byte("project = { name = 'kern', dynamic = ['version'] }")},
		"nightwheel.toml": {Data: []byte("build.python = '3.12'\ntest = { tier = 'all', tiers = { all = ['a'], quick = ['b'] } }")},
	}))
	r.git("init", "--initial-branch=main")
	r.git("add", ".")
	r.git("commit", "--message=First")
	r.git("tag", "v1.1")
	return r
}

func (r *repository) git(args ...string) string {
	command := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	command.Dir = r.Folder.Source()
	out, err := command.Output()
	expect.NoError(r.t, err)
	return strings.TrimSpace(string(out))
}

func (r *repository) open() (*call.Call, error) { return call.Open(r.t.Context(), r.Inputs) }

func TestOnlyACallThatWritesRefusesADateOverADayAhead(t *testing.T) {
	r := newRepository(t)
	for _, c := range []struct {
		date                   string
		publish, site, refused bool
	}{
		{"2026-12-26", true, true, false}, {"2020-01-01", true, true, false}, {"2072-12-25", false, false, false},
		{"2026-12-27", true, false, true}, {"2026-12-27", false, true, true},
	} {
		r.Flags.Date, r.Publish, r.HasSite = c.date, c.publish, c.site
		if _, err := r.open(); c.refused {
			expect.Error(t, err, "more than a day ahead of today, 2026-12-25")
		} else {
			expect.NoError(t, err)
		}
	}
}

func TestARerunTakesTheFactsOfItsNight(t *testing.T) {
	r := newRepository(t)
	r.Resumes, r.Stored.Run = true, record.Run{
		Project: "Kern", Commit: r.git("rev-parse", "HEAD"), Branch: "develop", Date: "2026-12-01", Version: "1.2.dev20261201", Tier: "quick",
	}
	r.git("checkout", "--detach")
	c, err := r.open()
	expect.NoError(t, err)
	f := c.Plan.Facts
	expect.List(t, []string{f.Branch, f.Date, f.Version, c.Plan.Tier}, "develop", "2026-12-01", "1.2.dev20261201", "quick")
}

func TestStoredWheelsMustBeOfThisProjectCommitAndKind(t *testing.T) {
	for want, spoil := range map[string]func(*repository){
		"are of the project other":  func(r *repository) { r.Stored.Project = "other" },
		"check out the wheels' com": func(r *repository) { r.git("commit", "--allow-empty", "--message=Second") },
		"with --release too":        func(r *repository) { r.Flags.Release = true },
		"the tag v1.1 has moved": func(r *repository) {
			r.git("commit", "--allow-empty", "--message=Second")
			r.Stored.Tag, r.Stored.Commit = "v1.1", r.git("rev-parse", "HEAD")
		},
	} {
		r := newRepository(t)
		r.Stored.Run = record.Run{Project: "kern", Commit: r.git("rev-parse", "HEAD"), Date: "2026-12-01", Version: "1.1"}
		spoil(r)
		_, err := r.open()
		expect.Error(t, err, want)
	}
}

func TestAListIsNeverGivenLaterCodeAsItsPreviousCommit(t *testing.T) {
	r := newRepository(t)
	var lanes inventory.Lanes
	for range 3 {
		r.git("commit", "--allow-empty", "--message=More")
		promoted := inventory.Occasion{Date: "2026-12-25", Commit: r.git("rev-parse", "HEAD"), Promoted: true}
		lanes = slices.Insert(lanes, 0, inventory.Lane{Name: "py312", Occasion: promoted})
	}
	r.git("checkout", "--detach", lanes[1].Commit)
	c, err := r.open()
	expect.NoError(t, err)
	site := history.Source{Nights: history.Nights{{Lanes: slices.Delete(lanes, 1, 2)}}, Err: errors.New("it is read already")}
	earlier := history.Read(t.Context(), c.Plan, []history.Source{site}, nil, 1)
	expect.Same(t, earlier.Previous(t.Context(), "py312", c.Inspector().Git), r.git("rev-parse", "HEAD~"))
}

func TestOnlyAHostedRunnerEndsCompilesToSaveItsCache(t *testing.T) {
	r := newRepository(t)
	r.HasCache = true
	for runner, want := range map[string]time.Time{"github-hosted": r.Started.Add(340 * time.Minute), "self-hosted": {}} {
		r.EnvFile = &config.File{Name: "env", Text: []byte("RUNNER_ENVIRONMENT=" + runner)}
		c, err := r.open()
		expect.NoError(t, err)
		expect.Equal(t, runner, c.CacheDeadline(), want)
	}
}
