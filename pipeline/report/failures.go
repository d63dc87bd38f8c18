package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/words"
)

// maxFailures keeps a night on which everything breaks within the 1 MiB that GitHub shows.
const maxFailures = 10

// failure is a part of the run that broke.
type failure struct {
	Outcome
	Course
	// kind, subject and command make its title. Failures that differ only in subject, and have one gist, are shown once.
	kind, subject, command, gist string
	// later counts the failures before it in its job.
	later int
	// explain adds the evidence, if there is more than the reason.
	explain func(*page)
	advice  string
}

// incidental matches what differs between lanes that fail alike: versions, times, addresses and temporary names.
var incidental = regexp.MustCompile(`/tmp/\S+|0x[0-9a-f]+|\d+`)

func (f failure) key() string {
	return fmt.Sprintf("%q %q %s", f.kind, f.command, incidental.ReplaceAllString(f.Reason+"\n"+f.gist, ""))
}

func (r *Run) explainFailures(p *page) {
	var failures, timeouts [][]failure
	at := map[string]int{}
	for _, f := range r.failures() {
		groups := &failures
		if f.Status == Timeout {
			groups = &timeouts
		}
		key := string(f.Status) + f.key()
		if i, seen := at[key]; seen {
			(*groups)[i] = append((*groups)[i], f)
		} else {
			at[key], *groups = len(*groups), append(*groups, []failure{f})
		}
	}
	explain(p, "### Failures", failures)
	explain(p, "### Timeouts", timeouts)
}

func explain(p *page, heading string, groups [][]failure) {
	if len(groups) == 0 {
		return
	}
	p.add(heading)
	// Every job's first failure comes before any job's second.
	slices.SortStableFunc(groups, func(a, b []failure) int { return cmp.Compare(a[0].later, b[0].later) })
	for _, alike := range groups[:min(len(groups), maxFailures)] {
		f := alike[0]
		p.add("#### " + words.Join(": ", words.Join(" ", f.kind, subjects(alike)), name(f.command)))
		addCourses(p, alike)
		p.message(f.Reason)
		if f.explain != nil {
			f.explain(p)
		}
		if f.advice != "" {
			p.add(f.advice)
		}
		if f.Repeat != "" {
			p.add("To repeat it, with `DAGGER_MODULE` set to where nightwheel is:")
			p.code(f.Repeat)
		}
	}
	if more := len(groups) - maxFailures; more > 0 {
		p.addf("And %d more, in run.json.", more)
	}
}

func subjects(failures []failure) string {
	var names []string
	for _, f := range failures {
		names = append(names, name(f.subject))
	}
	return words.Few(6, names)
}

// addCourses names the subjects only if they have not all failed for as long.
func addCourses(p *page, alike []failure) {
	for rest := alike; len(rest) > 0; {
		text := rest[0].sentence()
		same := slices.DeleteFunc(slices.Clone(rest), func(f failure) bool { return f.sentence() != text })
		rest = slices.DeleteFunc(slices.Clone(rest), func(f failure) bool { return f.sentence() == text })
		if text != "" {
			p.add(text + words.When(len(same) < len(alike), " ("+subjects(same)+")"))
		}
	}
}

func (c Course) sentence() string {
	passed := words.When(c.LastPassed != "", "It last passed on "+name(c.LastPassed)+".")
	if c.FailingSince != "" {
		return words.Join(" ", "**Failing since "+name(c.FailingSince)+".**", passed)
	}
	return words.Prefixed("**New.** ", passed)
}

