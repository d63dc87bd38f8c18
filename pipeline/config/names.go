package config

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// nearest gives the valid name that is most like name, or "" if there are none.
func nearest(name string, valid []string) string {
	found, best := "", -1.0
	for _, candidate := range valid {
		if score := levenshtein.Match(strings.ToLower(name), strings.ToLower(candidate), nil); score > best {
			found, best = candidate, score
		}
	}
	return found
}

// Unknown is the error for a name that refers to no thing of its kind.
func Unknown(kind, name string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q; there are none", kind, name)
	}
	return fmt.Errorf("unknown %s %q; the nearest is %q", kind, name, nearest(name, valid))
}

// Select gives the valid names that any of the globs matches, in their own
// order and never nil. A glob that matches none is an error.
func Select(kind string, globs, valid []string) ([]string, error) {
	var unknown []string
	for _, glob := range globs {
		if !slices.ContainsFunc(valid, func(name string) bool { return Matches([]string{glob}, name) }) &&
			len(unknown) < maxProblems {
			unknown = append(unknown, Unknown(kind, glob, valid).Error())
		}
	}
	chosen := slices.DeleteFunc(append([]string{}, valid...), func(name string) bool { return !Matches(globs, name) })
	if unknown != nil {
		return chosen, errors.New(strings.Join(unknown, "; "))
	}
	return chosen, nil
}

// Matches is whether any of the globs matches name. A * does not cross a slash.
func Matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, err := path.Match(glob, name)
		return err == nil && matched
	})
}

func names[T any](things []T, name func(T) string) []string {
	list := make([]string, len(things))
	for i, thing := range things {
		list[i] = name(thing)
	}
	return list
}
