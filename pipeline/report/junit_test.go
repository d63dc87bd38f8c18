package report

import (
	"errors"
	"fmt"
	"testing"

	"nightwheel/pipeline/evidence"
	"nightwheel/pipeline/expect"
)

// countFiles counts the files that can be read, and names the others in the error.
func countFiles(files ...[]byte) (*Cases, error) {
	var all []evidence.Case
	var errs []error
	for i, file := range files {
		cases, err := evidence.ReadJUnit(file)
		if all = append(all, cases...); err != nil {
			errs = append(errs, fmt.Errorf("file %d of %d: %w", i+1, len(files), err))
		}
	}
	return CountCases(all), errors.Join(errs...)
}

func TestEachRoundOfASweepWritesJUnitIfOneDoes(t *testing.T) {
	commands := []Command{
		{Name: "./t [dtype=fp16]", Run: "./t", Reports: 1}, {Name: "./t (2)", Run: "./t"}, {Name: "lint", Run: "lint"},
	}
	expect.Same(t, MissingJUnit(nil, commands), "")
	commands = append(commands, Command{Name: "./t [dtype=fp32]", Run: "./t"})
	expect.Contains(t, MissingJUnit(nil, commands), "./t [dtype=fp32] wrote no JUnit file")
}
