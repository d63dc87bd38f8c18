// Package evidence weighs what a job's commands have left: their exit codes, the notes of their test runners, and
// their JUnit files. Any of the three can fail the job, and so can one that should be there and is not.
// It reads no clock, file or connection.
package evidence

// Job is the evidence of a job's commands.
type Job struct {
	Commands []Command
	// Globs are the suite's junit.
	Globs []string
	// Unfinished is set if these are only some of the commands.
	// A session that runs on in the background is then left for later.
	Unfinished bool
}

// Command is one command with all its tries. The last is the one that must pass.
type Command struct {
	Name  string
	Tries []Try
}

// Try has what each rank gave.
type Try []Rank

// Rank is how one try of a command went on one rank.
type Rank struct {
	Code int
	// Stopped is set if the command was ended from outside, so that the test which it was in is not to blame.
	Stopped bool
	Notes   []Note
	Reports []Report
}

// Kind says what a note tells, and so which of its fields are set.
type Kind string

// A session notes Begin, Ready, a Start and a Result for each test, and End.
const (
	// Begin has the Runner, and as PIDs its process and those above it.
	Begin Kind = "begin"
	// Ready comes before the tests. Their names are relative to the folder File, and JUnit puts Name before them.
	Ready Kind = "ready"
	// Start has the Name of a test.
	Start Kind = "start"
	// Result has a Name and an Outcome, and may have a Reason and the test's File.
	Result Kind = "case"
	// End has the Status in pytest's exit codes, the Count of the session's notes, and a Reason if it was cut short.
	End Kind = "end"
	// Alive is the supervisor's note of a process that outlived the command. It has a Runner if it looks like one.
	Alive Kind = "alive"
	// Damaged is the supervisor's note that it could not read all others.
	Damaged Kind = "damaged"
)

// Note is something that a test runner was seen to do.
type Note struct {
	Kind    Kind
	Session string
	// Order is its place among all the notes of its rank.
	Order              int
	Runner             string
	PIDs               []string
	Name, Reason, File string
	Outcome            Outcome
	Status, Count      int
}

// Outcome is how a test case ended.
type Outcome string

// The first four are those that JUnit knows too.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
	XFailed Outcome = "xfailed"
	// Broken is the failure of a module or a class as a whole, as when it cannot be imported.
	Broken Outcome = "broken"
	// Rerun is a failure after which the runner itself tries the test again.
	Rerun Outcome = "rerun"
	// Unrun is a test that was collected, and that the session stopped short of.
	Unrun Outcome = "unrun"
)

func (o Outcome) isFailure() bool { return o == Failed || o == Broken || o == Rerun }

func (o Outcome) isPass() bool { return o == Passed || o == XFailed }

// Case is a test case with its outcome.
type Case struct {
	Name, Reason string
	Outcome      Outcome
	// Flaky is set if it passed only after it had failed.
	Flaky bool
}

// Report is a file that a command wrote and that the suite's junit matches.
type Report struct {
	Path  string
	Globs []string
	Cases []Case
	// Problem says why it cannot be read.
	Problem string
}
