package summary

import (
	"cmp"
	"fmt"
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

// compiledWheels gives each once. A pure wheel has nothing to tell.
func compiledWheels(r *record.Run) (wheels []auditedWheel) {
	for _, build := range r.Builds {
		for _, a := range build.Audits {
			if a.Compiled > 0 && !slices.ContainsFunc(wheels, func(w auditedWheel) bool { return w.SHA256 == a.SHA256 }) {
				wheels = append(wheels, auditedWheel{Audit: a})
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
	for _, w := range wheels {
		code := gpucode.CodeOf(w.GPU)
		rows = append(rows, []string{
			literal(w.File, maxNote), units.HumanSizeWithPrecision(float64(w.Size), 3), w.growth(), sentence(code.String()),
			words.When(len(code) > 0, cmp.Or(sentence(w.testedOn.String()), "no GPU")),
			words.Join("; ", w.debugNote(), torchNote(w.Torch)),
		})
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

func (w auditedWheel) growth() string {
	if w.LastSize == 0 {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*float64(w.Size-w.LastSize)/float64(w.LastSize))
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
		return built + ", which it does not declare and users must bring in that minor version"
	case len(t.Narrowed) > 0:
		return built + ", so it now requires " + literal(words.Commas(t.Narrowed...), maxNote)
	}
	return built
}

func libraryRow(l gpucode.Library) []string {
	machine := l.Code.Where(gpucode.Arch.IsMachineCode)
	other := l.Code.Where(func(a gpucode.Arch) bool { return !a.IsMachineCode() })
	return []string{
		literal(l.Path, maxNote), sentence(machine.String()), sentence(other.String()), sentence(l.Relocatable.String()),
		words.Commas(
			words.When(l.Driver > 0, fmt.Sprint(l.Driver)),
			words.When(l.PTXDriver > l.Driver, fmt.Sprint(l.PTXDriver, " for PTX")),
		),
	}
}
