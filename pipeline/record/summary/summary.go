// Package summary writes a run for people: as Markdown, as JUnit, and as one line of cause.
package summary

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// Of returns the run as a short page for a terminal and for GitHub. What
// it has no room for is in run.json.
func Of(r *record.Run) string {
	var p page
	headline := fmt.Sprintf("%s: %s",
		cmp.Or(words.Join(" ", name(r.Project), name(r.Version)), "nightwheel"), r.Status.Settled())
	if r.Promoted {
		headline += ", promoted" + words.When(len(r.Gaps) > 0, " without "+words.Count(len(r.Gaps), "optional lane"))
	}
	headline += words.Prefixed(", unchanged since ", name(r.Unchanged))
	if n := len(slices.DeleteFunc(r.AllJobs(), func(j record.Job) bool { return !j.Flaky })); n > 0 {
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
	tabulateWork(r, &p)
	for _, job := range r.Jobs {
		tabulateCommands(job, &p)
	}
	listGPUFaults(r, &p)
	explainFailures(r, &p)
	tabulateAudits(auditedWheels(r), &p)
	tabulateMetrics(r, &p)
	listTries(r, &p)
	listChanges(r, &p)
	tabulatePublishes(r, &p)
	tabulateHooks(r, &p)
	p.listAll("### Required suites that were left out", r.LeftOut)
	p.list("### Warnings", allWarnings(r))
	if !r.Promoted {
		p.list("### Why nothing was promoted", r.Withheld)
	} else {
		p.list("### Optional lanes that were not promoted", slices.Sorted(maps.Values(r.Gaps)))
	}
	if times := times(r); times != "" {
		p.add("Time: " + times)
	}
	if r.KeptFor != "" {
		p.add("The engine keeps this run until the next. This fetches its logs and wheels:")
		p.code(r.KeptFor)
	}
	if r.Status == record.Passed && len(r.Install) > 0 {
		p.add("### Install")
		p.code(strings.Join(r.Install, "\n"))
	}
	p.list("### What a user must have first", needs(r))
	return p.String()
}

// OfTry is the short form for a run whose commands have shown their output, and whose logs are not kept.
func OfTry(r *record.Run) string {
	var p page
	for _, text := range r.Errors {
		p.message(text)
	}
	tabulateWork(r, &p)
	for _, build := range r.Builds {
		if excerpt := logtext.Excerpt(build.Cause, build.Tail); excerpt != "" {
			p.code(excerpt)
		} else if build.Status.Broke() {
			p.message(build.Reason)
		}
	}
	for _, job := range r.Jobs {
		command, broke := job.FirstBroken()
		if exit := command.FailedExit(); command.Setup {
			p.code(logtext.Excerpt(exit.Cause, exit.Tail))
		} else if !broke && job.Status != record.Passed && len(job.Reason) > maxNote {
			p.message(job.Reason)
		}
	}
	p.list("### Warnings", allWarnings(r))
	return p.String()
}

func outcomeRow(o record.Outcome, title string, required bool, notes ...string) []string {
	result := string(o.Status.Settled())
	if !required && o.Status != record.Passed {
		result += " (optional)"
	}
	return []string{
		title, result, duration(o.Seconds), words.Join("; ", append([]string{literal(o.Reason, maxNote)}, notes...)...),
	}
}

// flaky marks the row of something that passed only on a later try.
func flaky(is bool, row []string) []string {
	if is {
		row[1] = "flaky"
	}
	return row
}

func columns(first string) []string { return []string{first, "result", "time", "notes"} }

func tabulateWork(r *record.Run, p *page) {
	var rows [][]string
	for _, build := range r.Builds {
		rows = append(rows, flaky(len(build.Tries) > 0 && build.Status == record.Passed,
			outcomeRow(build.Outcome, "build "+name(build.Lane), !build.Optional, cacheNote(build))))
	}
	for _, job := range r.Installs {
		rows = append(rows, flaky(job.Flaky, outcomeRow(job.Outcome, "install "+name(job.Lane), job.Required)))
	}
	for _, job := range r.Jobs {
		rows = append(rows, flaky(job.Flaky,
			outcomeRow(job.Outcome, "test "+name(job.String()), job.Required, casesNote(job.Cases), waitNote(job))))
	}
	p.table(columns("step"), rows)
}

func cacheNote(b record.Build) string {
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
	return words.Join("; ", note, clusterNote(b.Compiles), costNote(b.Compiles))
}

func clusterNote(c record.Compiles) string {
	if c.OnCluster == 0 {
		return ""
	}
	var workers []string
	for _, worker := range slices.Sorted(maps.Keys(c.Workers)) {
		workers = append(workers, fmt.Sprintf("%d on %s", c.Workers[worker], name(worker)))
	}
	const text = "compiled %d here and %d on the cluster (%s)"
	return fmt.Sprintf(text, c.CacheMisses-c.OnCluster, c.OnCluster, words.Few(4, workers))
}

// costNote is empty for a compile that is too small to tune.
func costNote(c record.Compiles) string {
	const worthSeconds, worthBytes = 60, 2e9
	if c.CPUSeconds < worthSeconds && c.PeakMemory < worthBytes {
		return ""
	}
	var slowest []string
	for _, f := range c.Slowest {
		slowest = append(slowest, name(path.Base(f.File))+" "+duration(f.Seconds))
	}
	memory := words.When(c.PeakMemory > 0, fmt.Sprintf("peak memory %.1f GB for one file", float64(c.PeakMemory)/1e9))
	cost := words.Commas("CPU time "+duration(c.CPUSeconds), memory)
	return words.Join("; ", cost, words.Prefixed("slowest: ", words.Commas(slowest...)))
}

func waitNote(j record.Job) string {
	return words.When(j.Waited > 0, "first waited "+duration(j.Waited))
}

func casesNote(c *record.Cases) string {
	if c == nil || c.Total == 0 {
		return ""
	}
	failed := len(c.Failed)
	return "cases: " + tally(map[record.Status]int{
		record.Passed: c.Total - c.Skipped - failed, record.Skipped: c.Skipped, record.Failed: failed,
	})
}

func tally(counts map[record.Status]int) string {
	var parts []string
	for _, status := range []record.Status{record.Passed, record.Skipped, record.Timeout, record.Failed, record.Error} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

// tabulateCommands leaves out set-up that passed. Of a job with very many
// commands it gives the counts, and the first of those that broke.
func tabulateCommands(j record.Job, p *page) {
	commands := slices.DeleteFunc(slices.Clone(j.Commands), func(c record.Command) bool {
		return c.Setup && c.Status == record.Passed && !c.Flaky
	})
	if len(commands) == 0 || len(commands) == 1 && j.Status == record.Passed {
		return
	}
	p.add("### " + name(j.String()))
	if len(commands) > maxItems {
		counts := map[record.Status]int{}
		for _, command := range commands {
			counts[command.Status.Settled()]++
		}
		p.addf("%d commands: %s. All are in run.json.", len(commands), tally(counts))
		commands = slices.DeleteFunc(commands, func(c record.Command) bool { return !c.Status.Broke() && !c.Flaky })
	}
	var rows [][]string
	for _, command := range commands[:min(len(commands), maxItems)] {
		rows = append(rows, flaky(command.Flaky, outcomeRow(command.Outcome, name(command.Title()), true)))
	}
	p.table(columns("command"), rows)
}

func tabulatePublishes(r *record.Run, p *page) {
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
		rows = append(rows,
			outcomeRow(publish.Outcome, name(publish.Target+" ("+publish.Type+")"), publish.Required, promoted))
		for _, note := range publish.Notes {
			notes = append(notes, publish.Target+": "+note)
		}
	}
	p.add("### Publishing")
	p.table(columns("target"), rows)
	p.list("Notes:", notes)
}

func hookTitle(h record.Hook) string { return name(h.Name + " after " + h.After) }

func tabulateHooks(r *record.Run, p *page) {
	if len(r.Hooks) == 0 {
		return
	}
	var rows [][]string
	for _, hook := range r.Hooks {
		rows = append(rows, outcomeRow(hook.Outcome, hookTitle(hook), hook.Required))
	}
	p.add("### Hooks")
	p.table(columns("hook"), rows)
	for _, hook := range r.Hooks {
		if strings.TrimSpace(hook.Summary) != "" {
			p.addf("From %s:", hookTitle(hook))
			p.quote(hook.Summary)
		}
	}
}

func allWarnings(r *record.Run) []string {
	warnings := slices.Clone(r.Warnings)
	for _, job := range r.AllJobs() {
		for _, warning := range job.Warnings {
			warnings = append(warnings, job.String()+": "+warning)
		}
	}
	return warnings
}

// times adds up. Stages that took next to nothing count as other.
func times(r *record.Run) string {
	const least = 0.05
	var parts []string
	other := r.Seconds
	for _, stage := range r.Stages {
		if stage.Seconds >= least {
			parts, other = append(parts, name(stage.Name)+" "+duration(stage.Seconds)), other-stage.Seconds
		}
	}
	return words.Commas(append(parts, words.When(other >= least && parts != nil, "other "+duration(other)),
		words.When(r.Seconds > 0, "total "+duration(r.Seconds)))...)
}

// needs gives a line for each variant whose users must bring something.
func needs(r *record.Run) (lines []string) {
	night := r.Inventory()
	for _, lane := range night {
		line := words.Commas(night.Needs(lane.Variant)...)
		if line = words.When(line != "", words.Join(": ", lane.Variant, line)); line != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}
