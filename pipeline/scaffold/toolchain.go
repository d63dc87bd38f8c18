package scaffold

import (
	"io/fs"
	"path"
	"regexp"
	"slices"

	"nightwheel/pipeline/config"
)

// Only the files that drive a build count, since many projects ship kernels that they compile at run time.
var (
	buildFiles = []string{"setup.py", "CMakeLists.txt", "meson.build"}

	usesCUDA     = regexp.MustCompile(`\bnvcc\b|\.cu["'\s)]|CUDAToolkit|(?i:(languages|enable_language)[^)]*\bcuda\b)`)
	usesROCm     = regexp.MustCompile(`\bhipcc\b|\.hip["'\s)]|ROCM_(HOME|PATH)|(?i:(languages|enable_language)[^)]*\bhip\b|find_package\(\s*hip\b)`)
	usesTorch    = regexp.MustCompile(`(?m)^\s*(import|from) torch\b|find_package\(\s*Torch\b`)
	torchKernels = regexp.MustCompile(`\bCUDAExtension\b`)

	torch = regexp.MustCompile(`^torch($|[^\w.-])`)
	rust  = regexp.MustCompile(`^(maturin|setuptools[-_]rust)\b`)
)

// chooseToolchain gives the lanes that may be taken, in order of preference, and sets what their build needs.
func (s *start) chooseToolchain(checkout fs.FS, p metadata) [][]lane {
	var text []byte
	for _, name := range buildFiles {
		file, _ := fs.ReadFile(checkout, path.Join(s.Dir, name)) // most projects have only one
		text = append(append(text, comment.ReplaceAll(file, nil)...), '\n')
	}
	requires := []string{"setuptools"}
	if p.BuildSystem != nil {
		requires = p.BuildSystem.Requires
	}
	declared := slices.IndexFunc(requires, torch.MatchString)
	withTorch, cuda, rocm := declared >= 0 || usesTorch.Match(text), usesCUDA.Match(text), usesROCm.Match(text)

	var pip []string
	choices := laneChoices
	switch {
	case cuda || !rocm && torchKernels.Match(text):
		s.GPU, choices = config.NVIDIA, [][]lane{{{"3.12", "nvidia/cuda:12.8.1-devel-ubuntu24.04"}}}
		s.guess("The build files use CUDA, so the image has CUDA 12.8, and the tests need an NVIDIA GPU.")
		if rocm {
			s.guess("They mention ROCm too. That takes a lane of its own.")
		}
		if withTorch {
			s.setEnv("TORCH_CUDA_ARCH_LIST", "8.0 9.0")
			pip = []string{"torch==2.9.*"} // whose default build is for that CUDA
		}
	case rocm:
		s.GPU, choices = config.AMD, [][]lane{{{"3.12", "rocm/dev-ubuntu-24.04:7.1.1-complete"}}}
		s.guess("The build files use ROCm, so the image has ROCm 7.1, and the tests need an AMD GPU.")
		if withTorch {
			s.setEnv("PYTORCH_ROCM_ARCH", "gfx942")
			choices[0][0].Image = "rocm/pytorch:rocm7.1.1_ubuntu24.04_py3.12_pytorch_release_2.8.0"
		}
	case slices.ContainsFunc(requires, rust.MatchString):
		choices = [][]lane{{{"3.11", "rust:1-bookworm"}, {"3.13", "rust:1-trixie"}}}
		s.guess("The build uses Rust, so the images have it.")
	case withTorch && declared < 0:
		pip = []string{"torch"}
	}
	if withTorch && s.GPU != "" {
		s.guess("The build sees no GPU, so its env names those to compile for.")
	}
	if declared >= 0 && pip != nil && requires[declared] != "torch" {
		pip = []string{requires[declared]}
	}
	if withTorch && declared < 0 {
		s.Build["isolation"], pip = false, append(pip, requires...)
		s.guess("The build imports torch and does not declare it, so it runs without isolation.")
	}
	if pip != nil {
		s.Build["pip"] = pip
	}
	return choices
}
