package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"nightwheel/pipeline"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/history"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/words"
)

const (
	// The lanes. The second is optional, and has the variant of its name.
	base, next = "base", "next"
	keepDays   = 3
)

// world is one project with its targets, and all that has happened to it.
type world struct {
	t       *testing.T
	scratch string
	dice
	// mu is for the fakes, which lanes call side by side.
	mu sync.Mutex

	config       *config.Config
	lanes        []string
	targets      []*place
	own          *place // the caller's --site, if there is one
	reproducible bool
	unlucky      int // how many calls of a hundred meet trouble
	// smooth is set while no call of the present step has been given trouble, been lost or been done twice.
	smooth bool

	commits map[string]*commit
	heads   map[string]*commit
	tags    int
	dep     int              // the version of the one dependency
	files   map[string]*file // by their hashes
	proven  map[*file]bool   // those that have earned a promotion
	engine  history.Nights
	ended   []*call // the whole nights, which can be rerun
	yanks   []*yank
	// hookSaw has the commits that the hook was told of, and chat the last message for each branch.
	hookSaw map[*commit]bool
	chat    map[string]message

	story   []string
	reached map[string]bool
	rule    string
	fault   error
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, time.Now().UTC().Format("01-02  ")+fmt.Sprintf(format, args...))
}

func (w *world) reach(name string, happened bool) {
	if happened {
		w.reached[name] = true
	}
}

func (w *world) places() []*place {
	if w.own == nil {
		return w.targets
	}
	return append(slices.Clip(w.targets), w.own)
}

func day(fromToday int) string {
	return time.Now().UTC().AddDate(0, 0, fromToday).Format(time.DateOnly)
}

// tests are the project's. The first always runs, and a list picks each other one if its file has changed.
var tests = []string{"unit", "ring", "gemm"}

type commit struct {
	id     string
	parent *commit
	time   time.Time
	// edited maps a test to the last commit that changed its file, and broken to the lanes in which it fails.
	edited map[string]*commit
	broken map[string][]string
}

func (c *commit) String() string { return c.id[:3] }

func (c *commit) contains(other *commit) bool {
	return c != nil && (c == other || c.parent.contains(other))
}

func (c *commit) breaks(lane string) bool {
	return slices.ContainsFunc(tests, func(test string) bool { return slices.Contains(c.broken[test], lane) })
}

// night is what a run, its parts and its reruns have in common.
type night struct {
	commit                     *commit
	packages                   int
	branch, tag, date, version string
	publish, skipUnchanged     bool
}

func (n night) isRelease() bool { return n.tag != "" }

// compare orders nights by their dates, and then by their commits.
func (n night) compare(other night) int {
	return cmp.Or(cmp.Compare(n.date, other.date), n.commit.time.Compare(other.commit.time))
}

// file is a wheel or an sdist, and the night that first built those bytes.
type file struct {
	night
	name, sha, lane string
}

func (f *file) String() string { return fmt.Sprintf("%s (%s, dep %d)", f.name, f.commit, f.packages) }

// repeats reports whether the file has that lane's code and packages of a night.
func (f *file) repeats(n night, lane string) bool {
	return f.lane == lane && f.commit == n.commit && f.packages == n.packages
}

// yank is what a user has asked to withdraw, and where that was confirmed.
type yank struct {
	version string
	lanes   []string
	// files were listed under the version, and others had only passed under it.
	files, others []*file
	done          []*place
}

func (y *yank) covers(n night, lane string) bool {
	return n.version == y.version && slices.Contains(y.lanes, lane) ||
		slices.ContainsFunc(y.files, func(f *file) bool { return f.repeats(n, lane) })
}

// yanked reports whether a yank may cover a lane of a night.
func (w *world) yanked(n night, lane string) bool {
	return slices.ContainsFunc(w.yanks, func(y *yank) bool {
		return y.covers(n, lane) || slices.ContainsFunc(y.others, func(f *file) bool { return f.repeats(n, lane) })
	})
}

// message is one that the webhook has got.
type message struct {
	history.News
	// kept is set if nothing has stopped the night from remembering it.
	kept bool
}

// check is a test, the install or the making of the list, on a wheel.
type check struct {
	wheel *file
	name  string
}

// call is one call of the module, and what truly happened in it.
type call struct {
	*world
	night
	trouble
	// knows has the calls whose artifacts it was given, and theirs.
	knows []*call
	site  *place // the one among its artifacts
	yank  *yank

	passed     map[check]bool
	installed  map[string][]*file
	previous   map[string]string
	messages   []history.News
	pipFailure error

	// ends is set if it had the last word on its night, and refusal if it did not start.
	ends    bool
	refusal error
	result  pipeline.Result
}

// trouble is what goes wrong in a call through no fault of the code.
type trouble struct {
	// flaky is a lane and its test, "build" or "install".
	flaky [2]string
	// down is a target, "hook", or "everything" for a kill. It fails once it has been used so many more times.
	down string
	left int
}

func (t trouble) String() string {
	return words.Commas(words.When(t.flaky[0] != "", t.flaky[1]+" flakes in "+t.flaky[0]),
		words.When(t.down != "", fmt.Sprintf("%s goes down after %d uses", t.down, t.left)))
}

func (c *call) lost(name string) bool {
	return c.left < 0 && (c.down == name || c.down == "everything")
}
func (c *call) killed() bool       { return c.lost("everything") }
func (c *call) record() record.Run { return c.result.Record }
func (c *call) green() bool        { return !c.killed() && c.record().Status == record.Passed }

// earned reports whether a lane's wheel, and the required lane's, has passed all that a promotion asks.
func (c *call) earned(lane string) bool {
	if !c.ends || len(c.installed[lane]) == 0 || c.commit.breaks(lane) || lane != base && !c.earned(base) {
		return false
	}
	all, wheel := append(slices.Clip(c.knows), c), c.installed[lane][0]
	for _, name := range append([]string{"install", "list"}, tests...) {
		same := check{wheel, name}
		for _, try := range all {
			mends := func(later *call) bool { return later.passed[same] && slices.Contains(later.knows, try) }
			if passed, ran := try.passed[same]; ran && !passed && !slices.ContainsFunc(all, mends) {
				return false
			}
		}
	}
	ran := func(name string) bool {
		return slices.ContainsFunc(all, func(try *call) bool { return try.passed[check{wheel, name}] })
	}
	return ran("unit") && ran("list")
}

// publishes reports whether the call has a target to write to.
func (c *call) publishes() bool {
	return c.publish && slices.ContainsFunc(c.targets, func(p *place) bool { return !c.isRelease() || p.releases })
}

// mayPromote reports whether the config lets the call promote at a place.
func (c *call) mayPromote(p *place) bool {
	switch {
	case p == c.site && c.publishes():
		return slices.ContainsFunc(c.targets, c.mayPromote)
	case p == c.site:
		return p != c.own || c.isRelease() || c.branch == "main"
	case p == c.own || !c.publish:
		return false
	}
	return c.isRelease() && p.releases || slices.Contains(p.branches, c.branch)
}

// calm reports whether the call could reach all that it needs.
func (c *call) calm() bool { return c.left >= 0 }
