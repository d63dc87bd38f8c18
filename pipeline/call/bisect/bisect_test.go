package bisect

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/git"
)

var unit = Aim{JobID: plan.JobID{Lane: "py", Platform: "box", Suite: "unit"}}

// project is a real repository, whose probes go by the subjects of the commits that lead to the one that is tried.
type project struct {
	Search
	t      *testing.T
	git    git.Repo
	today  map[string]string
	probes []Probe
	// fails says whether a command of the job does, given those before them that ran.
	fails func(command string, history string, packages map[string]string, before []string) bool
}

func newProject(t *testing.T, subjects ...string) *project {
	p := &project{t: t, git: git.Repo{Dir: t.TempDir(), Env: git.Config(map[string]string{"user.name": "test", "user.email": "test@example.com"})}, today: map[string]string{"numpy": "2"}}
	p.fails = func(command, history string, _ map[string]string, _ []string) bool {
		return command == "b" && strings.Contains(history, "break")
	}
	p.do("init", "--initial-branch=main")
	p.commit(append([]string{"start"}, subjects...)...)
	p.Search = Search{Good: p.hash("start"), Bad: "HEAD", Suspects: []Aim{unit}, Run: p.run}
	return p
}

func (p *project) do(args ...string) string {
	out, err := p.git.Run(p.t.Context(), args...)
	expect.NoError(p.t, err)
	return out
}

func (p *project) commit(subjects ...string) {
	for _, subject := range subjects {
		p.do("commit", "--allow-empty", "--message="+subject)
	}
}

func (p *project) hash(subject string) string { return p.do("rev-parse", ":/^"+subject) }

func (p *project) run(_ context.Context, probe Probe) *record.Run {
	p.probes = append(p.probes, probe)
	history, packages := p.do("log", "--format=%s", probe.Commit), p.today
	if lock, locked := probe.Lock.Find("py"); locked {
		packages = lock.Environments[0].Packages
	}
	outcome := func(fails bool) record.Outcome {
		return record.Outcome{Status: map[bool]record.Status{true: record.Failed, false: record.Passed}[fails]}
	}
	run := &record.Run{Builds: []record.Build{{Lane: "py", Outcome: outcome(strings.HasPrefix(history, "typo")), Cause: "a.c:1:1: error: typo"}}}
	job := record.Job{JobID: unit.JobID, Outcome: outcome(false), Environments: []inventory.Environment{{Name: "box/unit", Packages: packages}}}
	var before []string
	for _, name := range []string{"a", "b"} {
		if probe.Command == "" || probe.Command == "gone" || probe.Command == name {
			job.Outcome = outcome(p.fails(name, history, packages, before))
			job.Commands, before = append(job.Commands, record.Command{Name: name, Outcome: job.Outcome}), append(before, name)
		}
	}
	run.Jobs = []record.Job{job}
	return run
}

func (p *project) find() (string, error) {
	walk, err := source.NewWalk(p.t.Context(), source.Remote{URL: p.git.Dir}, filepath.Join(p.t.TempDir(), "walk"))
	expect.NoError(p.t, err)
	p.Commits = walk
	return p.Find(p.t.Context())
}

func (p *project) finds(parts ...string) {
	p.t.Helper()
	answer, err := p.find()
	expect.NoError(p.t, err)
	expect.Contains(p.t, answer, parts...)
}

func (p *project) refuses(parts ...string) {
	p.t.Helper()
	_, err := p.find()
	expect.Error(p.t, err, parts...)
}

func (p *project) passedAt(subject string, packages map[string]string) {
	p.History = append(p.History, inventory.Lane{
		Name: "py", Occasion: inventory.Occasion{Date: "2026-12-20", Commit: p.hash(subject)}, Steps: map[string]inventory.Step{"box/unit": {}},
		Environments: []inventory.Environment{{Name: "box/unit", Packages: packages}},
	})
}

