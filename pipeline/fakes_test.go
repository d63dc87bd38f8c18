package pipeline_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"nightwheel/images"
	"nightwheel/pipeline"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/job/hook"
	"nightwheel/pipeline/job/suite"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

// world stands in for every stage. It notes each call by a name such as "build a", and answers as on says.
type world struct {
	gpuHosts    []runner.HostGPUs
	gpuSettings []string
	// unserved names a target that warns at its promotion.
	unserved string

	plantest.Call
	t      *testing.T
	on     map[string]func() error
	yanks  map[string][]site.Yank
	stored stored.Runs
	part   spread.Part
	room   images.Room
	// packages and cases are tonight's, and last is the nights that the sites hold.
	packages map[string]string
	cases    *record.Cases
	ranks    []record.Rank
	commands []record.Command
	// audits are what is found in each lane's wheel.
	audits map[string]record.Audit
	last   inventory.Lanes
	// book is where the site called pages remembers nights, points are what jobs measure, and heard is what listeners were told.
	book   *health.Book
	points []metric.Point
	heard  []history.News
	// remembered is what the engine holds at the start, and left what the run has put there.
	remembered, left history.Nights

	mu    sync.Mutex
	calls []string
	// reads name the sites whose nights were read.
	reads  []string
	events []hook.Event
	// fetched are the refs of swaps, and opened the lanes with which each target was last opened.
	fetched []string
	opened  map[string][]build.Lane
}

const twoLanes = `
lanes = { a = { python = "3.12", variant = "a" }, b = { python = "3.12", variant = "b" } }
suites = { unit = { run = ["pytest"] }, ring = { needs = ["unit"] }, bench = { required = false } }
`

// The targets are not in the order of their turns.
const publishing = twoLanes + `
publish.index = { type = "pypi", name = "{name}-{variant}" }
publish.mirror = { type = "s3", endpoint = "https://s3.example.com", bucket = "b", required = false }
publish.pages = { type = "git" }
hooks.record = { run = "true", after = ["build", "job", "run"] }
hooks.chat = { run = "true", after = ["build", "run"], required = false }
`

func newWorld(t *testing.T, config string) *world {
	return &world{
		Call: plantest.Nightly(config), t: t,
		on: map[string]func() error{}, yanks: map[string][]site.Yank{}, opened: map[string][]build.Lane{},
	}
}

func (w *world) failing(err error, calls ...string) *world {
	for _, call := range calls {
		w.on[call] = func() error { return err }
	}
	return w
}

func (w *world) pipeline(function work.Function) pipeline.Pipeline {
	p, err := w.plan(function, w.t.TempDir())
	expect.NoError(w.t, err)
	return p
}

func (w *world) plan(function work.Function, dir string) (pipeline.Pipeline, error) {
	folder := artifacts.Folder{Dir: dir}
	todo, err := function(work.Call{Plan: w.Plan(w.t), Stored: w.stored, Part: w.part, Artifacts: folder})
	return pipeline.Pipeline{
		Work: todo, ID: "run", Steps: &pipeline.Steps{Redactor: secret.NewRedactor()}, Artifacts: folder,
		Git: w, Builder: w, Tester: tester{w}, HookRunner: hooks{w}, Targets: w, Site: ownSite{fakeSite{fakeTarget{w, "own"}}},
		Memory: func([]build.Lane) pipeline.NightStore { return memory{w} },
	}, err
}

func (w *world) shell(rank int) error {
	p, err := w.plan(work.Shell(rank), w.t.TempDir())
	if err != nil {
		return err
	}
	return p.Run(w.t.Context()).ShellError()
}

func (w *world) run() record.Run { return w.pipeline(work.Nightly).Run(w.t.Context()).Record }

// save writes a night's artifacts, and gives their folder.
func (w *world) save(night pipeline.Result) string {
	folder := artifacts.Folder{Dir: w.t.TempDir(), Redactor: secret.NewRedactor()}
	_, err := folder.Finish(night.Record, night.Wheels, night.Sdists...)
	expect.NoError(w.t, err)
	return folder.Dir
}

func (w *world) call(words ...string) error {
	name := strings.Join(words, " ")
	w.mu.Lock()
	w.calls = append(w.calls, name)
	w.mu.Unlock()
	if answer := w.on[name]; answer != nil {
		return answer()
	}
	return nil
}

// called lists the calls that start so, in their order.
func (w *world) called(prefix string) []string {
	return slices.DeleteFunc(slices.Clone(w.calls), func(call string) bool { return !strings.HasPrefix(call, prefix) })
}

