// Package gpucode names the code for GPUs that a wheel holds or a build asks for, and knows which GPU runs it.
package gpucode

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Arch is a kind of code, as its compiler names it. NVIDIA has machine code (sm_90, sm_90a, sm_100f), PTX (compute_90)
// and code for link-time optimisation (lto_90). AMD has gfx90a, gfx90a:xnack+, gfx11-generic and amdgcnspirv.
// A GPU goes by the name of its own machine code.
type Arch string

// The vendors, as a platform's config names them.
const (
	NVIDIA = "nvidia"
	AMD    = "amd"
)

// spirv is AMD's code that the runtime compiles for any of its GPUs.
const spirv Arch = "amdgcnspirv"

var (
	nvidiaArch = regexp.MustCompile(`^(sm|compute|lto)_(\d{2,3})([af]?)$`)
	amdArch    = regexp.MustCompile(`^(gfx\d{2,3}[\da-f]|gfx\d+(-\d+)?-generic|amdgcnspirv)(:[a-z]+[+-])*$`)
)

// Vendor is empty for a name that neither has.
func (a Arch) Vendor() string {
	switch {
	case nvidiaArch.MatchString(string(a)):
		return NVIDIA
	case amdArch.MatchString(string(a)):
		return AMD
	}
	return ""
}

// nvidia splits sm_90a into sm, 90 and a.
func (a Arch) nvidia() (kind string, number int, suffix string) {
	m := nvidiaArch.FindStringSubmatch(string(a))
	if m == nil {
		return "", 0, ""
	}
	number, _ = strconv.Atoi(m[2])
	return m[1], number, m[3]
}

func (a Arch) amd() (processor Arch, features []string) {
	parts := strings.Split(string(a), ":")
	return Arch(parts[0]), parts[1:]
}

// IsPTX reports whether the driver compiles it.
func (a Arch) IsPTX() bool { return strings.HasPrefix(string(a), "compute_") }

// IsMachineCode reports whether a GPU runs it as it is.
func (a Arch) IsMachineCode() bool {
	return strings.HasPrefix(string(a), "sm_") || strings.HasPrefix(string(a), "gfx")
}

// ReachesLaterGPUs reports whether it runs on generations that are yet to come.
func (a Arch) ReachesLaterGPUs() bool {
	_, _, suffix := a.nvidia()
	return a.IsPTX() && suffix == ""
}

// GPU is the first GPU that the code is for: sm_90 for compute_90a.
func (a Arch) GPU() Arch {
	if _, number, _ := a.nvidia(); number > 0 {
		return Arch("sm_" + strconv.Itoa(number))
	}
	return a
}

// generics are the processors behind each of AMD's generic targets.
var generics = map[Arch]Set{
	"gfx9-generic":    {"gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"},
	"gfx9-4-generic":  {"gfx942", "gfx950"},
	"gfx10-1-generic": {"gfx1010", "gfx1011", "gfx1012", "gfx1013"},
	"gfx10-3-generic": {"gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"},
	"gfx11-generic":   {"gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153"},
	"gfx12-generic":   {"gfx1200", "gfx1201"},
	"gfx12-5-generic": {"gfx1250", "gfx1251"},
}

// RunsOn reports whether that GPU runs the code, given a driver that is new enough.
func (a Arch) RunsOn(gpu Arch) bool {
	if a.Vendor() == "" || a.Vendor() != gpu.Vendor() {
		return false
	}
	if a.Vendor() == AMD {
		return a.runsOnAMD(gpu)
	}
	kind, own, suffix := a.nvidia()
	_, its, _ := gpu.nvidia()
	switch {
	case suffix == "a":
		return its == own
	case suffix == "f" || kind == "sm":
		return its >= own && its/10 == own/10
	}
	return its >= own
}

// runsOnAMD lets a feature that either side leaves open match both of its settings.
func (a Arch) runsOnAMD(gpu Arch) bool {
	own, wanted := a.amd()
	its, present := gpu.amd()
	opposite := strings.NewReplacer("+", "-", "-", "+")
	for _, feature := range wanted {
		if slices.Contains(present, opposite.Replace(feature)) {
			return false
		}
	}
	return own == its || own == spirv || slices.Contains(generics[own], its)
}

// Set is sorted, and has each architecture once.
type Set []Arch

// Union puts machine code first, and the older GPU before the newer.
func Union(sets ...Set) Set {
	all := slices.Concat(sets...)
	slices.Sort(all)
	all = slices.Compact(all)
	slices.SortStableFunc(all, func(a, b Arch) int {
		kindA, numberA, _ := a.nvidia()
		kindB, numberB, _ := b.nvidia()
		processorA, _ := a.amd()
		processorB, _ := b.amd()
		kinds := []string{"sm", "compute", "lto", ""}
		byKind := slices.Index(kinds, kindA) - slices.Index(kinds, kindB)
		return cmp.Or(byKind, numberA-numberB, len(processorA)-len(processorB))
	})
	return all
}

// Where keeps those that pass the test.
func (s Set) Where(keep func(Arch) bool) (kept Set) {
	for _, a := range s {
		if keep(a) {
			kept = append(kept, a)
		}
	}
	return kept
}

// Of keeps one vendor's.
func (s Set) Of(vendor string) Set { return s.Where(func(a Arch) bool { return a.Vendor() == vendor }) }

// RunsOn reports whether that GPU runs any of it.
func (s Set) RunsOn(gpu Arch) bool {
	return slices.ContainsFunc(s, func(a Arch) bool { return a.RunsOn(gpu) })
}

// Covers reports whether the set can stand in for the wanted code: sm_80 can for sm_86, and sm_90a for sm_90.
// PTX cannot for machine code, which is fast at once and needs no new driver, nor machine code for PTX.
func (s Set) Covers(wanted Arch) bool {
	if members := generics[wanted]; members != nil && len(members.Where(s.Covers)) == len(members) {
		return true
	}
	_, _, wantedSuffix := wanted.nvidia()
	return slices.ContainsFunc(s, func(a Arch) bool {
		_, _, suffix := a.nvidia()
		switch {
		case !a.RunsOn(wanted.GPU()), a.IsPTX() != wanted.IsPTX(), a == spirv && wanted != spirv:
			return false
		case wantedSuffix == "a": // it has instructions that other code for this GPU lacks
			return suffix != ""
		case wanted.ReachesLaterGPUs():
			return a.ReachesLaterGPUs()
		}
		return true
	})
}

func (s Set) String() string {
	names := make([]string, len(s))
	for i, a := range s {
		names[i] = string(a)
	}
	return strings.Join(names, " ")
}
