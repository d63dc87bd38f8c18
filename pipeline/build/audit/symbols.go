package audit

import (
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/record/inventory"
)

var (
	pythonSymbol = regexp.MustCompile(`^_?Py[A-Z_]`)
	// unstableTorch matches what is in torch's C++ namespaces, with its type information and its bindings to Python.
	unstableTorch = regexp.MustCompile(`^(_Z(T[VISHWT]|GV)?Z?N[KRO]*(8pybind116detail11type_casterIN)?` +
		`(2at|3c10|4c10d|5torch|6caffe2)\d|(_Z\d+)?THP[A-Z])`)
	stableTorch   = regexp.MustCompile(`^aoti_torch_`)
	torchLibrary  = regexp.MustCompile(`^lib(torch(_cpu|_cuda|_hip|_xpu|_python)?|c10(_cuda|_hip|_xpu)?)\.so`)
	loadsKernels  = regexp.MustCompile(`^((nv|hip)rtcCompileProgram|(cu|hip)(Module|Library)Load)`)
	kernelLibrary = regexp.MustCompile(`(?i)^(triton|cupy|numba|cuda.(core|python|bindings)|nvidia.cuda.nvrtc)\b`)
)

func telling(symbol string) bool {
	return pythonSymbol.MatchString(symbol) || unstableTorch.MatchString(symbol) ||
		stableTorch.MatchString(symbol) || loadsKernels.MatchString(symbol)
}

// dropOwnImports leaves the symbols that must come from outside the wheel.
func dropOwnImports(files []file) {
	own := map[string]bool{}
	for _, f := range files {
		for _, symbol := range f.exports {
			own[symbol] = true
		}
	}
	for i := range files {
		files[i].imports = slices.DeleteFunc(files[i].imports, func(symbol string) bool { return own[symbol] })
	}
}

// torchInterface goes by symbols, since PyTorch's build links its libraries whether they are used or not.
func torchInterface(files []file) (used string) {
	for _, f := range files {
		if strings.HasSuffix(f.path, "/libc10.so") {
			return "" // it is torch, or brings its own
		}
		if slices.ContainsFunc(f.imports, unstableTorch.MatchString) {
			used = inventory.UnstableTorch
		}
		linked := slices.ContainsFunc(f.needs, torchLibrary.MatchString)
		if used == "" && (linked || slices.ContainsFunc(f.imports, stableTorch.MatchString)) {
			used = inventory.StableTorch
		}
	}
	return used
}

func matching(pattern *regexp.Regexp, all []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(item string) bool { return !pattern.MatchString(item) })
}
