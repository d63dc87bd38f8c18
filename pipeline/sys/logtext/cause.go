package logtext

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

var (
	// toolError leaves out what only says that another program has failed, such as make's and pip's last words.
	toolError = anyOf(
		`:\d+(:\d+)?: ((fatal )?error|Error|ERROR):`, // gcc, clang, hipcc, as, Meson
		`\(\d+\): (catastrophic )?error`,             // nvcc
		`^\s*(nvcc|ptxas|nvlink|fatbinary)\b.*\b(fatal|error) *:`,
		`(^|[\s/-])(gcc|[gc]\+\+|cc(1|1plus)?|clang(\+\+)?|hipcc|lld|mold|ld(\.\w+)?)(-\d+)?: (fatal )?error:`,
		`: (undefined reference to|multiple definition of|cannot find -l|relocation \w+ against .* can ?not be used)`,
		`^\s*CMake Error`,
		`^\s*error\[E\d+\]`, // rustc
		`^\s*ERROR: (Could not|No matching|Cannot install|Invalid requirement|`+
			`Package .* requires|.* is not a supported wheel)`,
	)
	leadsToError = anyOf(`In file included from`, `^\s+from \S+:\d+[,:]`,
		`: [Ii]n (\w+ )*(function|instantiation|constructor|destructor)`, `:\s+(recursively )?required (from|by)`)
	nextTopic = anyOf(`\b[Ww]arning\b`,
		`^\s*(\[ *\d+[%/]|ninja:|g?make(\[\d+\])?:|FAILED:|-- |error: command|Traceback|To fix this)`)
)

const (
	linesBefore, linesAfter = 6, 10
	maxCauseLine            = 400
)

// Cause gives the first error of a compiler, a linker, CMake or pip in a log, with the lines that explain it.
// It is empty if there is none. Redact the log first.
func Cause(log []byte) string {
	lines := bytes.Split(log, []byte("\n"))
	text := func(i int) string { return strings.TrimRight(Plain(string(lines[i])), " \t") }
	at := slices.IndexFunc(lines, func(line []byte) bool {
		return mayBeError(line) && toolError.MatchString(Plain(string(line)))
	})
	if at < 0 {
		return ""
	}
	from, to := at, at+1
	for from > max(0, at-linesBefore) && leadsToError.MatchString(text(from-1)) {
		from--
	}
	for to < min(len(lines), at+1+linesAfter) && !endsError(text(to)) {
		to++
	}
	var shown []string
	for i := from; i < to; i++ {
		shown = append(shown, Shorten(text(i), maxCauseLine))
	}
	return strings.TrimRight(strings.Join(shown, "\n"), "\n")
}

func endsError(line string) bool {
	return nextTopic.MatchString(line) || leadsToError.MatchString(line) && !strings.Contains(line, ": note: ")
}

// mayBeError spares most lines of a long log the patterns, which are slow.
func mayBeError(line []byte) bool {
	return slices.ContainsFunc(
		[]string{"rror", "RROR", "fatal", "undefined ref", "multiple def", "cannot find", "relocation"},
		func(word string) bool { return bytes.Contains(line, []byte(word)) })
}

// Gist is the line of a failure's evidence that says most: its cause's error, or else the last of its tail.
func Gist(cause, tail string) string {
	lines := strings.Split(cause, "\n")
	if i := slices.IndexFunc(lines, toolError.MatchString); i >= 0 {
		// CMake says only where on that line, and what on the next.
		if strings.HasSuffix(lines[i], ":") && i+1 < len(lines) {
			return strings.TrimSpace(lines[i]) + " " + strings.TrimSpace(lines[i+1])
		}
		return strings.TrimSpace(lines[i])
	}
	return strings.TrimSpace(tail[strings.LastIndex(tail, "\n")+1:])
}

// Excerpt is a tail, with the cause before it if it lacks that.
// Its end is always shown, as a first error may be only a probe's.
func Excerpt(cause, tail string) string {
	upToCut, _, _ := strings.Cut(cause+"\n", "...\n") // a long line of a cause is shortened
	if strings.Contains(tail+"\n", upToCut) || cause == "" {
		return tail
	}
	const keep = 8
	lines := strings.Split(tail, "\n")
	return cause + "\n[...]\n" + strings.Join(lines[max(0, len(lines)-keep):], "\n")
}
