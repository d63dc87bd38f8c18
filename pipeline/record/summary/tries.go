package summary

import (
	"fmt"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// listTries shows each try that a later one has followed.
func listTries(r *record.Run, p *page) {
	var lines []string
	try := func(subject string, number int, outcome record.Outcome, c record.Command) {
		var logs []string
		for _, exit := range c.Ranks {
			logs = append(logs, exit.Log)
		}
		said := words.Join(": ", logtext.Shorten(outcome.Reason, maxNote), logtext.Shorten(gistOf(c), maxNote))
		lines = append(lines, fmt.Sprintf("%s, try %d: %s%s",
			subject, number+1, said, words.Prefixed(". Log: ", words.Few(2, logs))))
	}
	for _, build := range r.Builds {
		for i, earlier := range build.Tries {
			try("build "+build.Lane, i, earlier.Outcome,
				record.Command{Ranks: []record.Exit{{Log: earlier.Log, Cause: earlier.Cause, Tail: earlier.Tail}}})
		}
	}
	for _, job := range r.AllJobs() {
		for i, earlier := range job.Tries {
			command, _ := earlier.FirstBroken()
			if earlier.Log != "" {
				command.Ranks = []record.Exit{{Log: earlier.Log}}
			}
			try(job.String(), i, earlier.Outcome, command)
		}
		for _, command := range job.Commands {
			for i, earlier := range command.Tries {
				try(job.String()+": "+logtext.Shorten(command.Title(), maxName), i, earlier.Outcome, earlier)
			}
		}
		if job.Cases != nil && len(job.Cases.Flaky) > 0 {
			flakes := logtext.Shorten(words.Few(8, job.Cases.Flaky), maxNote)
			lines = append(lines, fmt.Sprintf("%s: %s failed, and then passed", job, flakes))
		}
	}
	p.list("### Earlier tries", lines)
}
