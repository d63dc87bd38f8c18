package supervisor

import (
	"strconv"
	"strings"

	"nightwheel/pipeline/job/evidence"
)

// Copy is a module of tonight's wheels that a Python imported from somewhere else.
type Copy struct{ Module, File, Python string }

// Observe makes the Pythons of all later commands report their test cases, and the copies that they import of
// what these wheels ship. It puts the lane's packages first in the image's own Python too, and so writes
// into both. Like Put, it does not wait for an answer.
func (c *Conn) Observe(wheels []string) { c.send(message{Op: "observe", Args: wheels}) }

func (cmd Command) takeNote(note []string) {
	var words [6]string
	copy(words[:], note)
	switch kind := words[0]; {
	case kind == "copy" && cmd.OnCopy != nil:
		cmd.OnCopy(Copy{Module: words[1], File: words[2], Python: words[3]})
	case kind == "split" && cmd.OnSplit != nil:
		cmd.OnSplit(words[1])
	case kind == "time" && cmd.OnTime != nil:
		seconds, _ := strconv.ParseFloat(words[2], 64)
		cmd.OnTime(words[1], seconds)
	default:
		if n, known := sessionNote(words); known && cmd.OnNote != nil {
			cmd.OnNote(n)
		}
	}
}

// sessionNote reads the words that images/scripts/nightwheel_cases.py and the supervisor write.
func sessionNote(words [6]string) (_ evidence.Note, known bool) {
	n := evidence.Note{Kind: evidence.Kind(words[0]), Session: words[1]}
	switch n.Kind {
	case evidence.Begin:
		n.Runner, n.PIDs = words[2], strings.Fields(words[3])
	case evidence.Ready:
		n.File, n.Name = words[2], words[3]
	case evidence.Start, evidence.Result:
		n.Name, n.Outcome, n.Reason, n.File = words[2], evidence.Outcome(words[3]), words[4], words[5]
	case evidence.End:
		n.Status, _ = strconv.Atoi(words[2])
		n.Count, _ = strconv.Atoi(words[3]) // none is a count that does not add up
		n.Reason = words[4]
	case evidence.Alive:
		n.PIDs, n.Runner = []string{words[2]}, words[3]
	case evidence.Damaged:
	default:
		return n, false
	}
	return n, true
}
