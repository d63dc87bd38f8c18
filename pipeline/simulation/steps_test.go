package simulation

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	module "nightwheel/pipeline/call"
	"nightwheel/pipeline/call/kinds"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
)

const commonConfig = `
site = { keep-days = %d, tries = 1 }
version.format = %q
suites = { unit = { run = ["unit"] }, delta = { run = [{ list = "pick" }] } }
lanes.base.python = "3.12"
`

// newWorld has a project with one commit, and a random config.
func newWorld(t *testing.T, d dice) *world {
	time.Sleep(time.Until(time.Date(2026, 1, 5, 1, 0, 0, 0, time.UTC)))
	root := &commit{id: strings.Repeat("c00a", 10), time: time.Now().UTC()}
	w := &world{
		t: t, dice: d, scratch: t.TempDir(), lanes: []string{base},
		reproducible: d.chance(50), unlucky: pick(d, 10, 25, 50),
		commits: map[string]*commit{root.id: root}, heads: map[string]*commit{},
		files: map[string]*file{}, proven: map[*file]bool{},
		hookSaw: map[*commit]bool{}, chat: map[string]message{}, reached: map[string]bool{},
	}
	for _, branch := range strings.Fields(pick(d, "main", "main", "main develop", "main topic", "main develop topic")) {
		w.heads[branch] = root
	}
	text := fmt.Sprintf(commonConfig, keepDays, pick(d, version.DefaultFormat, "{next}.dev{date}"))
	if d.chance(35) {
		w.lanes = append(w.lanes, next)
		text += `lanes.next = { python = "3.12", variant = "next", required = false }` + "\n"
	}
	add := func(percent int, p *place, keys string) {
		if p.releases = d.chance(70); d.chance(percent) {
			w.targets = append(w.targets, p)
			text += fmt.Sprintf("publish.%s = { %s, branches = [\"%s\"], takes = [\"nightlies\"%s] }\n",
				p.name, keys, strings.Join(p.branches, `", "`), words.When(p.releases, `, "releases"`))
		}
	}
	const s3 = `type = "s3", endpoint = "https://s3.invalid", bucket = "%s", url = "https://%[1]s.invalid"`
	add(65, newPlace("site", pick(d, []string{"main"}, []string{"main", "develop"})...), fmt.Sprintf(s3, "site"))
	add(25, newPlace("mirror", "main", "develop"), fmt.Sprintf(s3, "mirror")+", required = false")
	add(50, newPlace("index", "main"), `type = "pypi", name = "{name}-{variant}"`)
	if len(w.targets) == 0 || d.chance(15) {
		w.own = newPlace("own")
	}
	const hook = `hooks.hook = { run = "true", after = ["job", "run"], required = %t }` + "\n"
	text += words.When(d.chance(60), fmt.Sprintf(hook, d.chance(50)))
	text += words.When(d.chance(70), `publish.chat = { type = "webhook" }`+"\n")

	cfg, err := kinds.All.Load(fstest.MapFS{}, &config.File{Text: []byte(text)}, config.Options{})
	expect.NoError(t, err)
	habits := fmt.Sprintf("Builds are reproducible: %t. Calls bring a --site: %t.", w.reproducible, w.own != nil)
	w.config, w.story = cfg, []string{text + habits}
	return w
}

type step func(*world)

// someSteps gives those that a sequence draws from. Each sequence lacks some kinds, so that the others meet more often.
func (w *world) someSteps() []step {
	choice := []step{nightly, nightly, nightly, nightly, push, push, push, push}
	for _, kind := range [][]step{
		{rerun, rerun, rerun}, {apart}, {inParts}, {release, release}, {withdraw, withdraw, withdraw}, {merge, amend},
		{movePackage}, {quietMonth}, {forget},
	} {
		if w.chance(45) {
			choice = append(choice, kind...)
		}
	}
	return choice
}

func (w *world) someTrouble() (t trouble) {
	if !w.chance(w.unlucky) {
		return t
	}
	w.smooth = false
	switch w.IntN(4) {
	case 0:
		t.flaky = [2]string{pick(w.dice, w.lanes...), pick(w.dice, "build", "install", "unit", "unit", "ring", "gemm")}
	case 1:
		t.down, t.left = pick(w.dice, "chat", "hook"), w.IntN(3)
	case 2:
		t.down, t.left = pick(w.dice, w.places()...).name, pick(w.dice, -1, w.IntN(6), w.IntN(30*len(w.lanes)))
	case 3:
		t.down, t.left = "everything", w.IntN(30*len(w.lanes)*(1+len(w.targets)))
	}
	if t.down == "own" {
		t.down, t.left = "everything", w.IntN(30) // a folder is never down
	}
	return t
}

func (w *world) someBranch() string { return pick(w.dice, slices.Sorted(maps.Keys(w.heads))...) }

