package gpucode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"nightwheel/pipeline/sys/words"
)

// Library is the GPU code in one file of a wheel, or in all its loose files of one kind.
type Library struct {
	Path string `json:"path"`
	Code Set    `json:"code,omitempty"`
	// Relocatable code still has to be linked for the GPU.
	Relocatable Set `json:"relocatable,omitempty"`
	// Empty is machine code without a kernel. nvcc adds it for its default architecture when it links.
	Empty Set `json:"empty,omitempty"`
	// Driver and PTXDriver are the oldest of NVIDIA's drivers that load its machine code and its PTX, or 0.
	Driver    int `json:"driver,omitempty"`
	PTXDriver int `json:"ptx_driver,omitempty"`
}

// Usable leaves out the relocatable code of a library that has been linked, since that is only what went into the link.
func (l Library) Usable() Set {
	if len(l.Code)+len(l.Empty) > 0 {
		return l.Code
	}
	return l.Relocatable
}

// Drivers names its oldest driver for people, as in "525, 570 for PTX". It is empty for AMD's code.
func (l Library) Drivers() string {
	return words.Commas(
		words.When(l.Driver > 0, strconv.Itoa(l.Driver)),
		words.When(l.PTXDriver > l.Driver, fmt.Sprint(l.PTXDriver, " for PTX")),
	)
}

// With is the code of both under this one's path.
func (l Library) With(other Library) Library {
	l.Code, l.Relocatable = Union(l.Code, other.Code), Union(l.Relocatable, other.Relocatable)
	l.Empty = Union(l.Empty, other.Empty).Where(func(a Arch) bool { return !slices.Contains(l.Code, a) })
	l.Driver, l.PTXDriver = max(l.Driver, other.Driver), max(l.PTXDriver, other.PTXDriver)
	return l
}

// IsZero reports whether no compiler for GPUs had a part in it.
func (l Library) IsZero() bool { return len(l.Code)+len(l.Relocatable)+len(l.Empty) == 0 }

// CodeOf is all the usable code of the libraries.
func CodeOf(libraries []Library) (all Set) {
	for _, l := range libraries {
		all = append(all, l.Usable()...)
	}
	return Union(all)
}

// DriverFor is the oldest driver with which that GPU runs any of the libraries' code. It is 0 if any will do.
func DriverFor(gpu Arch, libraries []Library) (driver int, runs bool) {
	var drivers []int
	for _, l := range libraries {
		for _, a := range l.Usable().Where(func(a Arch) bool { return a.RunsOn(gpu) }) {
			switch {
			case a.Vendor() == AMD:
				drivers = append(drivers, 0)
			case a.IsPTX():
				drivers = append(drivers, l.PTXDriver)
			default:
				drivers = append(drivers, l.Driver)
			}
		}
	}
	if len(drivers) == 0 {
		return 0, false
	}
	return slices.Min(drivers), true
}

// GPU is a device, with the branch of NVIDIA's driver, such as 580, or 0 if that is not known.
type GPU struct {
	Arch   Arch `json:"arch"`
	Driver int  `json:"driver,omitempty"`
}

// ParseGPU takes a compute capability such as 8.6 or a name such as gfx90a:xnack-, and a version such as 580.65.06.
func ParseGPU(name, driver string) (GPU, error) {
	archs := parseWord(strings.TrimSpace(name))
	if len(archs) != 1 || !archs[0].IsMachineCode() {
		return GPU{}, fmt.Errorf("%q is neither a compute capability such as 8.6 nor a target such as gfx942", name)
	}
	gpu := GPU{Arch: archs[0].GPU()}
	if branch, _, _ := strings.Cut(strings.TrimSpace(driver), "."); gpu.Arch.Vendor() == NVIDIA {
		gpu.Driver, _ = strconv.Atoi(branch)
	}
	return gpu, nil
}

// release is a version, as ten times the major plus the minor, and the first driver for it.
type release struct{ version, driver int }

var (
	// Machine code runs on every driver of its toolkit's major version.
	toolkits = []release{{90, 384}, {100, 410}, {110, 450}, {120, 525}, {130, 580}}
	// PTX needs the driver that came with its version of the language.
	ptxVersions = []release{
		{60, 384}, {63, 410}, {64, 418}, {65, 440},
		{70, 450}, {71, 455}, {72, 460}, {73, 465}, {74, 470}, {75, 495}, {76, 510}, {77, 515}, {78, 520},
		{80, 525}, {81, 530}, {82, 535}, {83, 545}, {84, 550}, {85, 555}, {86, 565}, {87, 570}, {88, 575},
		{90, 580}, {91, 590}, {92, 595},
	}
)

// DriverForToolkit is the oldest driver that loads machine code from that major version of CUDA.
func DriverForToolkit(major int) int { return firstDriver(toolkits, 10*major) }

// DriverForPTX is the oldest driver that compiles that version of PTX.
func DriverForPTX(major, minor int) int { return firstDriver(ptxVersions, 10*major+min(minor, 9)) }

// firstDriver gives a version past the table the last driver in it, which may be too old but is never too new.
func firstDriver(releases []release, version int) (driver int) {
	for _, r := range releases {
		if r.version <= version {
			driver = r.driver
		}
	}
	return driver
}
