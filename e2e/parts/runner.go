package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

const partLimit = 25 * time.Minute

// A runner keeps PART.log for each part that it has started, and PART.passed for each that has passed.
type runner struct {
	suite   string
	dir     string
	figures bool
}

// A pass is the content of PART.passed. It holds the output, so that figures cannot belong to another try.
type pass struct {
	Tree   string
	Took   time.Duration
	Output string
}

type result struct {
	part, status string
	took         time.Duration
	failed       bool
}

func (r runner) logFile(p part) string  { return filepath.Join(r.dir, p.name+".log") }
func (r runner) passFile(p part) string { return filepath.Join(r.dir, p.name+".passed") }

// passed takes a record that is missing or cut short for no pass.
func (r runner) passed(p part, tree string) (earlier pass, ok bool) {
	text, err := os.ReadFile(r.passFile(p))
	ok = err == nil && json.Unmarshal(text, &earlier) == nil && earlier.Tree == tree
	return earlier, ok
}

// left counts the parts that have not passed with the files as they are now.
func (r runner) left(parts []part) (count int, err error) {
	tree, err := treeHash()
	for _, p := range parts {
		if _, ok := r.passed(p, tree); !ok {
			count++
		}
	}
	return count, err
}

func (r runner) forget(parts ...part) error {
	for _, p := range parts {
		if err := os.RemoveAll(r.passFile(p)); err != nil {
			return err
		}
	}
	return nil
}

func (r runner) list(parts []part) error {
	tree, err := treeHash()
	if err != nil {
		return err
	}
	fmt.Printf("make %s:\n", r.suite)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, p := range parts {
		status := "to run"
		if earlier, ok := r.passed(p, tree); ok {
			status = "passed in " + earlier.Took.String()
		}
		content := slices.Concat(p.packages, p.files)
		if len(p.packages) > 3 {
			content = append([]string{fmt.Sprint(len(p.packages), " packages")}, p.files...)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", p.name, status, strings.Join(content, " "))
	}
	return table.Flush()
}

// runAll forgets the passes once there is nothing left to go on with, so that the next call runs every part.
func (r runner) runAll(parts []part) error {
	if err := r.run(parts); err != nil {
		return err
	}
	left, err := r.left(parts)
	if err != nil {
		return err
	}
	if left > 0 {
		return fmt.Errorf("files changed during the run; make %s again for the %d parts that this concerns", r.suite, left)
	}
	fmt.Printf("Every part has passed. The next make %s starts anew.\n", r.suite)
	return r.forget(parts...)
}

// runNamed repeats the parts if all have passed, since the call can mean nothing else.
func (r runner) runNamed(parts []part) error {
	left, err := r.left(parts)
	if err != nil {
		return err
	}
	if left == 0 {
		fmt.Println("These parts have all passed before, so they run again.")
		if err := r.forget(parts...); err != nil {
			return err
		}
	}
	return r.run(parts)
}

func (r runner) run(parts []part) error {
	if err := os.MkdirAll(r.dir, 0o755); err != nil {
		return err
	}
	var results []result
	for i, p := range parts {
		fmt.Printf("\n== %s (%d of %d)\n", p.name, i+1, len(parts))
		got, err := r.runPart(p)
		if err != nil {
			return fmt.Errorf("part %s: %w", p.name, err)
		}
		results = append(results, got)
	}
	return r.summarize(results)
}

// runPart gives an error only for the runner's own trouble. A test that fails is a result.
func (r runner) runPart(p part) (result, error) {
	tree, err := treeHash()
	if err != nil {
		return result{}, err
	}
	if earlier, ok := r.passed(p, tree); ok {
		fmt.Println("It has passed with these files, and is not repeated.")
		if r.figures {
			fmt.Print(earlier.Output)
		}
		return result{part: p.name, status: "passed earlier", took: earlier.Took}, nil
	}

	log, err := os.Create(r.logFile(p))
	if err != nil {
		return result{}, err
	}
	defer log.Close()
	var said strings.Builder
	start := time.Now()
	ok := execute(p.commands(), io.MultiWriter(os.Stdout, log, &said))
	took := time.Since(start).Round(time.Second)
	if !ok {
		return result{part: p.name, status: "FAILED", took: took, failed: true}, nil
	}

	after, err := treeHash()
	if err != nil {
		return result{}, err
	}
	if after != tree {
		return result{part: p.name, status: "passed, but files changed while it ran", took: took}, nil
	}
	record, err := json.Marshal(pass{Tree: tree, Took: took, Output: said.String()})
	if err != nil {
		return result{}, err
	}
	return result{part: p.name, status: "passed", took: took}, os.WriteFile(r.passFile(p), record, 0o644)
}

func execute(commands [][]string, out io.Writer) (ok bool) {
	ok = true
	for _, args := range commands {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Stdout, cmd.Stderr = out, out
		cmd.WaitDelay = 5 * time.Second // a process that a test left behind may hold the output open
		if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			fmt.Fprintf(out, "%s: %v\n", args[0], err)
			ok = false
		}
	}
	return ok
}

func (r runner) summarize(results []result) error {
	fmt.Printf("\n== make %s, with logs in %s\n", r.suite, r.dir)
	var failed []string
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, got := range results {
		took := got.took.String()
		if got.took > partLimit {
			took += ", which is too long for one part"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", got.part, got.status, took)
		if got.failed {
			failed = append(failed, got.part)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if len(failed) > 0 {
		return fmt.Errorf("to repeat only what failed: make %s PARTS=%q", r.suite, strings.Join(failed, " "))
	}
	return nil
}