func TestTheCommitIsFoundOnAMergedBranchPastThoseThatDoNotBuild(t *testing.T) {
	p := newProject(t, "one", "typo 1", "typo 2", "typo 3", "two")
	p.do("switch", "--create", "side", p.hash("one"))
	p.commit("three", "break it", "four")
	p.do("switch", "main")
	p.do("merge", "--no-ff", "--message=merge", "side")
	p.commit("five")
	p.finds(p.hash("break")+" is the first bad commit", "Subject: break it", "Author: test <test@example.com>", "py/box/unit: b")
	for _, probe := range p.probes[1:] {
		expect.Equal(t, "the command of a later probe", probe.Command, "b")
	}
}

func TestACulpritAmongCommitsThatDoNotBuildIsNotGuessed(t *testing.T) {
	p := newProject(t, "one", "typo break", "two", "three")
	p.finds("is one of these", p.hash("typo")[:12], p.hash("two")[:12], "it does not build: a.c:1:1: error: typo")
}

func TestABuildThatFailsIsBisectedToo(t *testing.T) {
	p := newProject(t, "one", "typo 1", "typo 2")
	p.finds(p.hash("typo 1")+" is the first bad commit", "the build of py")
}

func TestACommandThatNeedsTheOneBeforeItIsNotRunAlone(t *testing.T) {
	for _, alone := range []bool{true, false} {
		p := newProject(t, "one", "break", "two")
		p.fails = func(command, history string, _ map[string]string, before []string) bool {
			return command == "b" && (len(before) == 0 && alone || len(before) > 0 && strings.Contains(history, "break"))
		}
		p.finds(p.hash("break") + " is the first bad commit")
	}
}

func TestABadEndThatCouldNotRunIsNotSaidToPass(t *testing.T) {
	p := newProject(t, "one")
	p.Run = func(context.Context, Probe) *record.Run { return &record.Run{Errors: []string{"no space left"}} }
	p.refuses("the bad commit", "cannot be judged", "no space left")
}

func TestTheEndsAreChecked(t *testing.T) {
	p := newProject(t, "one", "typo", "break", "two")
	for ends, want := range map[[2]string]string{
		{"HEAD~4", "HEAD~3"}: "nothing fails at", {"HEAD", "HEAD~1"}: "swap --good and --bad", {"HEAD~2", "HEAD"}: "cannot be judged",
		{"HEAD~1", "HEAD"}: "No night's packages are known", {"", "HEAD"}: "give --good", {"mian", "HEAD"}: "--good:", {"HEAD~9", "HEAD"}: "no commit HEAD~9",
	} {
		p.Good, p.Bad = ends[0], ends[1]
		p.refuses(want)
	}
}

func TestTheLastGoodNightIsTheDefaultAndLendsItsWheels(t *testing.T) {
	p := newProject(t, "one", "two", "break", "three")
	p.Good = ""
	p.passedAt("one", p.today)
	p.finds(p.hash("break") + " is the first bad commit")
	for _, probe := range p.probes {
		expect.Equal(t, "from the site", probe.Night != nil, probe.Commit == p.hash("one"))
	}
}

func TestAGoodCommitThatFailsTodayLeadsToThePackage(t *testing.T) {
	p := newProject(t, "one", "two")
	then := map[string]string{"old": "1"}
	for i := range 20 {
		then[fmt.Sprint("p", i)], p.today[fmt.Sprint("p", i)] = "1", "2"
	}
	p.passedAt("start", maps.Clone(then))
	p.fails = func(command, _ string, packages map[string]string, _ []string) bool {
		return command == "b" && packages["p13"] == "2"
	}
	p.finds("not at fault", "The cause is not a commit: p13 1 → 2")
	expect.Equal(t, "few probes", len(p.probes) <= 10, true)

	p.fails = func(command, _ string, _ map[string]string, _ []string) bool { return command == "b" }
	p.refuses("Nor does it pass with the packages of 2026-12-20")
}

func TestTheEndsMayBeAnyTwoRefs(t *testing.T) {
	p := newProject(t, "one", "break", "two")
	p.do("tag", "v1", "HEAD~3")
	p.Good, p.Bad = "v1", "main~1"
	p.finds(p.hash("break") + " is the first bad commit")
}

