package supervisor

import (
	"strconv"
	"strings"
)

// Case stands for alike test cases that pytest or unittest ran.
type Case struct {
	// Outcome is passed, failed, skipped or xfailed. Only a failure has a Name, and only that and a skip a Reason.
	Outcome, Name, Reason string
	Times                 int
	// InJUnit is set if the runner wrote a JUnit file too.
	InJUnit bool
}

// Copy is a module of tonight's wheels that a Python imported from somewhere else.
type Copy struct{ Module, File, Python string }

// Observe makes the Pythons of all later commands report their test cases, and the copies that they import of
// what these wheels ship. It puts the lane's packages first in the image's own Python too, and so writes
// into both. Like Put, it does not wait for an answer.
func (c *Conn) Observe(wheels []string) { c.send(message{Op: "observe", Args: wheels}) }

func (cmd Command) takeNote(m message) {
	var words [4]string
	copy(words[:], m.Args)
	switch kind := words[0]; {
	case kind == "copy" && cmd.OnCopy != nil:
		cmd.OnCopy(Copy{Module: words[1], File: words[2], Python: words[3]})
	case kind == "split" && cmd.OnSplit != nil:
		cmd.OnSplit(words[1])
	case kind == "time" && cmd.OnTime != nil:
		seconds, _ := strconv.ParseFloat(words[2], 64)
		cmd.OnTime(words[1], seconds)
	case strings.HasSuffix(kind, "case") && cmd.OnCase != nil:
		cmd.OnCase(Case{Outcome: words[1], Name: words[2], Reason: words[3], Times: int(m.Size), InJUnit: kind == "junit-case"})
	}
}
