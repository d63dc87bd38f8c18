// Package words joins text for people, and for a shell.
package words

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// When gives text, or nothing if the condition is false.
func When(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// Prefixed gives nothing for an empty value.
func Prefixed(prefix, value string) string { return When(value != "", prefix+value) }

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// Commas lists the parts that are not empty.
func Commas(parts ...string) string { return Join(", ", parts...) }

// Few lists the first items, and counts the rest.
func Few(most int, items []string) string {
	if more := len(items) - most; more > 0 {
		return fmt.Sprintf("%s and %d more", Commas(items[:most]...), more)
	}
	return Commas(items...)
}

// Count gives a number with its noun, as in "2 nodes".
func Count(n int, noun string) string { return fmt.Sprintf("%d %s%s", n, noun, When(n != 1, "s")) }

// Duration leaves out the zeros that time.Duration ends with.
func Duration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// plainWord does not start with =, which zsh would expand.
var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// Shell writes a command so that a shell reads each argument as it is. It quotes only those that need it.
func Shell(args ...string) string {
	quoted := slices.Clone(args)
	for i, arg := range args {
		if !plainWord.MatchString(arg) {
			quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
