package build

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
)

// usesTorch is whether PyTorch may drive the lane's compile.
func (l Lane) usesTorch() bool {
	return l.Project.Torch != config.NoTorch ||
		slices.ContainsFunc(slices.Concat(l.Project.BuildRequires, l.Pip), record.NamesTorch.MatchString)
}

// compilesTorchKernels is false in doubt, since a build for the CPU alone is sound with any toolkit.
func (l Lane) compilesTorchKernels() bool {
	asked := l.Env["TORCH_CUDA_ARCH_LIST"] != "" || l.Env["PYTORCH_ROCM_ARCH"] != "" || l.Env["FORCE_CUDA"] == "1"
	return l.Project.Torch == config.Kernels || l.Project.Torch == config.OptionalKernels && asked
}

// torchPython is the Python whose torch the task compiles kernels for, or "".
// A lane's own command may install any other.
func (l Lane) torchPython(t task) string {
	switch {
	case !l.compilesTorchKernels() || l.Command != "" || t.gives != "wheel":
		return ""
	case l.Isolation:
		return images.BuildPython
	}
	return "python"
}

// TorchRequirement is the torch that a user's command must name beside the wheels, or "".
func (r Result) TorchRequirement() string { return record.TorchRequirement(r.WheelAudits()) }

// Meets reports whether a user's environment has the torch of that requirement.
func (r Result) Meets(user Environment, torch string) bool {
	version, _, _ := strings.Cut(cmp.Or(r.userPackages(user.Added)["torch"], r.Runtime.Torch), " @ ")
	met, _ := path.Match(torch, "torch=="+version)
	return met
}

var (
	indexOption = regexp.MustCompile(`^\s*(?:-i|--index-url|--extra-index-url)[\s=]*(\S+)`)
	// torchIndex matches the path of an index for one build of torch, and not that of a mirror of PyPI.
	torchIndex = regexp.MustCompile(`(?i)\b(cu\d|cuda|rocm|xpu|gfx\d|whl\b)|torch`)
)

// UserIndexes are those that a user's command names: the lane's, and the one that its build of torch came from.
// An address with a login, a query or a variable may hold a secret, and is left out.
func (r Result) UserIndexes() []string {
	indexes := r.IndexURLs()
	if torch := r.TorchRequirement(); torch == "" || strings.HasSuffix(torch, "*") {
		return indexes
	}
	lines, _, _ := r.by.Project.Requirements(slices.Concat(r.Pip, r.Assumes)) // the lane's image has read them before
	for _, line := range append(lines, "--index-url "+r.Env["PIP_INDEX_URL"]) {
		option := indexOption.FindStringSubmatch(line)
		if option == nil || strings.ContainsAny(option[1], "@?$") {
			continue
		}
		u, err := url.Parse(option[1])
		if err == nil && strings.HasPrefix(u.Scheme, "http") && torchIndex.MatchString(u.Path) {
			indexes = lists.AppendNew(indexes, option[1:]...)
		}
	}
	return indexes
}
