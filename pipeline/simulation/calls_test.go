package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing/synctest"
	"time"

	"nightwheel/pipeline"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/spread"
	"nightwheel/pipeline/plan/stored"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/pages"
)

var secrets = config.Secrets{
	"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "PYPI_TOKEN": "c", "WEBHOOK_URL": "d",
}

// newCall is one of a night, which is given the artifacts of others.
func (w *world) newCall(n night, given ...*call) *call {
	time.Sleep(time.Minute)
	c := &call{
		world: w, night: n, trouble: w.someTrouble(), site: cmp.Or(w.own, newPlace("own")),
		passed: map[check]bool{}, installed: map[string][]*file{}, previous: map[string]string{},
	}
	for _, other := range given {
		c.knows = slices.Concat(c.knows, other.knows, []*call{other})
	}
	return c
}

// withoutSite is for the functions that take no --site.
func (c *call) withoutSite() *call {
	c.site = newPlace("own")
	return c
}

// ownConfig has the sites on their places. The guest's branch also keeps less.
func (c *call) ownConfig() *config.Config {
	cfg := *c.config
	cfg.Targets = slices.Clone(cfg.Targets)
	for i, t := range cfg.Targets {
		if keys, isSite := t.Keys.(*pages.S3); isSite {
			cfg.Targets[i].Keys = siteKeys{keys, c}
		}
	}
	if c.branch == "topic" {
		cfg.Site.KeepDays = 1
	}
	return &cfg
}

func (c *call) facts() plan.Facts {
	return plan.Facts{
		Project: config.Project{Name: "kern"}, Version: c.version, Tag: c.tag, Date: c.date, Today: time.Now().UTC(),
		Commit: c.commit.id, CommitTime: c.commit.time, Branch: c.branch, ConfigBranch: c.branch,
		Publish: c.publish, HasSite: c.site == c.own, Secrets: slices.Sorted(maps.Keys(secrets)),
	}
}

// run does a function's work, with what read makes of the artifacts that the call was given.
func (c *call) run(title string, function work.Function, part spread.Part, read func() (stored.Runs, error)) *call {
	c.do(title, func() (err error) {
		id, facts := fmt.Sprint("run", time.Now().Unix()), c.facts()
		if part.Name != "" {
			facts.Night, facts.Partial = cmp.Or(part.Night.ID, id), part.Partial()
		}
		in := work.Call{Part: part, Artifacts: c.folder(id)}
		if in.Stored, err = read(); err != nil {
			return err
		}
		options := config.Options{SkipUnchanged: c.skipUnchanged, Release: c.isRelease()}
		if in.Plan, err = plan.New(c.ownConfig(), options, facts); err != nil {
			return err
		}
		todo, err := function(in)
		if err != nil {
			return err
		}
		source := &project.Tree{Snapshot: func() (string, error) { return "", nil }}
		means := target.Means{RunID: id, Identity: "kern", Plan: in.Plan, Project: project.Project{Built: source}}
		c.ends, c.result = todo.Ends, pipeline.Pipeline{
			Work: todo, ID: id, Started: time.Now(), Artifacts: in.Artifacts,
			Steps: &pipeline.Steps{Redactor: in.Artifacts.Redactor},
			Git:   c, Builder: builder{call: c}, Tester: tester{call: c}, HookRunner: c,
			Targets: targets{means, c}, Site: ownInTurn{c.ownSite(means)},
			Memory: func([]build.Lane) pipeline.NightStore { return c },
		}.Run(c.t.Context())
		return nil
	})
	if c.ends && c.hasArtifacts() {
		c.ended = append(c.ended, c)
	}
	return c
}

func nothingStored() (stored.Runs, error) { return stored.Runs{}, nil }

func (c *call) folder(name string) artifacts.Folder {
	return artifacts.Folder{Dir: filepath.Join(c.scratch, name), Redactor: secret.NewRedactor()}
}

