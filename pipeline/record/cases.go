package record

import (
	"fmt"
	"regexp"

	"nightwheel/pipeline/job/evidence"
	"nightwheel/pipeline/sys/words"
)

// CountCases sums up cases. An expected failure counts as skipped, as it does in JUnit.
func CountCases(all []evidence.Case) *Cases {
	cases := &Cases{Total: len(all), Failed: []string{}}
	for _, c := range all {
		if c.Outcome == evidence.Skipped || c.Outcome == evidence.XFailed {
			cases.Skipped++
		}
		if c.Outcome != evidence.Failed {
			continue
		}
		cases.Failed = append(cases.Failed, c.Name)
		if c.Reason == "" || len(cases.Messages) >= maxMessages {
			continue
		} else if cases.Messages == nil {
			cases.Messages = map[string]string{}
		}
		cases.Messages[c.Name] = c.Reason
	}
	return cases
}

// Ran is how many cases were not skipped. There are none in nil.
func (c *Cases) Ran() int {
	if c == nil {
		return 0
	}
	return c.Total - c.Skipped
}

// sweepValues ends the name of each round of a sweep.
var sweepValues = regexp.MustCompile(`(?s) \[\w+=.*\]$`)

// MissingJUnit is the reason for which a suite with these commands fails, if a JUnit file should be there and is not.
// Each glob needs a file. So does each round of a sweep, and each shard of a command, if another has written one.
func MissingJUnit(unwritten []string, commands []Command) string {
	if len(unwritten) > 0 {
		return fmt.Sprintf("no command wrote the JUnit file %s, so its tests may not have run: "+
			"have one write it in the working folder, or mend the suite's junit", words.Commas(unwritten...))
	}
	family := func(c Command) [2]string { return [2]string{c.Run, sweepValues.ReplaceAllString(c.Name, "")} }
	writes := map[[2]string]bool{}
	for _, c := range commands {
		writes[family(c)] = writes[family(c)] || c.Reports > 0
	}
	for _, c := range commands {
		if c.Reports == 0 && writes[family(c)] {
			return fmt.Sprintf("%s wrote no JUnit file, although another round or shard of it did, "+
				"so its tests may not have run: have each write one", c.Title())
		}
	}
	return ""
}

// maxMessages is as many as a summary shows.
const maxMessages = 20