func TestAnOutageIsLaidAtNoCommitsOrPackagesDoor(t *testing.T) {
	for _, lasting := range []bool{false, true} {
		for outage := range 4 {
			p := newProject(t, "one", "break", "two")
			p.Good = ""
			p.passedAt("start", map[string]string{"numpy": "1"})
			p.Run = func(ctx context.Context, probe Probe) *record.Run {
				run := p.run(ctx, probe)
				if n := len(p.probes) - 1; lasting && n >= outage {
					run.Jobs[0] = record.Job{JobID: unit.JobID, Outcome: record.Outcome{Status: record.Error}}
				} else if n == outage {
					run.Builds[0].Status = record.Error
				}
				return run
			}
			answer, _ := p.find()
			expect.Lacks(t, answer, "The cause is")
			expect.Equal(t, answer, strings.Contains(answer, p.hash("break")+" is the first bad commit"), !lasting)
		}
	}
}

func TestANightsFailureThatIsGoneBlamesNothing(t *testing.T) {
	p := newProject(t, "one", "two")
	p.fails = func(command, _ string, _ map[string]string, before []string) bool {
		return command == "b" && len(before) == 0
	}
	p.From = &record.Run{Jobs: []record.Job{{JobID: unit.JobID, Commands: []record.Command{{Name: "b", Outcome: record.Outcome{Status: record.Failed}}}}}}
	p.refuses("nothing fails")
}

func TestACommandThatTheJobNoLongerHasIsNotBlamed(t *testing.T) {
	p := newProject(t, "one", "break", "two")
	gone := record.Command{Name: "gone", Outcome: record.Outcome{Status: record.Failed}}
	p.From = &record.Run{Jobs: []record.Job{{JobID: unit.JobID, Commands: []record.Command{gone}}}}
	p.finds(p.hash("break")+" is the first bad commit", "py/box/unit: b")
}

func TestTheLatestRequiredFailureIsTheFirstSuspect(t *testing.T) {
	call := plantest.Nightly("lanes.py.python = '3.12'\nsuites = { soak = { required = false }, old = {}, fresh = {}, fine = {} }")
	night := func(date string, broken ...string) inventory.Lane {
		steps := map[string]inventory.Step{}
		for _, suite := range []string{"soak", "old", "fresh", "fine"} {
			steps["local/"+suite] = inventory.Step{Broke: slices.Contains(broken, suite)}
		}
		return inventory.Lane{Name: "py", Steps: steps, Occasion: inventory.Occasion{Date: date}}
	}
	suspects := Suspects(call.Plan(t), inventory.Lanes{night("2026-12-24", "soak", "old", "fresh"), night("2026-12-23", "old")})
	expect.Equal(t, "suspects", fmt.Sprint(suspects), "[py/local/fresh py/local/old py/local/soak]")
}

func TestNarrowingAlwaysKeepsTheCulpritAndTriesNothingTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		last := rapid.IntRange(1, 200).Draw(t, "last")
		culprit := rapid.IntRange(1, last).Draw(t, "culprit")
		broken, cheap := rapid.SliceOf(rapid.IntRange(1, last)).Draw(t, "broken"), rapid.SliceOf(rapid.IntRange(1, last)).Draw(t, "cheap")
		var tried []int
		suspects, err := course[int]{between: inLine, cheap: func(i int) bool { return slices.Contains(cheap, i) }, try: func(i int) (verdict, error) {
			expect.Equal(t, "tried before", slices.Contains(tried, i), false)
			if tried = append(tried, i); slices.Contains(broken, i) {
				return skipped, nil
			}
			return map[bool]verdict{true: bad, false: good}[i >= culprit], nil
		}}.narrow([]int{0}, last)
		expect.NoError(t, err)
		expect.Equal(t, "the culprit is among the suspects", slices.Contains(suspects, culprit), true)
		judged := slices.DeleteFunc(suspects, func(i int) bool { return i != last && slices.Contains(broken, i) })
		expect.Equal(t, "suspects that could be judged", len(judged), 1)
		if len(broken)+len(cheap) == 0 {
			expect.Equal(t, "a halving at each try", len(tried) <= 8, true)
		}
	})
}
