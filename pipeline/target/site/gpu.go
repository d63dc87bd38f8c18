package site

import (
	"fmt"
	"slices"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/sys/words"
)

// gpuWheel is what a page says of the wheels of one package that were built for and tested on the same GPUs.
type gpuWheel struct {
	// Title tells it from the others, if there are any.
	Title              string
	BuiltFor, TestedOn gpucode.Set
	Libraries          []gpuLibrary

	name  string
	lanes []string
}

type gpuLibrary struct{ Path, Facts string }

// gpuWheels describes those of the offered wheels that have GPU code.
func (r *record) gpuWheels(offered []file) (all []gpuWheel) {
	for _, lane := range r.Inventory {
		for _, a := range lane.Audits {
			code := gpucode.CodeOf(a.GPU)
			isOffered := slices.ContainsFunc(offered, func(f file) bool {
				return f.Variant == lane.Variant && wheel.Normalize(f.Project) == a.Name
			})
			if len(code) == 0 || !isOffered || (Verdict{Gaps: r.Gaps}).LeavesOut(lane.Name) {
				continue
			}
			i := slices.IndexFunc(all, func(w gpuWheel) bool {
				return w.name == a.Name && slices.Equal(w.BuiltFor, code) && slices.Equal(w.TestedOn, a.TestedOn)
			})
			if i < 0 {
				i = len(all)
				all = append(all, gpuWheel{name: a.Name, BuiltFor: code, TestedOn: a.TestedOn, Libraries: gpuLibraries(a.GPU)})
			}
			all[i].lanes = append(all[i].lanes, lane.Name)
		}
	}
	for i, w := range all {
		all[i].Title = words.When(len(all) > 1, fmt.Sprintf("%s (%s)", w.name, words.Few(4, w.lanes)))
	}
	return all
}

func gpuLibraries(libraries []gpucode.Library) (all []gpuLibrary) {
	for _, l := range libraries {
		code := l.Usable()
		if len(code) == 0 {
			continue
		}
		other := code.Where(func(a gpucode.Arch) bool { return !a.IsMachineCode() && !a.IsPTX() })
		all = append(all, gpuLibrary{l.Path, words.Join("; ",
			words.Prefixed("machine code ", code.Where(gpucode.Arch.IsMachineCode).String()),
			words.Prefixed("PTX ", code.Where(gpucode.Arch.IsPTX).String()),
			words.Prefixed("compiled on first use ", other.String()),
			words.Prefixed("oldest driver ", l.Drivers()),
		)})
	}
	return all
}