func (w *world) Fetch(_ context.Context, s plan.Swap) (build.Swap, error) {
	w.fetched = append(w.fetched, s.Ref)
	return build.Swap{Swap: s, Commit: "fetched"}, w.call("fetch", s.Name)
}

func (w *world) Prepare(_ context.Context, r build.Request) (build.Lane, error) {
	return build.Lane{Request: r}, w.call("image", r.Name)
}

func (w *world) Pack(_ context.Context, lane build.Lane) (build.Lane, error) {
	lane.Sdists = []wheel.Dist{sitetest.Sdist(w.t, cmp.Or(lane.Project.Name, "kern"), w.Facts.Version)}
	return lane, w.call("pack", lane.Name)
}

func (w *world) Build(_ context.Context, lane build.Lane) (build.Result, error) {
	if err := w.call("build", lane.Name); err != nil {
		return build.Result{Lane: lane}, err
	}
	if !lane.Wheel {
		return build.Result{Lane: lane, Image: "sha256:" + lane.Name}, nil
	}
	built := sitetest.Wheel(w.t, cmp.Or(lane.Project.Name, "kern"), lane.Version, lane.Name)
	a := w.audits[lane.Name]
	a.Name, a.File, a.SHA256, a.Size, a.Companion = built.Name, built.File, built.SHA256, built.Size, lane.IsCompanion
	return build.Result{Lane: lane, Wheels: []*wheel.Wheel{built}, Audits: []record.Audit{a}}, nil
}

func (w *world) Measure(context.Context, build.Lane) (images.Room, error) { return w.room, nil }

func (w *world) Verify(_ context.Context, lane build.Lane) (string, error) {
	return "the same", w.call("verify", lane.Name)
}

func (w *world) CheckFiles(s config.Suite) error { return w.call("check files", s.Name) }

func (w *world) CheckPlatform(_ context.Context, jobs []plan.Job, _ []build.Lane) []runner.Finding {
	if err := w.call("check platform", jobs[0].ID.Platform); err != nil {
		return []runner.Finding{runner.Problem.Says("%v", err)}
	}
	findings := []runner.Finding{runner.OK.Says("fine")}
	for _, host := range w.gpuHosts {
		findings = append(findings, runner.Finding{Level: runner.OK, GPUs: &host})
	}
	return findings
}

func (w *world) GPUSettings(_ context.Context, _ plan.Job, built build.Result) ([]string, error) {
	return w.gpuSettings, w.call("look into", built.Name)
}

func (w *world) Install(_ context.Context, built build.Result, _ string, _ []config.Suite) (record.Job, error) {
	e := inventory.Environment{Name: "install", Packages: w.packages}
	return record.Job{Tested: built.Record(record.Outcome{}).Products(), Environments: []inventory.Environment{e}}, w.call("install", built.Name)
}

func (w *world) Test(_ context.Context, j plan.Job, built build.Result) (record.Job, error) {
	ran := record.Job{Tested: built.Record(record.Outcome{}).Products(), Cases: w.cases, Ranks: w.ranks, Commands: w.commands}
	if len(j.Suite.Metrics) > 0 {
		ran.Metrics = j.Judge(built.Baselines).Measure(w.points, func() []metric.Point { return w.points })
	}
	if reason := record.Regression(ran.Metrics); reason != "" {
		return ran, job.Failed("%s", reason)
	}
	return ran, w.call("test", j.ID.String())
}

func (*world) Warm(context.Context, plan.Job, build.Result) {}

type memory struct{ *world }

func (m memory) Nights(context.Context, int) (history.Nights, error) { return m.remembered, nil }

func (m memory) Add(_ context.Context, night history.Night, earlier history.Nights) (err error) {
	m.left = history.Merge(history.Nights{night}, earlier).Retained()
	for _, lane := range night.Lanes {
		err = errors.Join(err, m.call("remember", lane.Name+words.When(!lane.Promoted, " as unpromoted")))
	}
	return err
}

// nightsOf makes a night of each lane.
func nightsOf(lanes inventory.Lanes) (nights history.Nights) {
	for i, lane := range lanes {
		nights = append(nights, history.Night{ID: fmt.Sprint(i), Date: lane.Date, Promoted: lane.Promoted, Lanes: inventory.Lanes{lane}})
	}
	return nights
}

func (*world) Lacks(context.Context, string) bool { return false }

func (*world) SaveAnswers(context.Context, build.Lane) []string { return nil }

