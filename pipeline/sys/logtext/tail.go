// Package logtext makes a log fit to read: its first error, its end, and its text as a terminal shows it.
package logtext

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	tailLines = 30
	tailBytes = 4 << 10
	// tailWindow is how much of a log is looked at; colours and progress bars can be most of it.
	tailWindow = 256 << 10
)

// Tail returns the end of a log as plain text: 30 lines, or fewer if they pass
// 4 KiB. Redact the log first, as a secret that is cut is no longer recognised.
func Tail(log []byte) string {
	text := Plain(string(log[max(0, len(log)-tailWindow):]))
	lines := strings.Split(strings.TrimRight(text, " \t\n"), "\n")
	text = strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
	return strings.ToValidUTF8(text[max(0, len(text)-tailBytes):], "")
}

var (
	// escapes matches ECMA-48's control sequences, control strings and short escapes.
	escapes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(\x07|\x1b\\)|[ -/]*[0-~])`)
	// overwritten matches what a progress bar has drawn over, and the first character after it.
	overwritten = regexp.MustCompile(`(?m)^.*\r([^\r\n])`)
)

// Plain returns what a terminal would show of text, as valid UTF-8 whose only
// control characters are newlines and tabs.
func Plain(text string) string {
	text = overwritten.ReplaceAllString(escapes.ReplaceAllString(text, ""), "$1")
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// Line gives what a terminal would show of text, on one line of up to so many characters.
func Line(text string, limit int) string {
	return Shorten(strings.Join(strings.Fields(Plain(text)), " "), limit)
}

// Shorten cuts text to so many characters.
func Shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return fmt.Sprintf("%.*s...", limit-3, text)
}