// merge fast-forwards a branch to another, or else starts it anew from main.
func merge(w *world) {
	to, from := w.someBranch(), w.someBranch()
	if !w.heads[from].contains(w.heads[to]) {
		to, from = pick(w.dice, "develop", "topic"), "main"
	}
	w.heads[to] = w.heads[from]
	w.tell("%s is set to %s", to, from)
}

// amend forces a push that replaces a branch's last commit with one that does nothing.
func amend(w *world) {
	if branch := w.someBranch(); w.heads[branch].parent != nil {
		old := w.heads[branch]
		c := w.commitOn(branch, old.parent)
		w.tell("%s on %s replaces %s, and does nothing", c, branch, old)
	}
}

// push breaks a test by a change to its file, or mends all by a change elsewhere, or does neither.
func push(w *world) {
	branch, effect := w.someBranch(), "changes no result"
	c := w.commitOn(branch, w.heads[branch])
	switch test, lanes := pick(w.dice, tests...), w.lanes[w.IntN(len(w.lanes)):]; {
	case len(c.broken) > 0 && w.chance(75):
		c.broken, effect = nil, "mends all"
	case w.chance(35):
		c.edited[test], c.broken = c, map[string][]string{test: lanes}
		effect = fmt.Sprint("breaks ", test, " in ", lanes)
	default:
		c.edited[test] = c
	}
	w.tell("%s on %s %s", c, branch, effect)
}

func (w *world) commitOn(branch string, parent *commit) *commit {
	time.Sleep(time.Minute)
	c := &commit{
		id: strings.Repeat(fmt.Sprintf("c%02da", len(w.commits)), 10), parent: parent, time: time.Now().UTC(),
		edited: map[string]*commit{}, broken: parent.broken,
	}
	maps.Copy(c.edited, parent.edited)
	w.commits[c.id], w.heads[branch] = c, c
	return c
}

func movePackage(w *world) {
	w.dep++
	w.tell("dep %d comes out", w.dep)
}

func quietMonth(w *world) {
	w.tell("a month passes")
	time.Sleep(35 * 24 * time.Hour)
}

func forget(w *world) {
	w.engine = nil
	w.tell("the engine is replaced")
}

// someNight is mostly that of the next day, and sometimes has an odd date.
func (w *world) someNight() night {
	time.Sleep(pick[time.Duration](w.dice, 0, 1, 1, 1, 2) * 24 * time.Hour)
	n := night{branch: w.someBranch(), packages: w.dep, date: day(0)}
	n.commit, n.publish, n.skipUnchanged = w.heads[n.branch], w.chance(92), w.chance(50)
	if w.chance(12) {
		n.date = day(pick(w.dice, -40, -2, -1, 1, 1, 2, 46*365))
	}
	date, _ := time.Parse(time.DateOnly, n.date)
	inputs := version.Inputs{Format: w.config.Version.Format, Base: "1.0", Date: date, Commit: n.commit.id}
	n.version, _ = version.Nightly(inputs) // the config has checked the format
	return n
}

func (n night) String() string {
	return words.Join(" ", n.tag+n.branch, "at", n.commit.String(), "--date="+n.date,
		words.When(n.publish, "--publish"), words.When(n.skipUnchanged, "--skip-unchanged"))
}

func nightly(w *world) {
	n := w.someNight()
	w.newCall(n).run("nightly of "+n.String(), work.Nightly, spread.Part{}, nothingStored)
}

// release takes a new tag, or moves the last one to main's head.
func release(w *world) {
	if w.tags == 0 || w.chance(40) {
		w.tags++
	}
	n := night{commit: w.heads["main"], packages: w.dep, version: fmt.Sprint("2.", w.tags), date: day(0), publish: true}
	n.tag = "v" + n.version
	w.newCall(n).run("release of "+n.String(), work.Nightly, spread.Part{}, nothingStored)
}

// rerun takes any earlier night, and mostly a red one.
func rerun(w *world) {
	from := slices.DeleteFunc(slices.Clone(w.ended), (*call).green)
	if len(from) == 0 || w.chance(25) {
		from = w.ended
	}
	if len(from) > 0 {
		first := pick(w.dice, from...)
		n := first.night
		n.skipUnchanged = false
		w.newCall(n, first).run("rerun of "+n.String(), work.Rerun, spread.Part{}, func() (stored.Runs, error) {
			return stored.Resume(first.artifacts())
		})
	}
}