func (*world) Audit(_ context.Context, r build.Result) (build.Result, error) { return r, nil }

func (*world) Stash(context.Context, build.Lane) []string { return nil }

func (w *world) Foresee(_ context.Context, lane build.Lane, _ inventory.Lane, _ []plan.Job) ([]inventory.Environment, error) {
	return []inventory.Environment{{Name: "install", Packages: w.packages}}, w.call("foresee", lane.Name)
}

func (w *world) Since(_ context.Context, commit string) ([]string, string) {
	return []string{"1a2b3c4 Break it"}, "from " + commit
}

func (w *world) Shell(_ context.Context, r build.Request) (container.Container, error) {
	return nil, w.call("shell", r.Name)
}

// tester has the one method whose name a builder has too.
type tester struct{ *world }

func (t tester) Shell(_ context.Context, j plan.Job, _ build.Result, seat suite.Seat) error {
	return t.call(words.Join(" ", "terminal", j.ID.String(), seat.As.Name))
}

type hooks struct{ *world }

func (h hooks) Call(_ context.Context, planned config.Hook, e hook.Event) (record.Hook, error) {
	h.mu.Lock()
	h.events = append(h.events, e)
	h.mu.Unlock()
	return record.Hook{}, h.call("hook", planned.Name, e.After())
}

func (w *world) Open(t plan.Target, lanes []build.Lane) (target.Target, error) {
	w.mu.Lock()
	w.opened[t.Name] = lanes
	w.mu.Unlock()
	if t.Type == "pypi" {
		return fakeTarget{w, t.Name}, nil
	}
	return fakeSite{fakeTarget{w, t.Name}}, nil
}

func (w *world) OpenListener(plan.Target) (target.Listener, error) { return w, w.call("open listener") }

func (w *world) Tell(_ context.Context, news history.News) (string, error) {
	w.heard = append(w.heard, news)
	return "told", w.call("tell")
}

type fakeTarget struct {
	w    *world
	name string
}

func (f fakeTarget) Check(context.Context) ([]string, error) { return nil, f.w.call("check", f.name) }

func (f fakeTarget) Stage(_ context.Context, built build.Result) (target.Staged, error) {
	return target.Staged{Result: built}, f.w.call("stage", f.name, built.Name)
}

// Conclude is noted as "conclude NAME", and then as "promote NAME LANE..." if it promotes.
func (f fakeTarget) Conclude(_ context.Context, staged []target.Staged, v gate.Verdict) (target.Concluded, error) {
	if err := f.w.call("conclude", f.name); err != nil || !v.Promote {
		return target.Concluded{}, err
	}
	words := []string{"promote", f.name}
	for _, lane := range staged {
		if v.Promotes(lane.Name) {
			words = append(words, lane.Name)
		}
	}
	done := target.Concluded{Promoted: true, Install: []string{"from " + f.name}, Yanks: f.w.yanks["late on "+f.name]}
	if f.name == f.w.unserved {
		done.Warnings = []string{f.name + " is not served"}
	}
	return done, f.w.call(words...)
}

type fakeSite struct{ fakeTarget }

func (f fakeSite) Yanks(context.Context) ([]site.Yank, error) {
	if err := f.w.call("read", f.name); err != nil {
		return nil, err
	}
	return f.w.yanks[f.name], nil
}

func (f fakeSite) Nights(ctx context.Context, count int) (history.Nights, error) {
	f.w.mu.Lock()
	f.w.reads = append(f.w.reads, f.name)
	f.w.mu.Unlock()
	// A site that fails its check is down.
	for _, call := range []string{"nights ", "check "} {
		if answer := f.w.on[call+f.name]; answer != nil {
			return nil, answer()
		}
	}
	if f.w.book == nil || f.name != "pages" {
		return nightsOf(f.w.last), nil
	}
	reported, err := f.w.book.Recent(ctx, count)
	return history.Merge(reported, nightsOf(f.w.last)), err
}

func (f fakeSite) AddNight(ctx context.Context, night history.Night) (err error) {
	if f.w.book != nil && f.name == "pages" {
		_, err = f.w.book.Add(ctx, night)
	}
	return err
}

func (fakeSite) Download(context.Context, inventory.Lane, string, string) (site.Kept, error) {
	return site.Kept{}, nil
}

type ownSite struct{ fakeSite }

func (o ownSite) Stage(_ context.Context, built build.Result, _ bool) (string, error) {
	return "pip install", o.w.call("stage", o.name, built.Name)
}
