package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// maxProblems bounds the errors that one file can give.
const maxProblems = 50

// decoder turns nodes into settings, and gathers all that is wrong on the way.
type decoder struct {
	checkout fs.FS
	// axes are the project's own of the matrix.
	axes []string
	// laneNames is set once the lanes are read.
	laneNames []string
	problems  []problem
}

type problem struct {
	at   *node
	text string
}

// fail notes a problem, unless it follows from one that is known: each key
// gets one, however many lanes inherit it, and none if its table is wrong.
func (d *decoder) fail(n *node, format string, args ...any) {
	known := func(p problem) bool { return p.at == n || n.absent() && p.at == n.parent }
	if !d.full() && !slices.ContainsFunc(d.problems, known) {
		d.problems = append(d.problems, problem{n, fmt.Sprintf(format, args...)})
	}
}

func (d *decoder) full() bool { return len(d.problems) >= maxProblems }

func (d *decoder) err() error {
	slices.SortStableFunc(d.problems, func(a, b problem) int { return cmp.Compare(a.at.line, b.at.line) })
	var errs []error
	for _, p := range d.problems {
		errs = append(errs, fmt.Errorf("%v: %s", p.at, p.text))
	}
	if d.full() {
		errs = append(errs, fmt.Errorf("stopped after %d errors", maxProblems))
	}
	return errors.Join(errs...)
}

func (d *decoder) unknown(n *node, kind, name string, valid []string) {
	if !d.full() {
		d.fail(n, "%v", Unknown(kind, name, valid))
	}
}

func (d *decoder) oneOf(n *node, text string, valid []string) {
	if !slices.Contains(valid, text) {
		d.fail(n, "%q is not one of %s; the nearest is %q", text, strings.Join(valid, ", "), nearest(text, valid))
	}
}

func (d *decoder) require(table *node, keys ...string) {
	for _, key := range keys {
		if !table.has(key) {
			d.fail(table.get(key), "is required")
		}
	}
}

// exists requires the path, if one is given, to be in the checkout.
func (d *decoder) exists(n *node, path string) {
	if path == "" || !fs.ValidPath(path) {
		return
	}
	if _, err := fs.Stat(d.checkout, path); errors.Is(err, fs.ErrNotExist) {
		d.fail(n, "%q is not in the repository; commit it, and give its path from the top folder", path)
	} else if err != nil {
		d.fail(n, "%v", err)
	}
}

// named gives the tables under a key such as lanes.
func (d *decoder) named(tables *node) []*node {
	if len(tables.items) > MaxNames {
		d.fail(tables, "%d are more than the limit of %d", len(tables.items), MaxNames)
		return nil
	}
	return tables.items
}

// choose resolves a list of globs to plain names; nil stays nil.
func (d *decoder) choose(list *node, kind string, globs, valid []string) []string {
	if globs == nil || d.full() {
		return nil
	}
	chosen, err := Select(kind, globs, valid)
	if err != nil {
		d.fail(list, "%v", err)
	}
	return chosen
}