// apart builds the wheels, tests them once or twice, and publishes with all the runs that have ended.
func apart(w *world) {
	n := w.someNight()
	n.publish, n.skipUnchanged = false, false
	built := w.newCall(n).withoutSite().run("wheels of "+n.String(), work.Wheels, spread.Part{}, nothingStored)
	var runs []*call
	var dirs []string
	for i := w.IntN(2); i < 2 && built.green(); i++ {
		c := w.newCall(n, built).withoutSite().run("  test", work.Test, spread.Part{}, func() (stored.Runs, error) {
			return stored.ReadWheels(filepath.Join(built.artifacts(), "dist"))
		})
		if c.hasArtifacts() {
			runs, dirs = append(runs, c), append(dirs, c.artifacts())
		}
	}
	if n.publish = true; len(runs) > 0 {
		w.newCall(n, runs...).run("  publish", work.Publish, spread.Part{}, func() (stored.Runs, error) {
			return stored.ReadRuns(dirs)
		})
	}
}

// inParts spreads a night. A part may be lost, or be done twice, with or without the artifacts of its first attempt.
func inParts(w *world) {
	n := w.someNight()
	first := w.newCall(n).withoutSite()
	first.run("plan of "+n.String(), work.Part, spread.Part{Name: spread.Plan}, nothingStored)
	if !first.hasArtifacts() {
		return
	}
	done := []*call{first}
	for _, kind := range []string{spread.Build, spread.Test + "1", spread.Publish} {
		earlier := done
		for _, part := range first.result.Parts[kind] {
			given := earlier
			attempts := pick(w.dice, 1, 1, 1, 1, 1, 2, 2, 0)
			w.smooth = w.smooth && attempts == 1
			for range attempts {
				c := w.newCall(n, given...).withoutSite()
				if attempts > 1 && w.chance(50) {
					c.flaky = [2]string{base, "unit"}
				}
				title := "  " + part.Name + words.When(len(given) > len(earlier), " after its first attempt")
				c.run(title, work.Part, part, c.gather(part, given))
				if c.hasArtifacts() {
					if done = append(slices.Clip(done), c); kind == spread.Publish || w.chance(50) {
						given = append(slices.Clip(given), c)
					}
				}
			}
		}
	}
}

func (c *call) gather(part spread.Part, given []*call) func() (stored.Runs, error) {
	return func() (stored.Runs, error) {
		dir, err := os.MkdirTemp(c.scratch, "")
		expect.NoError(c.t, err)
		for _, other := range given {
			expect.NoError(c.t, os.Symlink(other.artifacts(), filepath.Join(dir, other.record().ID)))
		}
		return stored.Gather(dir, part, filepath.Join(dir, "own"))
	}
}

// withdraw yanks a version that a site lists, or one variant of it. It is often the latest.
func withdraw(w *world) {
	var listed []*file
	for _, p := range w.places() {
		if !p.isIndex() {
			listed = append(listed, p.now.listed...)
		}
		if f := p.now.latest[base]; f != nil {
			listed = append(listed, f, f)
		}
	}
	if len(listed) == 0 {
		return
	}
	chosen := pick(w.dice, listed...)
	y := &yank{version: chosen.version, lanes: w.lanes[slices.Index(w.lanes, chosen.lane):]}
	for _, f := range w.files {
		if named := f.version == y.version && slices.Contains(y.lanes, f.lane); named && slices.Contains(listed, f) {
			y.files = append(y.files, f)
		} else if named && w.proven[f] {
			y.others = append(y.others, f)
		}
	}
	w.yanks = append(w.yanks, y)

	v := strings.TrimSuffix(strings.Split(chosen.name, "-")[1], ".tar.gz")
	typed := pick(w.dice, v, "v"+v, "0"+v, strings.ToUpper(v), strings.Replace(v, ".dev", ".0-dev", 1))
	w.yankOn(slices.DeleteFunc(slices.Clone(w.targets), (*place).isIndex), y, chosen, typed)
	w.yankOn(w.places()[len(w.targets):], y, chosen, typed)
}

// yankOn is for the targets or for the caller's site. The user calls again for as long as trouble stops it.
func (w *world) yankOn(sites []*place, y *yank, chosen *file, typed string) {
	again := slices.ContainsFunc(sites, func(p *place) bool { return slices.Contains(p.now.listed, chosen) })
	for again && w.fault == nil {
		own := sites[0] == w.own
		c := w.newCall(night{commit: w.heads["main"], version: chosen.version, tag: words.When(own, chosen.tag)})
		c.yank = y
		c.do("yank"+words.When(own, "-site")+" "+typed, func() error {
			err := c.withdraw(typed, own)
			if again = !c.calm(); !again {
				y.done = append(y.done, sites...)
			}
			return err
		})
	}
}

func (c *call) withdraw(typed string, own bool) (err error) {
	p := &plan.Plan{Config: c.ownConfig(), Facts: c.facts()}
	if !own {
		_, err = (&module.Call{Plan: p}).Yank(c.t.Context(), typed, "wrong")
		return err
	}
	site := c.ownSite(target.Means{Identity: "kern", Plan: p})
	_, err = target.Yank(c.t.Context(), []target.Channel{{Takes: true, Site: site}}, typed, "wrong")
	return err
}
