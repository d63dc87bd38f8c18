package scaffold

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/words"
)

var (
	usesTorch = regexp.MustCompile(`(?m)^\s*(import\s+([\w.]+\s*,\s*)*|from\s+)torch\b|(?i:find_package\s*\(\s*Torch\b)`)
	// CUDA 13 compiles for nothing before sm_75.
	oldGPUs = regexp.MustCompile(`\b(sm|compute)_([3-6]\d|7[02])\b`)
)

// toolchain is what a project's files say about its build.
type toolchain struct {
	// code is that of the files that drive the build. Only they count, since many projects ship kernels
	// that they compile at run time.
	code        string
	switches    []buildSwitch
	dockerfiles []dockerfile
	testImports map[string]bool

	buildRequires, runRequires requirements
	torch                      torchNeeds
	buildsWithTorch            bool

	// vendor is nil for a build without kernels. reason is set if the other vendor would do too.
	vendor *vendor
	reason string
}

func readToolchain(checkout fs.FS, dir string, p metadata, tests string) toolchain {
	t := toolchain{
		code:     readCode(checkout, dir, setupFile, cmakeFile, mesonFile),
		switches: readSwitches(checkout, dir, p), dockerfiles: readDockerfiles(checkout, dir),
		buildRequires: p.buildRequires(), runRequires: p.runRequires(checkout, dir),
	}
	forBuild := slices.Concat(t.buildRequires, p.setupRequires())
	t.torch = torchNeeds{slices.Concat(forBuild, t.runRequires).named("torch", "torchvision", "torchaudio")}
	t.buildsWithTorch = len(forBuild.named("torch")) > 0 || usesTorch.MatchString(t.code)
	if t.chooseVendor(p); t.vendor != nil {
		t.testImports = importedByTests(checkout, tests)
	}
	return t
}

// laneHasTorch is also true for a ROCm project that only runs with torch, since pip would bring the one for CUDA.
func (t toolchain) laneHasTorch() bool {
	return t.buildsWithTorch || t.vendor == amd && (len(t.torch.named("torch")) > 0 || t.testImports["torch"])
}

func (t toolchain) usesRust() bool {
	return len(t.buildRequires.named("maturin", "setuptools-rust")) > 0
}

// laneChoices are in order of preference.
func (t toolchain) laneChoices() (choices [][]lane) {
	fallback := laneChoices
	switch {
	case t.vendor != nil:
		fallback = [][]lane{{{Python: "3.12", Image: t.vendor.image}}}
		if t.laneHasTorch() && t.vendor == amd {
			choices = t.torch.rocmLanes()
		} else if t.laneHasTorch() {
			choices = t.torch.cudaLanes(oldGPUs.MatchString(t.code))
		}
	case t.usesRust():
		fallback = [][]lane{{{Python: "3.11", Image: "rust:1-bookworm"}, {Python: "3.13", Image: "rust:1-trixie"}}}
	case t.buildsWithTorch:
		choices = t.torch.cpuLanes()
	}
	return append(choices, fallback...)
}

// chooseToolchain sets the lanes, and what their build needs.
func (s *start) chooseToolchain(t toolchain, p metadata) (err error) {
	if s.Lanes, err = lanesFor(t.laneChoices(), p.requiresPython(), p.Tool.Cibuildwheel.onLinux()); err != nil {
		return err
	}
	switch {
	case t.reason != "":
		s.guess("It can be built for CUDA and for ROCm. The image has %s, as %s. %s takes a lane of its own.",
			t.vendor.toolkit, t.reason, t.vendor.other().toolkit)
	case t.vendor != nil:
		s.guess("The build files use %s, so the image has it.", t.vendor.toolkit)
	case t.usesRust():
		s.guess("The build uses Rust, so the images have it.")
	}
	var pip requirements
	if t.laneHasTorch() {
		pip = s.chooseTorch(t)
	}
	// An isolated build that declares torch gets the lane's own. One that does not gets none.
	if t.buildsWithTorch && len(t.buildRequires.named("torch")) == 0 {
		s.Build["isolation"], pip = false, append(pip, withoutIsolation(p)...)
		s.guess("The build needs torch, which build-system.requires lacks, so it runs without isolation.")
	}
	if len(pip) > 0 {
		s.Build["pip"] = pip.lines()
	}
	if t.vendor != nil {
		s.nameArchitectures(t)
		s.setSwitches(t, p)
		s.offerDockerfile(t)
	}
	return nil
}

// withoutIsolation is what pip must add, besides torch, for a build that gets no environment of its own.
func withoutIsolation(p metadata) requirements {
	all := slices.Concat(p.buildRequires(), p.setupRequires())
	// Before Python 3.12 an environment comes with a setuptools that pip would keep, and that cannot build a wheel alone.
	if own := all.named("setuptools"); len(own) > 0 && own.allow("80.9") {
		all = append(all, parseRequirements("setuptools>=77")...)
	} else if len(own) > 0 {
		all = append(all, parseRequirements("wheel")...)
	}
	return all.filter(func(r requirement) bool { return r.name != "torch" })
}

// chooseTorch gives what pip must add, so that the build and the tests have one torch that fits the image.
func (s *start) chooseTorch(t toolchain) requirements {
	chosen := s.Lanes[0]
	asked := append(t.torch.named("torch"), parseRequirements("torch")...)
	own := t.torch.ownBuild(chosen.Python)
	if own.build != "" {
		s.guess("It requires a torch of its own choice, %s. See that the image has that build's toolkit%s.",
			own.line, words.When(strings.HasPrefix(own.build, "+"), ", and name the index that has it in indexes"))
	}
	switch {
	case t.vendor == nil:
		return asked
	case own.build != "":
		return requirements{own}
	case chosen.torch == "":
		s.guess("init knows no %s image for %s on Python %s. Name an image whose toolkit that torch was built with%s.",
			t.vendor.toolkit, strings.Join(asked.lines(), " and "), chosen.Python,
			words.When(t.vendor == amd, ", and which has that torch"))
		if t.vendor == amd {
			return nil
		}
		return asked
	case t.vendor == amd:
		s.guess("The image brings torch %s, since pip's default index has none for ROCm.%s", chosen.torch,
			words.When(strings.Contains(chosen.Image, slimROCm), " It lacks ROCm's development files, so add those."))
		return nil
	}
	s.guess("torch %s was built with the image's CUDA, as PyTorch demands. Change the two together.",
		strings.TrimSuffix(chosen.torch, ".*"))
	return parseRequirements("torch==" + chosen.torch)
}
