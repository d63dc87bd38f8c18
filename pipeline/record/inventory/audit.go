package inventory

import "nightwheel/pipeline/record/gpucode"

// Audit is what a wheel runs on. A site keeps it for its users, and for the next night to compare with.
type Audit struct {
	// Name is the package's, normalised, and Size that of the wheel's file.
	Name string            `json:"name"`
	Size int64             `json:"size"`
	GPU  []gpucode.Library `json:"gpu,omitempty"`
	// Asked is the GPU code that the lane's config names.
	Asked gpucode.Set `json:"asked,omitempty"`
	Torch Torch       `json:"torch,omitzero"`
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

// The C interface stays the same across versions of torch. The C++ one changes with each minor version.
const (
	StableTorch   = "stable"
	UnstableTorch = "unstable"
)
