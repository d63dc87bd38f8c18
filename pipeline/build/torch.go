package build

import (
	"slices"

	"nightwheel/images"
	"nightwheel/pipeline/config"
)

// usesTorch is whether PyTorch may drive the lane's compile.
func (l Lane) usesTorch() bool {
	return l.Project.Torch != config.NoTorch || slices.ContainsFunc(slices.Concat(l.Project.BuildRequires, l.Pip), namesTorch.MatchString)
}

// compilesTorchKernels is false in doubt, since a build for the CPU alone is sound with any toolkit.
func (l Lane) compilesTorchKernels() bool {
	asked := l.Env["TORCH_CUDA_ARCH_LIST"] != "" || l.Env["PYTORCH_ROCM_ARCH"] != "" || l.Env["FORCE_CUDA"] == "1"
	return l.Project.Torch == config.Kernels || l.Project.Torch == config.OptionalKernels && asked
}

// torchPython is the Python whose torch the task compiles kernels for, or "". A lane's own command may install any other.
func (l Lane) torchPython(t task) string {
	switch {
	case !l.compilesTorchKernels() || l.Command != "" || t.gives != "wheel":
		return ""
	case l.Isolation:
		return images.BuildPython
	}
	return "python"
}