func (r *Run) failures() (found []failure) {
	for _, build := range r.Builds {
		if build.Status.Broke() {
			found = append(found, failure{
				Outcome: build.Outcome, Course: build.Course, kind: "build", subject: build.Lane, gist: Gist(build.Cause, build.Tail),
				explain: func(p *page) { addLog(p, "", build.Log, Excerpt(build.Cause, build.Tail)) },
				advice:  build.advice(),
			})
		}
	}
	for _, job := range r.AllJobs() {
		found = append(found, job.failures()...)
	}
	whole := Course{Repeat: r.Repeat}
	for _, publish := range r.Publishes {
		if publish.Status.Broke() {
			found = append(found, failure{Outcome: publish.Outcome, Course: whole, kind: "publish", subject: publish.Target})
		}
	}
	for _, hook := range r.Hooks {
		if hook.Status.Broke() {
			found = append(found, failure{
				Outcome: hook.Outcome, Course: whole, kind: "hook", subject: hook.Name + " after " + hook.After, gist: hook.Tail,
				explain: func(p *page) { addLog(p, "", hook.Log, Tail([]byte(hook.Tail))) },
			})
		}
	}
	return found
}

// failures has one for each command that broke, or else the job's own. The first shows the failed cases.
func (j Job) failures() (found []failure) {
	cases := j.Cases.failures()
	for _, command := range j.Commands {
		if !command.Status.Broke() {
			continue
		}
		own := cases
		found, cases = append(found, failure{
			Outcome: command.Outcome, Course: j.Course, subject: j.String(), command: command.title(), later: len(found),
			gist:    command.gist() + strings.Join(own, "\n"),
			explain: func(p *page) { j.explain(p, command, own) },
			advice:  words.When(j.JobID != plan.InstallJob(j.Lane), command.advice(own)),
		}), nil
	}
	if j.Status.Broke() && len(found) == 0 {
		return []failure{{
			Outcome: j.Outcome, Course: j.Course, subject: j.String(), gist: strings.Join(cases, "\n"),
			explain: func(p *page) {
				addLog(p, "", j.Log, "")
				p.list("Failed cases:", cases)
			},
		}}
	}
	return found
}

func (c *Cases) failures() (lines []string) {
	if c == nil {
		return nil
	}
	for _, failed := range c.Failed {
		lines = append(lines, words.Join(": ", failed, c.Messages[failed]))
	}
	return lines
}

// Why is the shortest account of how a job broke.
func (j Job) Why() string {
	if cases := j.Cases.failures(); len(cases) > 0 {
		return cases[0]
	}
	if command, _ := j.FirstBroken(); slices.ContainsFunc(command.Ranks, func(e Exit) bool { return e.Code != 0 }) {
		return cmp.Or(command.gist(), j.Reason)
	}
	return j.Reason
}

// Cause is the shortest account of why the run did not pass.
func (r *Run) Cause() string {
	var causes []string
	// What is optional is the cause only if nothing else explains it, as when all lanes are.
	for _, counts := range []bool{true, false} {
		for _, b := range r.Builds {
			if b.Status.Broke() && b.Optional != counts {
				causes = append(causes, "build "+b.Lane+": "+cmp.Or(Gist(b.Cause, b.Tail), b.Reason))
			}
		}
		for _, j := range r.AllJobs() {
			if j.Status.Broke() && j.Required == counts {
				causes = append(causes, j.String()+": "+j.Why())
			}
		}
		causes = append(causes, r.Errors...)
		for _, t := range r.Publishes {
			if t.Status.Broke() && t.Required == counts {
				causes = append(causes, "target "+t.Target+": "+t.Reason)
			}
		}
		for _, h := range r.Hooks {
			if h.Status.Broke() && h.Required == counts {
				causes = append(causes, "hook "+h.Name+": "+cmp.Or(Gist("", h.Tail), h.Reason))
			}
		}
		if i := slices.IndexFunc(r.AllJobs(), func(j Job) bool { return j.Status == Skipped && j.Required }); i >= 0 {
			causes = append(causes, r.AllJobs()[i].String()+": "+r.AllJobs()[i].Reason)
		}
	}
	return words.When(r.Status != Passed, cmp.Or(append(causes, r.Withheld...)...))
}
