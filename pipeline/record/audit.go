package record

import (
	"cmp"
	"regexp"
	"strings"

	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
)

// Audit is what a wheel's files say about it. The gate judges it.
type Audit struct {
	inventory.Audit
	File   string `json:"file"`
	SHA256 string `json:"sha256"`
	// Companion is set if a companion has built it.
	Companion bool `json:"companion,omitempty"`
	// LastSize is that of the package's wheel on the last promoted night.
	LastSize int64 `json:"last_size,omitempty"`
	// Native are the arguments of its build's compilers that tie code to the machine that built it.
	Native []string `json:"native,omitempty"`
	// Symbols is the folder in dist/ that has its debug information, if that was moved out. SymbolsDir is a local one.
	Symbols    string `json:"symbols,omitempty"`
	SymbolsDir string `json:"-"`
	// Compiled is the unpacked size of its compiled files, and Debug that of their debug information.
	Compiled int64 `json:"compiled,omitempty"`
	Debug    int64 `json:"debug,omitempty"`
	// RunTimeKernels is a sign that it compiles or loads kernels as it runs, such as a file of their source.
	RunTimeKernels string    `json:"run_time_kernels,omitempty"`
	Findings       []Finding `json:"findings,omitempty"`
	// ABI3Checked is set once abi3audit has seen PythonSymbols, which are those of an abi3 wheel, by library.
	ABI3Checked   bool                `json:"abi3_checked,omitempty"`
	PythonSymbols map[string][]string `json:"-"`
	// Needs are the shared libraries that its files name, whether it holds them or not.
	Needs []string `json:"needs,omitempty"`
}

// Finding is something about one file of a wheel that may keep it from working.
type Finding struct {
	Kind   FindingKind `json:"kind"`
	Path   string      `json:"path"`
	Detail string      `json:"detail,omitempty"`
}

// FindingKind says what a Finding is, and what its Detail holds.
type FindingKind string

// The kinds of findings.
const (
	// Unreadable is a damaged or unknown file, with the reason.
	Unreadable FindingKind = "unreadable"
	// ExecutableStack is a library that asks for one.
	ExecutableStack FindingKind = "executable-stack"
	// Unloadable is a library that glibc refuses for another reason, with that reason and its remedy.
	Unloadable FindingKind = "unloadable"
	// PrivateGlibc has the symbols that a library takes from inside glibc.
	PrivateGlibc FindingKind = "private-glibc"
	// SmallPages is a library for aarch64 that does not load where pages have 64 kB.
	SmallPages FindingKind = "small-pages"
	// SearchPath has the folders of the build in which a file looks for libraries.
	SearchPath FindingKind = "search-path"
	// NotPure has the processor of a file in a wheel that is tagged for any.
	NotPure FindingKind = "not-pure"
	// WrongProcessor has that of a file which the wheel needs, and ExtraProcessor that of one beside its own.
	WrongProcessor FindingKind = "wrong-processor"
	ExtraProcessor FindingKind = "extra-processor"
	// WrongPython has a version of Python that installs the wheel and cannot import this module.
	WrongPython FindingKind = "wrong-python"
	// UntaggedModule is a module in a wheel for several Pythons that does not claim the stable ABI.
	UntaggedModule FindingKind = "untagged-module"
	// BeyondABI3 has the symbols that the stable ABI of the wheel's oldest Python lacks.
	BeyondABI3 FindingKind = "beyond-abi3"
)

// Asked is what a lane's own config asks of its compilers.
type Asked struct {
	GPU []gpucode.Request
	// NativeCPU and NativeGPU are set if it asks for code that suits the machine that builds.
	NativeCPU, NativeGPU bool
	// Kernels is set if the project's build files compile kernels for PyTorch.
	Kernels bool
}

// NamesTorch matches a requirement on torch.
var NamesTorch = regexp.MustCompile(`(?i)^\s*torch\s*($|[^\w.\s-])`)

// TorchRequirement is the torch that a command must name beside a lane's wheels, or "". An exact one goes first.
func TorchRequirement(audits []Audit) (requirement string) {
	for _, a := range audits {
		if requirement == "" || strings.HasSuffix(requirement, "*") {
			requirement = cmp.Or(a.Torch.Requirement(), requirement)
		}
	}
	return requirement
}

// GPULibraries are those of all the wheels.
func GPULibraries(audits []Audit) (all []gpucode.Library) {
	for _, a := range audits {
		all = append(all, a.GPU...)
	}
	return all
}
