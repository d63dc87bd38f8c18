package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/words"
)

// Summary returns the run as a short page for a terminal and for GitHub. What
// it has no room for is in run.json.
func (r *Run) Summary() string {
	var p page
	headline := fmt.Sprintf("%s: %s", cmp.Or(words.Join(" ", name(r.Project), name(r.Version)), "nightwheel"), r.Status.Settled())
	if r.Promoted {
		headline += ", promoted" + words.When(len(r.Gaps) > 0, " without "+words.Count(len(r.Gaps), "optional lane"))
	}
	headline += words.Prefixed(", unchanged since ", name(r.Unchanged))
	if n := len(slices.DeleteFunc(r.AllJobs(), func(j Job) bool { return !j.Flaky })); n > 0 {
		headline += ", with " + words.Count(n, "flaky job")
	}
	p.add("## " + headline)
	p.message(r.Reason)
	if len(r.Errors) > 0 {
		p.add("### Errors")
	}
	for _, text := range r.Errors {
		p.message(text)
	}
	r.tabulateWork(&p)
	for _, job := range r.Jobs {
		job.tabulateCommands(&p)
	}
	r.explainFailures(&p)
	r.tabulateMetrics(&p)
	r.listTries(&p)
	r.listChanges(&p)
	r.tabulatePublishes(&p)
	r.tabulateHooks(&p)
	p.listAll("### Required suites that were left out", r.LeftOut)
	p.list("### Warnings", r.allWarnings())
	if !r.Promoted {
		p.list("### Why nothing was promoted", r.Withheld)
	} else {
		p.list("### Optional lanes that were not promoted", slices.Sorted(maps.Values(r.Gaps)))
	}
	if times := r.times(); times != "" {
		p.add("Time: " + times)
	}
	if r.Status == Passed && len(r.Install) > 0 {
		p.add("### Install")
		p.code(strings.Join(r.Install, "\n"))
	}
	p.list("### What a user must have first", r.needs())
	return p.String()
}

func (o Outcome) row(title string, required bool, notes ...string) []string {
	result := string(o.Status.Settled())
	if !required && o.Status != Passed {
		result += " (optional)"
	}
	return []string{title, result, duration(o.Seconds), words.Join("; ", append([]string{literal(o.Reason, maxNote)}, notes...)...)}
}

// flaky marks the row of something that passed only on a later try.
func flaky(is bool, row []string) []string {
	if is {
		row[1] = "flaky"
	}
	return row
}

func columns(first string) []string { return []string{first, "result", "time", "notes"} }

func (r *Run) tabulateWork(p *page) {
	var rows [][]string
	for _, build := range r.Builds {
		rows = append(rows, flaky(len(build.Tries) > 0 && build.Status == Passed, build.row("build "+name(build.Lane), !build.Optional, build.cacheNote())))
	}
	for _, job := range r.Installs {
		rows = append(rows, flaky(job.Flaky, job.row("install "+name(job.Lane), job.Required)))
	}
	for _, job := range r.Jobs {
		rows = append(rows, flaky(job.Flaky, job.row("test "+name(job.String()), job.Required, job.Cases.note())))
	}
	p.table(columns("step"), rows)
}

func (b Build) cacheNote() string {
	calls := b.CacheHits + b.CacheMisses
	switch {
	case b.Reused:
		return "reused"
	case calls == 0:
		return ""
	}
	note := fmt.Sprintf("cache hits %d%% (%d of %d)", 100*b.CacheHits/calls, b.CacheHits, calls)
	if kernels := b.GPUHits + b.GPUMisses; kernels > 0 {
		note += fmt.Sprintf(", for the GPU %d of %d", b.GPUHits, kernels)
	}
	return note
}

func (c *Cases) note() string {
	if c == nil || c.Total == 0 {
		return ""
	}
	failed := len(c.Failed)
	return "cases: " + tally(map[Status]int{Passed: c.Total - c.Skipped - failed, Skipped: c.Skipped, Failed: failed})
}

func tally(counts map[Status]int) string {
	var parts []string
	for _, status := range bestToWorst {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

func (c Command) title() string { return cmp.Or(c.Name, c.Run) }

// tabulateCommands leaves out set-up that passed. Of a job with very many
// commands it gives the counts, and the first of those that broke.
func (j Job) tabulateCommands(p *page) {
	commands := slices.DeleteFunc(slices.Clone(j.Commands), func(c Command) bool { return c.Setup && c.Status == Passed && !c.Flaky })
	if len(commands) == 0 || len(commands) == 1 && j.Status == Passed {
		return
	}
	p.add("### " + name(j.String()))
	if len(commands) > maxItems {
		counts := map[Status]int{}
		for _, command := range commands {
			counts[command.Status.Settled()]++
		}
		p.addf("%d commands: %s. All are in run.json.", len(commands), tally(counts))
		commands = slices.DeleteFunc(commands, func(c Command) bool { return !c.Status.Broke() && !c.Flaky })
	}
	var rows [][]string
	for _, command := range commands[:min(len(commands), maxItems)] {
		rows = append(rows, flaky(command.Flaky, command.row(name(command.title()), true)))
	}
	p.table(columns("command"), rows)
}

func (r *Run) tabulatePublishes(p *page) {
	if len(r.Publishes) == 0 {
		return
	}
	var rows [][]string
	var notes []string
	for _, publish := range r.Publishes {
		promoted := ""
		if publish.Promoted {
			promoted = "promoted"
		}
		rows = append(rows, publish.row(name(publish.Target+" ("+publish.Type+")"), publish.Required, promoted))
		for _, note := range publish.Notes {
			notes = append(notes, publish.Target+": "+note)
		}
	}
	p.add("### Publishing")
	p.table(columns("target"), rows)
	p.list("Notes:", notes)
}

func (h Hook) title() string { return name(h.Name + " after " + h.After) }

func (r *Run) tabulateHooks(p *page) {
	if len(r.Hooks) == 0 {
		return
	}
	var rows [][]string
	for _, hook := range r.Hooks {
		rows = append(rows, hook.row(hook.title(), hook.Required))
	}
	p.add("### Hooks")
	p.table(columns("hook"), rows)
	for _, hook := range r.Hooks {
		if strings.TrimSpace(hook.Summary) != "" {
			p.addf("From %s:", hook.title())
			p.quote(hook.Summary)
		}
	}
}

func (r *Run) allWarnings() []string {
	warnings := slices.Clone(r.Warnings)
	for _, job := range r.AllJobs() {
		for _, warning := range job.Warnings {
			warnings = append(warnings, job.String()+": "+warning)
		}
	}
	return warnings
}

func (r *Run) times() string {
	var parts []string
	for _, stage := range append(slices.Clone(r.Stages), Stage{"total", r.Seconds}) {
		if stage.Seconds > 0 {
			parts = append(parts, name(stage.Name)+" "+duration(stage.Seconds))
		}
	}
	return strings.Join(parts, ", ")
}
