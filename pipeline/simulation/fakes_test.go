package simulation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/job/hook"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/pages"
	"nightwheel/pipeline/target/site/sitetest"
)

// use has an effect on something outside the call, unless that is down or the call has been killed.
func (c *call) use(name string, effect func() error) error {
	c.mu.Lock()
	if c.down == name || c.down == "everything" {
		c.left--
	}
	c.mu.Unlock()
	return c.read(name, effect)
}

// read is use for what changes nothing. It does not count, so that a failure comes at the same write in each run.
func (c *call) read(name string, look func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lost(name) {
		return errors.New(name + " is down")
	}
	return look()
}

// takeTurn keeps the lanes from racing to a site. The test's clock moves only when all wait.
func takeTurn(lane string) {
	time.Sleep(map[string]time.Duration{base: time.Second, next: 701 * time.Millisecond}[lane])
}

// Since and Lacks answer for the checkout.
func (c *call) Since(_ context.Context, id string) (commits []string, link string) {
	for at := c.commit; c.commits[id] != nil && !c.commits[id].contains(at); at = at.parent {
		commits = append(commits, at.id[:7]+" A commit")
	}
	return commits, ""
}

func (c *call) Lacks(_ context.Context, id string) bool { return !c.commit.contains(c.commits[id]) }

// environments are the install's and the unit tests'. From one version of dep to the next, a package changes sides.
func (c *call) environments() []inventory.Environment {
	all := []inventory.Environment{
		{Name: "install", Packages: map[string]string{"dep": fmt.Sprint(c.packages)}},
		{Name: "local/unit", Packages: map[string]string{}},
	}
	all[c.packages%2].Packages["six"] = "1"
	return all
}

type builder struct {
	pipeline.Builder
	*call
}

func (b builder) Prepare(_ context.Context, r build.Request) (build.Lane, error) {
	return build.Lane{Request: r, Runtime: images.Image{Container: image{call: b.call}}}, nil
}

func (b builder) Pack(_ context.Context, lane build.Lane) (build.Lane, error) {
	err := b.use("engine", func() error {
		lane.Sdists = []wheel.Dist{sitetest.Sdist(b.t, "kern", lane.Version)}
		b.made(lane.Sdists[0], lane.Name)
		return nil
	})
	return lane, err
}

func (b builder) Build(_ context.Context, lane build.Lane) (build.Result, error) {
	built := build.Result{Lane: lane}
	err := b.use("engine", func() error {
		if b.flaky == [2]string{lane.Name, "build"} {
			return job.Failed("the compiler crashed")
		}
		text := fmt.Sprint(b.commit.id, b.packages, words.When(!b.reproducible, time.Now().String()))
		built.Wheels = []*wheel.Wheel{sitetest.Wheel(b.t, "kern", lane.Version, text)}
		b.made(built.Wheels[0].Dist, lane.Name)
		return nil
	})
	return built, err
}

func (c *call) made(d wheel.Dist, lane string) {
	c.files[d.SHA256] = cmp.Or(c.files[d.SHA256], &file{c.night, d.File, d.SHA256, lane})
}

func (b builder) Foresee(context.Context, build.Lane, inventory.Lane, []plan.Job) ([]inventory.Environment, error) {
	return b.environments(), nil
}

func (builder) Audit(_ context.Context, built build.Result) (build.Result, error) { return built, nil }

func (builder) Stash(context.Context, build.Lane) []string       { return nil }
func (builder) SaveAnswers(context.Context, build.Lane) []string { return nil }

type tester struct {
	pipeline.Tester
	*call
}

func (tester) CheckFiles(config.Suite) error                                            { return nil }
func (tester) CheckPlatform(context.Context, []plan.Job, []build.Lane) []runner.Finding { return nil }
func (tester) Warm(context.Context, plan.Job, build.Result)                             {}

func (t tester) Install(_ context.Context, built build.Result, command string, _ []config.Suite) (record.Job, error) {
	result := record.Job{Tested: []string{built.Wheels[0].SHA256}, Environments: t.environments()[:1]}
	err := t.use("engine", func() error {
		for _, d := range append(wheel.Dists(built.Wheels), built.Sdists...) {
			t.installed[built.Name] = append(t.installed[built.Name], t.files[d.SHA256])
		}
		return errors.Join(t.try(built, "install", &result), t.pip(command, built.Wheels[0].SHA256))
	})
	return result, err
}

func (t tester) Test(_ context.Context, j plan.Job, built build.Result) (record.Job, error) {
	result := record.Job{Tested: []string{built.Wheels[0].SHA256}}
	err := t.use("engine", func() (err error) {
		if !j.HasList() {
			result.Environments = t.environments()[1:]
			return t.try(built, "unit", &result)
		}
		id := built.Variables["NIGHTWHEEL_PREVIOUS_COMMIT"]
		t.previous[built.Name], t.passed[check{t.files[result.Tested[0]], "list"}] = id, true
		for _, test := range tests[1:] {
			if t.commit.edited[test] != cmp.Or(t.commits[id], &commit{}).edited[test] {
				err = cmp.Or(t.try(built, test, &result), err)
			}
		}
		if len(result.Commands) == 0 {
			return job.Empty("the list is empty")
		}
		return err
	})
	return result, err
}

func (t tester) try(built build.Result, name string, result *record.Job) (err error) {
	if slices.Contains(t.commit.broken[name], built.Name) || t.flaky == [2]string{built.Name, name} {
		err = job.Failed("%s failed", name)
		t.reach("held back by a listed test", slices.Index(tests, name) > 0)
	}
	t.passed[check{t.files[built.Wheels[0].SHA256], name}] = err == nil
	command := record.Command{Name: name, Run: name, Outcome: job.Outcome(time.Now(), err)}
	result.Commands = append(result.Commands, command)
	return err
}

