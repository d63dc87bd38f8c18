package summary

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// maxFailures keeps a night on which everything breaks within the 1 MiB that GitHub shows.
const maxFailures = 10

// failure is a part of the run that broke.
type failure struct {
	record.Outcome
	record.Course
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

// onlyExitCode is a reason that the table of steps has already given, and that says less than the log.
var onlyExitCode = regexp.MustCompile(`^the build ended with exit code \d+$`)

func (f failure) key() string {
	return fmt.Sprintf("%q %q %s", f.kind, f.command, incidental.ReplaceAllString(f.Reason+"\n"+f.gist, ""))
}

func explainFailures(r *record.Run, p *page) {
	var failures, timeouts [][]failure
	at := map[string]int{}
	for _, f := range runFailures(r) {
		groups := &failures
		if f.Status == record.Timeout {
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
		if !onlyExitCode.MatchString(f.Reason) {
			p.message(f.Reason)
		}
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
		text := courseSentence(rest[0].Course)
		same := slices.DeleteFunc(slices.Clone(rest), func(f failure) bool { return courseSentence(f.Course) != text })
		rest = slices.DeleteFunc(slices.Clone(rest), func(f failure) bool { return courseSentence(f.Course) == text })
		if text != "" {
			p.add(text + words.When(len(same) < len(alike), " ("+subjects(same)+")"))
		}
	}
}

func courseSentence(c record.Course) string {
	passed := words.When(c.LastPassed != "", "It last passed on "+name(c.LastPassed)+".")
	if c.FailingSince != "" {
		return words.Join(" ", "**Failing since "+name(c.FailingSince)+".**", passed)
	}
	return words.Prefixed("**New.** ", passed)
}

func runFailures(r *record.Run) (found []failure) {
	for _, build := range r.Builds {
		if build.Status.Broke() {
			found = append(found, failure{
				Outcome: build.Outcome, Course: build.Course, kind: "build", subject: build.Lane,
				gist:    logtext.Gist(build.Cause, build.Tail),
				explain: func(p *page) { addLog(p, "", build.Log, logtext.Excerpt(build.Cause, build.Tail)) },
				advice:  buildAdvice(build),
			})
		}
	}
	for _, job := range r.AllJobs() {
		found = append(found, jobFailures(job)...)
	}
	whole := record.Course{Repeat: r.Repeat}
	for _, publish := range r.Publishes {
		if publish.Status.Broke() {
			found = append(found, failure{Outcome: publish.Outcome, Course: whole, kind: "publish", subject: publish.Target})
		}
	}
	for _, hook := range r.Hooks {
		if hook.Status.Broke() {
			found = append(found, failure{
				Outcome: hook.Outcome, Course: whole, kind: "hook", subject: hook.Name + " after " + hook.After, gist: hook.Tail,
				explain: func(p *page) { addLog(p, "", hook.Log, logtext.Tail([]byte(hook.Tail))) },
			})
		}
	}
	return found
}

// jobFailures has one for each command that broke, or else the job's own. The first shows the failed cases.
func jobFailures(j record.Job) (found []failure) {
	cases := caseFailures(j.Cases)
	for _, command := range j.Commands {
		if !command.Status.Broke() {
			continue
		}
		own := cases
		found, cases = append(found, failure{
			Outcome: command.Outcome, Course: j.Course, subject: j.String(), command: command.Title(), later: len(found),
			gist:    gistOf(command) + strings.Join(own, "\n"),
			explain: func(p *page) { explainCommand(j, p, command, own) },
			advice:  words.When(j.JobID != plan.InstallJob(j.Lane), commandAdvice(command, own)),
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

func caseFailures(c *record.Cases) (lines []string) {
	if c == nil {
		return nil
	}
	for _, failed := range c.Failed {
		lines = append(lines, words.Join(": ", failed, c.Messages[failed]))
	}
	return lines
}
