package scaffold

import (
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
)

// vendor is a maker of GPUs, and the signs of its toolkit.
type vendor struct {
	gpu, toolkit string
	// image serves a project without torch.
	image string
	// compiler matches a build file that uses the toolkit, and word a name that speaks of it.
	compiler, word *regexp.Regexp
}

var (
	nvidia = &vendor{
		gpu: config.NVIDIA, toolkit: "CUDA", image: cudaImages["12.8"],
		compiler: regexp.MustCompile(`\bnvcc\b|CUDAToolkit|\bCUDA_HOME\b|TORCH_CUDA_ARCH_LIST|` + language("cuda")),
		word:     regexp.MustCompile(`(?i)(^|[^a-z])(cuda|nvidia|nvcr|cu\d+)($|[^a-z])`),
	}
	amd = &vendor{
		gpu: config.AMD, toolkit: "ROCm", image: "rocm/dev-ubuntu-24.04:7.1.1-complete",
		compiler: regexp.MustCompile(`\bhipcc\b|\.hip["'\s)]|ROCM_(HOME|PATH)|PYTORCH_ROCM_ARCH|` + language("hip")),
		word:     regexp.MustCompile(`(?i)(^|[^a-z])(rocm|hip|amd(gpu)?)($|[^a-z6])|(?i:rocm\d)`), // and not amd64
	}

	// cudaSources are also what a HIP project has, since hipcc and PyTorch take them.
	cudaSources = regexp.MustCompile(`\.cu["'\s)]|\bCUDAExtension\b`)
	// Under ROCm, torch.version.hip is set. That is no file of sources.
	askingTorch = strings.NewReplacer("version.hip", "")
)

// language matches the ways in which CMake and Meson take up a language or its toolkit.
func language(name string) string {
	return `(?i:(?:languages|enable_language|\bproject\s*\(\s*\S+\s)[^)]*\b` + name + `\b|` +
		`(?:find_package|dependency)\s*\(\s*'?` + name + `\b)`
}

func (v *vendor) other() *vendor {
	if v == amd {
		return nvidia
	}
	return amd
}

// vendorIn gives the vendor that the texts speak of, unless they speak of both or neither.
func vendorIn(texts ...string) *vendor {
	text := strings.Join(texts, " ")
	switch cuda, rocm := nvidia.word.MatchString(text), amd.word.MatchString(text); {
	case cuda && !rocm:
		return nvidia
	case rocm && !cuda:
		return amd
	}
	return nil
}

// chooseVendor sets the vendor that the project builds for. If it can build for both, reason says why that one.
func (t *toolchain) chooseVendor(p metadata) {
	cuda, rocm := nvidia.compiler.MatchString(t.code), amd.compiler.MatchString(askingTorch.Replace(t.code))
	rocmOnRequest := strings.Contains(t.code, "version.hip")
	switch {
	case rocm && !cuda:
		t.vendor = amd
	case rocm || rocmOnRequest && (cuda || cudaSources.MatchString(t.code)):
		t.vendor, t.reason = t.defaultVendor(p)
	case cuda || cudaSources.MatchString(t.code):
		t.vendor = nvidia
		// PyTorch builds the same sources for ROCm, so such a project need not mention it in its build files.
		if v, reason := t.defaultVendor(p); t.buildsWithTorch && v == amd {
			t.vendor, t.reason = v, reason
		}
	}
}

// defaultVendor takes the strongest sign that speaks of one vendor alone.
func (t toolchain) defaultVendor(p metadata) (_ *vendor, reason string) {
	var on, builds, bases []string
	for _, s := range t.switches {
		if s.isOn() && s.enablesKernels() {
			on = append(on, s.name)
		} else if selectsTarget.MatchString(s.name) {
			on = append(on, s.value)
		}
	}
	for _, r := range t.torch.named("torch") {
		builds = append(builds, r.build)
	}
	for _, d := range t.dockerfiles {
		if vendorIn(d.path) == nil && d.vendor != nil { // Dockerfile.rocm is what a CUDA project adds
			bases = append(bases, d.vendor.toolkit)
		}
	}
	for _, sign := range []struct {
		texts  []string
		reason string
	}{
		{on, "that is the default of its build's switches"},
		{builds, "it requires a torch for that"},
		{[]string{p.name()}, "its name says so"},
		{slices.Concat(p.Project.Classifiers, p.setupList("classifiers")), "its classifiers say so"},
		{bases, "its Dockerfile has that"},
	} {
		if v := vendorIn(sign.texts...); v != nil {
			return v, sign.reason
		}
	}
	return nvidia, "it names no default"
}

var selectsTarget = regexp.MustCompile(`(?i)(^|_)(BACKEND|TARGET|DEVICE|PLATFORM|RUNTIME|VENDOR|GPU_LANG(UAGE)?)$`)