var pageAddress = regexp.MustCompile(`https://(\w+)\.invalid/(\S+index\.html)`)

// pip fails unless a command would install the wheel of that hash.
func (c *call) pip(command, sha string) error {
	address, found := pageAddress.FindStringSubmatch(command), strings.Contains(command, "/files/"+sha)
	c.eachLink(c.place(address[1]), address[2], func(f *file, _ bool) { found = found || f.sha == sha })
	if !found {
		c.pipFailure = job.Failed("pip finds other bytes on %s", address[0])
		return c.pipFailure
	}
	return nil
}

func (c *call) place(name string) *place {
	if i := slices.IndexFunc(c.targets, func(p *place) bool { return p.name == name }); i >= 0 {
		return c.targets[i]
	}
	return c.site
}

// image is a lane's container, which knows two programs: pip, and the script around twine.
type image struct {
	container.Container
	*call
	command      container.Command
	requirements string
}

func (i image) With(change container.Change) container.Container {
	i.requirements += change.Texts["/nightwheel/requirements.txt"]
	return i
}

func (i image) Run(command container.Command) container.Container {
	i.command = command
	return i
}

func (i image) Sync(context.Context) error {
	_, sha, _ := strings.Cut(i.requirements, "--hash=sha256:")
	return i.read("engine", func() error { return i.pip(i.requirements+strings.Join(i.command.Args, " "), sha[:64]) })
}

func (i image) Read(context.Context, string) (string, error) {
	at := slices.Index(i.command.Args, container.ScriptDir+"index.py")
	if at < 0 {
		return "{}", nil // the vetting finds nothing
	}
	args, uploads, answer := i.command.Args[at+1:], i.place("index").uploads, map[string]any{}
	given := i.files[i.command.Mounts[args[len(args)-1]]]
	err := i.use("index", func() error {
		switch args[0] {
		case "list":
			for name, f := range uploads {
				if project, _, _ := strings.Cut(name, "-"); slices.Contains(args[1:], wheel.Normalize(project)) {
					answer[name] = f.sha
				}
			}
		case "inspect":
			held := uploads[args[2]]
			answer["Commit"], answer["Alike"] = words.When(path.Ext(args[2]) == ".whl", held.commit.id), held == given
		case "upload":
			if uploads[path.Base(args[1])] != nil {
				return errors.New("400 File already exists")
			}
			uploads[path.Base(args[1])] = given
		}
		return nil
	})
	text, _ := json.Marshal(answer)
	return string(text), err
}

// index is the real target, less the rewriting and importing of its copies. A copy's path is its hash.
type index struct{ target.Target }

func (index) Stage(_ context.Context, built build.Result) (target.Staged, error) {
	takeTurn(built.Name)
	var copies []wheel.Dist
	for _, d := range append(wheel.Dists(built.Wheels), built.Sdists...) {
		name, public := words.Join("_", "kern", built.Variant), version.Public(d.Version)
		d.File = strings.Replace(d.File, "kern-"+d.Version, name+"-"+public, 1)
		d.Name, d.Version, d.Path = name, public, d.SHA256
		copies = append(copies, d)
	}
	return target.Staged{Result: built, Receipt: copies}, nil
}

// siteKeys open a real site on a place.
type siteKeys struct {
	*pages.S3
	c *call
}

func (k siteKeys) Open(t plan.Target, m target.Means) (target.Target, error) {
	return k.OpenOn(store.Direct(bucket{k.c, k.c.place(t.Name)}), t, m), nil
}

type targets struct {
	target.Means
	c *call
}

func (t targets) Open(planned plan.Target, lanes []build.Lane) (target.Target, error) {
	opened, err := t.Means.Open(planned, lanes)
	if site, is := opened.(target.Site); is {
		return inTurn{site}, err
	}
	return index{opened}, err
}

func (t targets) OpenListener(plan.Target) (target.Listener, error) { return t.c, nil }

type inTurn struct{ target.Site }

func (s inTurn) Stage(ctx context.Context, built build.Result) (target.Staged, error) {
	takeTurn(built.Name)
	return s.Site.Stage(ctx, built)
}

type ownInTurn struct{ *pages.Own }

func (s ownInTurn) Stage(ctx context.Context, built build.Result, try bool) (string, error) {
	takeTurn(built.Name)
	return s.Own.Stage(ctx, built, try)
}

func (c *call) ownSite(m target.Means) *pages.Own {
	own := pages.NewOwn("", "", m)
	own.MoveTo(store.Direct(bucket{c, c.site}), "https://own.invalid")
	return own
}

// Tell is the webhook.
func (c *call) Tell(_ context.Context, news history.News) (string, error) {
	return "told", c.use("chat", func() error {
		c.messages = append(c.messages, news)
		return nil
	})
}

// Call is the hook.
func (c *call) Call(_ context.Context, _ config.Hook, e hook.Event) (record.Hook, error) {
	return record.Hook{}, c.use("hook", func() error {
		c.hookSaw[c.commit] = c.hookSaw[c.commit] || e.Kind == "run"
		return nil
	})
}

// Nights and Add are the engine's memory.
func (c *call) Nights(context.Context, int) (history.Nights, error) { return c.engine, nil }

func (c *call) Add(_ context.Context, n history.Night, earlier history.Nights) error {
	return c.use("engine", func() error {
		c.engine = history.Merge(history.Nights{n}, earlier).Retained()
		return nil
	})
}
