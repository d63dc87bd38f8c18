package summary

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// junitSuite is a <testsuite>, or the <testsuites> around them.
type junitSuite struct {
	XMLName  xml.Name
	Name     string       `xml:"name,attr,omitempty"`
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Skipped  int          `xml:"skipped,attr"`
	Time     string       `xml:"time,attr"`
	Suites   []junitSuite `xml:"testsuite"`
	Cases    []junitCase  `xml:"testcase"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Time    string     `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
	// Flakes are the earlier tries of a case that passed, and Reruns those of one that did not,
	// as Maven's Surefire writes them.
	Flakes []junitTry `xml:"flakyFailure"`
	Reruns []junitTry `xml:"rerunFailure"`
}

type junitTry struct {
	Type    record.Status `xml:"type,attr"`
	Message string        `xml:"message,attr"`
	Trace   string        `xml:"stackTrace"`
}

type junitNote struct {
	Type    record.Status `xml:"type,attr"`
	Message string        `xml:"message,attr"`
	Text    string        `xml:",chardata"`
}

// JUnit returns the job as JUnit XML, with a test case for each command, and
// one named "job" if the commands do not show how the job ended, or it had earlier tries.
func JUnit(j record.Job) ([]byte, error) {
	suite := junitSuite{XMLName: xml.Name{Local: "testsuite"}, Name: j.String(), Time: junitTime(j.Seconds)}
	for _, command := range j.Commands {
		var tries []junitTry
		for _, try := range command.Tries {
			tries = append(tries, junitTry{try.Status, logtext.Plain(try.Reason), transcript(try)})
		}
		suite.add(command.Title(), command.Outcome, transcript(command), tries)
	}
	shown := slices.ContainsFunc(j.Commands, func(c record.Command) bool { return !j.Status.WorseThan(c.Status) })
	var tries []junitTry
	for _, try := range j.Tries {
		command, _ := try.FirstBroken()
		tries = append(tries, junitTry{try.Status, logtext.Plain(try.Reason), transcript(command)})
	}
	if !shown || len(tries) > 0 {
		suite.add("job", j.Outcome, "", tries)
	}
	root := suite
	root.XMLName.Local, root.Cases, root.Suites = "testsuites", nil, []junitSuite{suite}
	data, err := xml.MarshalIndent(root, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("write JUnit for %s: %w", j.JobID, err)
	}
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data), nil
}

func (s *junitSuite) add(name string, outcome record.Outcome, text string, tries []junitTry) {
	c := junitCase{Class: s.Name, Name: logtext.Plain(name), Time: junitTime(outcome.Seconds), Reruns: tries}
	status := outcome.Status.Settled()
	note := &junitNote{Type: status, Message: cmp.Or(logtext.Plain(outcome.Reason), string(status)), Text: text}
	switch status {
	case record.Passed:
		c.Flakes, c.Reruns = tries, nil
	case record.Skipped:
		c.Skipped = note
		s.Skipped++
	case record.Failed, record.Timeout:
		c.Failure = note
		s.Failures++
	case record.Error:
		c.Error = note
		s.Errors++
	}
	s.Cases = append(s.Cases, c)
	s.Tests++
}

func junitTime(seconds float64) string { return strconv.FormatFloat(seconds, 'f', 3, 64) }

func transcript(c record.Command) string {
	parts := []string{"$ " + logtext.Plain(c.Run)}
	for _, exit := range c.Ranks {
		parts = append(parts, fmt.Sprintf("rank %d %s; log: %s\n%s", exit.Rank, ending(exit), logtext.Plain(exit.Log),
			logtext.Plain(words.Join("\n\n", logtext.Excerpt(exit.Cause, exit.Tail), stacksOf(exit)))))
	}
	return strings.Join(parts, "\n\n")
}
