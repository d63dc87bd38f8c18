package summary

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// These bound the evidence of one command.
const (
	maxRankLogs   = 8
	maxRankStacks = 3
	maxFrames     = 25
)

// explainCommand shows the command, then the logs of the ranks that caused its end, then the others'.
func explainCommand(j record.Job, p *page, command record.Command, cases []string) {
	p.code(command.Run)
	if tries := len(command.Tries) + 1; tries > 1 {
		p.addf("It failed on all %d tries.", tries)
	}
	p.list("Failed cases:", cases)
	tabulateWaits(j, p, command.Ranks)
	causes, others := blame(command)
	if len(causes) > 0 && len(command.Ranks) > 1 && !slices.ContainsFunc(causes, examined) {
		var numbers []string
		for _, exit := range causes {
			numbers = append(numbers, strconv.Itoa(exit.Rank))
		}
		p.addf("Caused by rank %s.", strings.Join(numbers, ", rank "))
	}
	for _, exit := range slices.Concat(causes, others)[:min(len(command.Ranks), maxRankLogs)] {
		who := "It"
		if len(command.Ranks) > 1 {
			who = rankName(j, exit.Rank)
		}
		addLog(p, who+" "+ending(exit)+".", exit.Log, logtext.Excerpt(exit.Cause, logtext.Tail([]byte(exit.Tail))))
		if examined(exit) {
			p.addf("Its stacks when the time was up, with all threads in %s:", sentence(exit.StacksLog))
			p.code(stacksOf(exit))
		}
	}
	if more := len(command.Ranks) - maxRankLogs; more > 0 {
		p.addf("And %d more ranks, in run.json.", more)
	}
}

func blame(c record.Command) (causes, others []record.Exit) {
	for _, exit := range c.Ranks {
		if exit.Code != 0 && !exit.Stopped {
			causes = append(causes, exit)
		} else {
			others = append(others, exit)
		}
	}
	return causes, others
}

func gistOf(c record.Command) string {
	causes, others := blame(c)
	exits := slices.Concat(causes, others)
	switch {
	case len(exits) == 0:
		return ""
	case examined(exits[0]):
		return "it waited in " + exits[0].Stacks[0].Where
	}
	return logtext.Gist(exits[0].Cause, exits[0].Tail)
}

func examined(e record.Exit) bool { return len(e.Stacks) > 0 }

// tabulateWaits has a row for each place, so that the one rank of many that is elsewhere stands out.
func tabulateWaits(j record.Job, p *page, exits []record.Exit) {
	if !slices.ContainsFunc(exits, examined) {
		return
	}
	var places []string
	who := map[string][]string{}
	for _, exit := range exits {
		stacks := exit.Stacks[:min(len(exit.Stacks), maxRankStacks)]
		if !examined(exit) {
			stacks = []record.Stack{{Where: "nothing: it " + ending(exit)}}
		}
		for _, stack := range stacks {
			if who[stack.Where] == nil {
				places = append(places, stack.Where)
			}
			many := words.When(len(stack.Processes) > 1, fmt.Sprintf(" (%d processes)", len(stack.Processes)))
			who[stack.Where] = append(who[stack.Where], rankName(j, exit.Rank)+many)
		}
	}
	var rows [][]string
	for _, place := range places[:min(len(places), maxItems)] {
		rows = append(rows, []string{words.Few(4, who[place]), literal(place, maxNote)})
	}
	p.table([]string{"rank", "waited in"}, rows)
}

// stacksOf gives the GPUs' state, and the main threads with the innermost frame first.
func stacksOf(e record.Exit) string {
	parts := []string{e.GPUs}
	for _, stack := range e.Stacks[:min(len(e.Stacks), maxRankStacks)] {
		lines := []string{logtext.Shorten("Process "+words.Few(1, stack.Processes), maxNote)}
		for _, frame := range stack.Frames[:min(len(stack.Frames), maxFrames)] {
			lines = append(lines, "  "+logtext.Shorten(frame, maxNote))
		}
		parts = append(parts, strings.Join(lines, "\n")+words.When(len(stack.Frames) > maxFrames, "\n  ..."))
	}
	return words.Join("\n\n", parts...)
}

func rankName(j record.Job, number int) string {
	for _, rank := range j.Ranks {
		if rank.Rank == number && rank.Host != "" {
			return fmt.Sprintf("Rank %d on %s", number, name(rank.Host))
		}
	}
	return fmt.Sprintf("Rank %d", number)
}

func ending(e record.Exit) string {
	switch {
	case e.Stopped || examined(e):
		return "was stopped"
	case e.Code < 0:
		return "was lost"
	}
	return fmt.Sprintf("exited with code %d", e.Code)
}

func addLog(p *page, lead, path, text string) {
	if path != "" {
		lead = words.Join(" ", lead, "Log: "+sentence(path))
	}
	if lead != "" {
		p.add(lead)
	}
	p.code(text)
}
