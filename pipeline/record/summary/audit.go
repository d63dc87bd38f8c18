package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/docker/go-units"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/words"
)

// auditedWheel is a wheel with the GPUs on which its jobs passed.
type auditedWheel struct {
	record.Audit
	testedOn gpucode.Set
}

// auditedWheels gives each once.
func auditedWheels(r *record.Run) (wheels []auditedWheel) {
	for _, build := range r.Builds {
		for _, a := range build.Audits {
			if !slices.ContainsFunc(wheels, func(w auditedWheel) bool { return w.SHA256 == a.SHA256 }) {
				wheels = append(wheels, auditedWheel{a, r.TestedOn(a)})
			}
		}
	}
	return wheels
}

func tabulateAudits(wheels []auditedWheel, p *page) {
	if len(wheels) == 0 {
		return
	}
	var rows, libraries [][]string
	var above []string
	for _, w := range wheels {
		code := gpucode.CodeOf(w.GPU)
		row := []string{
			literal(w.File, maxNote), units.HumanSizeWithPrecision(float64(w.Size), 3), w.growth(), sentence(code.String()),
			words.When(len(code) > 0, cmp.Or(sentence(w.testedOn.String()), "no known GPU")),
			words.Join("; ", w.debugNote(), torchNote(w.Torch)),
		}
		rows, above = append(rows, withoutRepeats(row, above)), row
		for _, l := range w.GPU {
			// The lanes of several Pythons repeat each other.
			row := libraryRow(l)
			if !slices.ContainsFunc(libraries, func(other []string) bool { return slices.Equal(row, other) }) {
				libraries = append(libraries, row)
			}
		}
	}
	p.add("### Wheels")
	p.table([]string{"wheel", "size", "change", "built for", "tested on", "notes"}, rows)
	header := []string{"library", "machine code", "compiled on first use", "relocatable", "oldest driver"}
	p.table(header, libraries[:min(len(libraries), maxItems)])
	if more := len(libraries) - maxItems; more > 0 {
		p.addf("And %d more with GPU code, in run.json.", more)
	}
}

// withoutRepeats keeps a matrix readable, whose lanes differ in little but their Python.
func withoutRepeats(row, above []string) []string {
	const ditto = "as above"
	row = slices.Clone(row)
	for i, cell := range above {
		if cell == row[i] && len(cell) > 2*len(ditto) {
			row[i] = ditto
		}
	}
	return row
}

func (w auditedWheel) growth() string {
	if w.LastSize == 0 {
		return ""
	}
	percent := 100 * float64(w.Size-w.LastSize) / float64(w.LastSize)
	if math.Abs(percent) < 0.05 {
		return "none"
	}
	return fmt.Sprintf("%+.1f%%", percent)
}

func (w auditedWheel) debugNote() string {
	const worthMoving = 1 << 20
	if w.Debug < worthMoving || 4*w.Debug < w.Compiled {
		return ""
	}
	return fmt.Sprintf("%d%% of its compiled files is debug information, which `strip = true` moves out",
		100*w.Debug/w.Compiled)
}

func torchNote(t inventory.Torch) string {
	built := "built against torch " + name(t.Version)
	switch {
	case t.Interface == inventory.StableTorch:
		return "uses only torch's stable interface"
	case t.Version == "":
		return ""
	case t.Undeclared:
		return built + ", which it does not declare, so the command names " + name(t.Requirement())
	case len(t.Narrowed) > 0:
		built += ", so it now requires " + literal(words.Commas(t.Narrowed...), maxNote)
	}
	return built + words.When(t.Requirement() != "", "; pip would not pick that build by itself, so the command names it")
}

func libraryRow(l gpucode.Library) []string {
	machine := l.Code.Where(gpucode.Arch.IsMachineCode)
	other := l.Code.Where(func(a gpucode.Arch) bool { return !a.IsMachineCode() })
	return []string{
		literal(l.Path, maxNote), sentence(machine.String()), sentence(other.String()), sentence(l.Relocatable.String()),
		l.Drivers(),
	}
}
