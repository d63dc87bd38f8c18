package plan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// page lays out text for a terminal: sections, entries, and their labelled fields.
type page struct{ strings.Builder }

const labelWidth = 16

func (pg *page) section(title string) { pg.WriteString("\n" + title + "\n") }

func (pg *page) entry(text string) { pg.WriteString("  " + strings.TrimRight(text, " ") + "\n") }

// list writes a section of plain entries, if there are any.
func (pg *page) list(title string, entries []string) {
	if len(entries) > 0 {
		pg.section(title)
	}
	for _, text := range entries {
		pg.entry(text)
	}
}

// field writes each line of the values beside a label, and nothing if they are empty.
func (pg *page) field(label string, values ...string) {
	for _, value := range values {
		for line := range strings.Lines(value) {
			pg.entry(fmt.Sprintf("  %-*s%s", labelWidth, label, strings.TrimRight(line, "\n")))
			label = ""
		}
	}
}

// when gives text, or nothing if the condition is false.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// commas joins the parts that are not empty.
func commas(parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), ", ")
}

// prefixed gives nothing for an empty value.
func prefixed(prefix, value string) string { return when(value != "", prefix+value) }

func count(n int, noun string) string { return fmt.Sprintf("%d %s%s", n, noun, when(n != 1, "s")) }

// duration leaves out the zeros that time.Duration ends with.
func duration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// assignments gives NAME=VALUE in order, with quotes where a value would not read as one word.
func assignments[V any](values map[string]V) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := fmt.Sprint(values[name])
		if strings.ContainsAny(value, " \t\r\n") {
			value = strconv.Quote(value)
		}
		list = append(list, name+"="+value)
	}
	return list
}

func pairs[V any](values map[string]V) string { return strings.Join(assignments(values), " ") }
