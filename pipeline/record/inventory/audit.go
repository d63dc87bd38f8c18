package inventory

import (
	"regexp"

	"nightwheel/pipeline/record/gpucode"
)

// Audit is what a wheel runs on. A site keeps it for its users, and for the next night to compare with.
type Audit struct {
	// Name is the package's, normalised, and Size that of the wheel's file.
	Name string            `json:"name"`
	Size int64             `json:"size"`
	GPU  []gpucode.Library `json:"gpu,omitempty"`
	// Asked is the GPU code that the lane's config names.
	Asked gpucode.Set `json:"asked,omitempty"`
	// TestedOn are the GPUs that can run its code, and on which a job of it passed.
	TestedOn gpucode.Set `json:"tested_on,omitempty"`
	Torch    Torch       `json:"torch,omitzero"`
}

// Torch is how a wheel's libraries depend on PyTorch.
type Torch struct {
	// Interface is StableTorch, UnstableTorch, or empty if they do not call it.
	Interface string `json:"interface,omitempty"`
	// Version is the one that they were built against.
	Version string `json:"version,omitempty"`
	// Narrowed are the requirements that were changed for it, as they now read.
	Narrowed []string `json:"narrowed,omitempty"`
	// Undeclared is set if installing the wheel without extras does not ask for torch.
	Undeclared bool `json:"undeclared,omitempty"`
}

// plainTorch matches a release that PyPI has. What was built against one for the CPU works with its other builds too.
var plainTorch = regexp.MustCompile(`^(\d+\.\d+)(\.\d+)*(\.post\d+)?(\+cpu)?$`)

// Requirement is what a command must name beside the wheel, or "". A build such as +cu130 needs its exact version:
// for a range, pip would fetch PyPI's build, or keep one for another GPU.
func (t Torch) Requirement() string {
	plain := plainTorch.FindStringSubmatch(t.Version)
	switch {
	case t.Interface != UnstableTorch || t.Version == "" || plain != nil && !t.Undeclared:
		return ""
	case plain != nil:
		return "torch==" + plain[1] + ".*"
	}
	return "torch==" + t.Version
}

// The C interface stays the same across versions of torch. The C++ one changes with each minor version.
const (
	StableTorch   = "stable"
	UnstableTorch = "unstable"
)
