// Command parts runs make test-full and make bench in parts, and goes on where an earlier try was cut off.
//
//	go run ./e2e/parts [-list] test-full|bench [PART...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A suite is a target of the Makefile.
type suite struct {
	parts func() ([]part, error)
	// figures is set if a part's output is its result, and so is printed again when the part is not repeated.
	figures bool
}

var suites = map[string]suite{
	"test-full": {parts: testParts},
	"bench":     {parts: benchParts, figures: true},
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("parts: ")
	list := flag.Bool("list", false, "list the parts, and run none")
	flag.Parse()
	if err := dispatch(flag.Args(), *list); err != nil {
		log.Fatal(err)
	}
}

func dispatch(args []string, list bool) error {
	if len(args) == 0 || suites[args[0]].parts == nil {
		return errors.New("usage: parts [-list] test-full|bench [PART...]")
	}
	name, wanted := args[0], args[1:]
	all, err := suites[name].parts()
	if err != nil {
		return err
	}
	chosen, err := choose(all, wanted)
	if err != nil {
		return err
	}
	// In git's folder, the results belong to one checkout, and Dagger never uploads them.
	gitDir, err := output("git", "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	r := runner{suite: name, dir: filepath.Join(strings.TrimSpace(gitDir), "parts", name), figures: suites[name].figures}
	switch {
	case list:
		return r.list(chosen)
	case len(wanted) == 0:
		return r.runAll(all)
	default:
		return r.runNamed(chosen)
	}
}

// choose keeps the suite's order, in which the benchmarks that empty the engine come last. No name means all.
func choose(all []part, wanted []string) ([]part, error) {
	var names []string
	var chosen []part
	for _, p := range all {
		names = append(names, p.name)
		if len(wanted) == 0 || slices.Contains(wanted, p.name) {
			chosen = append(chosen, p)
		}
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no part %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	return chosen, nil
}

func output(name string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", name, args[0], err, &stderr)
	}
	return string(stdout), nil
}