func (c *call) hasArtifacts() bool {
	return c.refusal == nil && !c.killed() && c.record().Unchanged == ""
}

// artifacts writes them when they are first needed.
func (c *call) artifacts() string {
	folder := c.folder(c.record().ID)
	if _, missing := os.Stat(folder.Path(artifacts.RunRecord)); missing != nil {
		_, err := folder.Finish(c.record(), c.result.Wheels, c.result.Sdists...)
		expect.NoError(c.t, err)
	}
	return folder.Dir
}

// do makes the call, unless a rule is already broken, and then checks them all.
func (c *call) do(title string, act func() error) {
	if c.fault != nil {
		c.refusal = c.fault
		return
	}
	trouble, brought, reports := c.trouble.String(), maps.Clone(c.site.content), c.site.reports
	c.refusal = act()
	synctest.Wait()
	if c.killed() {
		c.site.content, c.site.reports = brought, reports // the caller never gets the new one
	}
	c.tell("%s%s: %s", title, words.Prefixed("; ", trouble), c.outcome())

	for _, p := range c.inSight() {
		p.before, p.now = p.now, c.look(p)
		for _, lane := range c.lanes {
			for _, f := range c.installed[lane] {
				p.earned[f] = p.earned[f] || c.earned(lane) && c.mayPromote(p)
				c.proven[f] = c.proven[f] || c.earned(lane)
			}
		}
	}
	for _, r := range rules {
		if err := r.check(c); err != nil {
			c.rule, c.fault = r.name, err
			return
		}
	}
	c.remember()
}

// inSight are the world's places, and the call's own if that is a new one.
func (c *call) inSight() []*place {
	if c.site == c.own {
		return c.places()
	}
	return append(slices.Clip(c.places()), c.site)
}

func (c *call) outcome() string {
	r := c.record()
	switch {
	case c.killed():
		return "killed"
	case c.refusal != nil:
		return fmt.Sprintf("refused (%.100s)", c.refusal)
	case r.Unchanged != "":
		return "skipped"
	case !c.ends:
		return cmp.Or(string(r.Status), "done")
	case r.Promoted:
		return string(r.Status) + ", promoted"
	}
	return fmt.Sprintf("%s, not promoted (%.100s)", r.Status, words.Commas(slices.Concat(r.Errors, r.Withheld)...))
}

// remember notes what later calls are judged by, and which cases have come up.
func (c *call) remember() {
	for _, p := range c.places() {
		for _, lane := range c.lanes {
			switch old, now := p.before.latest[lane], p.now.latest[lane]; {
			case old == nil || old == now:
			case c.yanked(old.night, lane):
				p.fallback[lane] = nil
				c.reach("went back", c.yank != nil && now != nil)
			case !old.repeats(now.night, lane):
				p.fallback[lane] = old
			}
		}
		c.reach("pruned", len(p.now.listed) < len(p.before.listed))
		c.reach("promoted on the index", p.isIndex() && len(p.now.listed) > 0)
	}
	for _, news := range c.messages {
		c.chat[c.branch] = message{news, c.calm()}
		c.reach("recovered", news.Event() == "recovered")
	}
	r := c.record()
	c.reach("killed", c.killed())
	c.reach("skipped", r.Unchanged != "")
	c.reach("guest", c.ends && c.branch == "topic")
	c.reach("held back by a failure", c.ends && c.commit.breaks(base))
	c.reach("held back by a yank", c.earned(base) && c.yanked(c.night, base) && !r.Promoted)
	if r.Promoted && !c.killed() {
		c.reach("promoted", true)
		c.reach("released", c.isRelease())
		c.reach("promoted by a rerun", len(r.RerunOf) > 0)
		c.reach("promoted in parts", r.Part != "")
		c.reach("promoted apart", r.Part == "" && len(r.RerunOf) == 0 && len(c.knows) > 0)
		c.reach("promoted without a lane", len(r.Gaps) > 0)
	}
}
