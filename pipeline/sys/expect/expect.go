// Package expect holds the assertions that the tests share. Only NoError ends a test.
package expect

import (
	"reflect"
	"slices"
	"strings"
)

// Test is a test, a benchmark or a property's run.
type Test interface {
	Helper()
	Errorf(format string, args ...any)
	Fatal(args ...any)
}

// NoError ends the test if there is one.
func NoError(t Test, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Error wants one whose message has all the parts.
func Error(t Test, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("got no error, want one with %q", parts)
		return
	}
	Contains(t, err.Error(), parts...)
}

// Equal compares deeply, and names what differs.
func Equal[T any](t Test, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\ngot  %#v\nwant %#v", what, got, want)
	}
}

// Same is Equal where the line says enough.
func Same[T any](t Test, got, want T) {
	t.Helper()
	Equal(t, "values differ", got, want)
}

// List wants just these items, in this order.
func List(t Test, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Contains wants all the parts in the text.
func Contains(t Test, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text[max(0, len(text)-4000):])
		}
	}
}

// Lacks wants none of the parts in the text.
func Lacks(t Test, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if i := strings.Index(text, part); i >= 0 {
			t.Errorf("want no %q, but found:\n%s", part, text[max(0, i-300):min(len(text), i+300)])
		}
	}
}
