package evidence

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrNotJUnit is the error for a whole XML file of another kind, such as a coverage report.
var ErrNotJUnit = errors.New("it is XML, but has no <testsuite>")

// element is any element of a JUnit file. Tools differ too much for a struct of each.
type element struct {
	XMLName  xml.Name
	Name     string    `xml:"name,attr"`
	Class    string    `xml:"classname,attr"`
	Status   string    `xml:"status,attr"`
	Result   string    `xml:"result,attr"`
	Type     string    `xml:"type,attr"`
	Message  string    `xml:"message,attr"`
	Failures string    `xml:"failures,attr"`
	Errors   string    `xml:"errors,attr"`
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// ReadJUnit gives the cases of a file that holds exactly one whole report.
func ReadJUnit(file []byte) ([]Case, error) {
	root, err := onlyRoot(file)
	if err != nil {
		return nil, err
	}
	if root.find("testsuites", "testsuite", "testcase") == nil {
		return nil, ErrNotJUnit
	}
	return root.cases(), nil
}

// A test's output is often in the file as it came, with characters that XML forbids.
var (
	controlReference = regexp.MustCompile(`&#(?:0*(?:[0-8]|1[124-9]|2\d|3[01])|x0*(?i:[0-8bcef]|1[0-9a-f]));`)
	newerVersion     = regexp.MustCompile(`^(\x{FEFF}?\s*<\?xml version=.1\.)1`)
)

func withoutControls(r rune) rune {
	if r < ' ' && r != '\n' && r != '\t' || r == 0xFFFE || r == 0xFFFF {
		return -1
	}
	return r
}

func onlyRoot(file []byte) (root *element, _ error) {
	file = controlReference.ReplaceAll(bytes.Map(withoutControls, file), nil)
	decoder := xml.NewDecoder(bytes.NewReader(newerVersion.ReplaceAll(file, []byte("${1}0"))))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	for {
		token, err := decoder.Token()
		start, isStart := token.(xml.StartElement)
		declaration, _ := token.(xml.ProcInst)
		switch {
		case root != nil && (isStart || declaration.Target == "xml"):
			return nil, errors.New("it holds a second report after the first")
		case isStart:
			root = &element{}
			err = decoder.DecodeElement(root, &start)
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("it holds no XML")
		case errors.Is(err, io.EOF):
			return root, nil
		}
		if syntax, is := errors.AsType[*xml.SyntaxError](err); is && strings.Contains(syntax.Msg, "unexpected EOF") {
			return nil, errors.New("it is cut short")
		} else if err != nil {
			return nil, err
		}
	}
}

// isOutput is set for what a test printed, in which a tag means nothing.
func (e *element) isOutput() bool { return strings.HasPrefix(e.XMLName.Local, "system-") }

// find gives the first element with one of the names, at any depth.
func (e *element) find(names ...string) *element {
	if slices.Contains(names, e.XMLName.Local) {
		return e
	}
	for i := range e.Children {
		if found := e.Children[i].find(names...); found != nil && !e.isOutput() {
			return found
		}
	}
	return nil
}

func (e *element) says() string { return strings.TrimSpace(cmp.Or(e.Message, e.Text)) }

// cases also has a failed one for a failure that belongs to no case, and for one that only a suite's totals tell of.
func (e *element) cases() (cases []Case) {
	if e.XMLName.Local == "testcase" {
		cases = append(cases, e.asCase())
	}
	isSuite := strings.HasPrefix(e.XMLName.Local, "testsuite")
	name := cmp.Or(e.Name, e.XMLName.Local)
	for i := range e.Children {
		switch child := &e.Children[i]; {
		case isSuite && (child.XMLName.Local == "failure" || child.XMLName.Local == "error"):
			cases = append(cases, Case{Name: name, Outcome: Failed, Reason: child.says()})
		case !child.isOutput():
			cases = append(cases, child.cases()...)
		}
	}
	told := number(e.Failures) + number(e.Errors)
	if isSuite && told > 0 && !slices.ContainsFunc(cases, func(c Case) bool { return c.Outcome == Failed || c.Flaky }) {
		reason := fmt.Sprintf("the suite counts %d as failed, and lists none of them", told)
		cases = append(cases, Case{Name: name, Outcome: Failed, Reason: reason})
	}
	return cases
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text)) // tools leave it empty for none
	return n
}

// ctestCouldNotRun are the reasons for which CTest fails a test, and yet reports it as skipped.
var ctestCouldNotRun = []string{
	"Unable to find executable", "Required Files Missing", "Fixture dependency failed", "Insufficient resources",
	"Missing Configuration", "Failed to change working directory", "Failed to start",
}

func (e *element) asCase() Case {
	c := Case{Name: strings.TrimPrefix(e.Class+"."+e.Name, "."), Outcome: Passed}
	failure, skip, status := e.find("failure", "error"), e.find("skipped"), strings.ToLower(e.Status)
	switch {
	case failure != nil:
		c.Outcome, c.Reason = Failed, failure.says()
	case slices.Contains([]string{"fail", "failed", "failure", "error"}, status):
		c.Outcome = Failed
	case skip != nil && status == "notrun" && slices.Contains(ctestCouldNotRun, skip.Message):
		c.Outcome, c.Reason = Failed, skip.Message
	case skip != nil && skip.Type == "pytest.xfail":
		c.Outcome = XFailed
	case skip != nil:
		c.Outcome, c.Reason = Skipped, skip.says()
	case slices.Contains([]string{"notrun", "disabled", "skipped"}, status), e.Result == "skipped":
		c.Outcome = Skipped
	default:
		// These are Surefire's names for the earlier tries of a case that passed.
		c.Flaky = e.find("flakyFailure", "flakyError") != nil
	}
	return c
}
