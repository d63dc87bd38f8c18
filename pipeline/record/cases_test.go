package record_test

import (
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestEachRoundOfASweepWritesJUnitIfOneDoes(t *testing.T) {
	commands := []record.Command{
		{Name: "./t [dtype=fp16]", Run: "./t", Reports: 1}, {Name: "./t (2)", Run: "./t"}, {Name: "lint", Run: "lint"},
	}
	expect.Same(t, record.MissingJUnit(nil, commands), "")
	commands = append(commands, record.Command{Name: "./t [dtype=fp32]", Run: "./t"})
	expect.Contains(t, record.MissingJUnit(nil, commands), "./t [dtype=fp32] wrote no JUnit file")
}
