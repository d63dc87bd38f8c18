package summary

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"nightwheel/pipeline/sys/logtext"
)

const (
	// maxItems bounds each list, and each job's table of commands.
	maxItems = 20
	// These bound text, in characters.
	maxName     = 80
	maxNote     = 160
	maxSentence = 600
	maxBlock    = 8000
	// maxPadding keeps one long cell from widening every row.
	maxPadding = 48
)

// page is Markdown that also reads well unrendered. Its methods take Markdown,
// except where they say otherwise; name and sentence make that of users' text.
type page struct{ blocks []string }

func (p *page) String() string { return strings.Join(p.blocks, "\n\n") + "\n" }

func (p *page) add(block string) { p.blocks = append(p.blocks, block) }

func (p *page) addf(format string, args ...any) { p.add(fmt.Sprintf(format, args...)) }

// list adds the first of users' sentences under a lead line, or nothing if there are none.
func (p *page) list(lead string, items []string) {
	if more := len(items) - maxItems; more > 0 {
		items = append(items[:maxItems:maxItems], fmt.Sprintf("and %d more, in run.json", more))
	}
	p.listAll(lead, items)
}

func (p *page) listAll(lead string, items []string) {
	if len(items) == 0 {
		return
	}
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+sentence(item))
	}
	if lead != "" {
		p.add(lead)
	}
	p.add(strings.Join(lines, "\n"))
}

// message adds a user's or a tool's message, and keeps its lines if it has several.
func (p *page) message(text string) {
	switch text = strings.TrimSpace(text); {
	case strings.Contains(text, "\n") || len(text) > maxSentence:
		p.code(text)
	case text != "":
		p.add(sentence(text))
	}
}

// code adds users' text as a block that the text cannot close.
func (p *page) code(text string) {
	if text = strings.Trim(logtext.Shorten(logtext.Plain(text), maxBlock), "\n"); text != "" {
		fence := backticks(text, 3)
		p.add(fence + "\n" + text + "\n" + fence)
	}
}

// quote adds users' Markdown; a fence that it leaves open ends with the quote.
func (p *page) quote(markdown string) {
	markdown = strings.Trim(logtext.Shorten(logtext.Plain(markdown), maxBlock), "\n")
	p.add("> " + strings.ReplaceAll(markdown, "\n", "\n> "))
}

// table adds an aligned table, or nothing if there are no rows. It leaves out
// the columns that are empty.
func (p *page) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	lines := make([]string, 2+len(rows))
	for column, title := range header {
		cells, width := []string{title, ""}, 0
		for _, row := range rows {
			cell := strings.ReplaceAll(row[column], "|", `\|`)
			cells, width = append(cells, cell), max(width, utf8.RuneCountInString(cell))
		}
		if width == 0 {
			continue
		}
		width = min(max(width, len(title)), maxPadding)
		cells[1] = strings.Repeat("-", width)
		for i, cell := range cells {
			lines[i] += fmt.Sprintf("| %-*s ", width, cell)
		}
	}
	p.add(strings.Join(lines, "|\n") + "|")
}

func name(text string) string     { return literal(text, maxName) }
func sentence(text string) string { return literal(text, maxSentence) }

// markup matches what GitHub might not show as it is written.
var markup = regexp.MustCompile(strings.Join([]string{
	"[`*~<|\\\\]",                   // always special
	`(^|[^\pL\pN])_|_($|[^\pL\pN])`, // emphasis; snake_case is none
	`\][(\[:]|\[\^`,                 // links and footnotes
	`^([-+#>\[]|\d+[.)]( |$))| #+$`, // the start of a block, the end of a heading
	`&#?\w+;|:[\w+-]+:|\$`,          // entities, emoji and formulas
}, "|"))

// literal returns text on one line. Rather than fill it with backslashes, which
// a terminal would show, it makes a code span of text that has any markup.
func literal(text string, limit int) string {
	text = logtext.Line(text, limit)
	if !markup.MatchString(text) {
		return text
	}
	fence := backticks(text, 1)
	if strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return fence + text + fence
}

var backtickRuns = regexp.MustCompile("`+")

// backticks returns a run of them that is longer than any in text.
func backticks(text string, atLeast int) string {
	for _, run := range backtickRuns.FindAllString(text, -1) {
		atLeast = max(atLeast, len(run)+1)
	}
	return strings.Repeat("`", atLeast)
}

// duration is empty for what took no time because it did not run.
func duration(seconds float64) string {
	switch {
	case seconds == 0:
		return ""
	case seconds < 10:
		return fmt.Sprintf("%.1fs", seconds)
	}
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}
