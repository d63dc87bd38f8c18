package scaffold

import (
	"regexp"
	"strings"
)

const rocmArchitecture = "gfx942"

var probesModel = regexp.MustCompile(
	`get_device_(capability|properties)|nvidia-smi|arch=native|ARCHITECTURES\s+"?native`,
)

// nameArchitectures tells the build which GPUs to compile for, since it sees none, or says what to change.
func (s *start) nameArchitectures(t toolchain) {
	if t.buildsWithTorch {
		switch {
		case t.vendor == amd:
			s.set("env", "PYTORCH_ROCM_ARCH", rocmArchitecture)
		case s.Lanes[0].Image == cudaImages["11.7"]: // which is older than sm_90
			s.set("env", "TORCH_CUDA_ARCH_LIST", "8.0")
		default:
			s.set("env", "TORCH_CUDA_ARCH_LIST", "8.0 9.0")
		}
		s.guess("The build sees no GPU, so its env names those to compile for.")
	}
	probe := probesModel.FindString(t.code)
	for _, each := range t.switches {
		if each.file != setupFile || each.value != "native" || !strings.Contains(each.name, "ARCH") {
			continue
		}
		probe = "" // this variable stands in for it
		switch named := vendorIn(each.name); {
		case named == t.vendor.other():
		case t.vendor == amd:
			s.set("env", each.name, rocmArchitecture)
			s.guess("%s names the GPUs to compile for, since its default asks the machine.", each.name)
		default: // projects spell NVIDIA's architectures in many ways
			s.guess("%s asks the machine by default, and a build sees no GPU. If the CUDA build reads it, set it in env.",
				each.name)
		}
	}
	if probe != "" {
		s.guess("The build files may ask which GPU the machine has (%s), and a build sees none. "+
			"Have them take the architectures from a variable, and set that in env.", probe)
	}
}
