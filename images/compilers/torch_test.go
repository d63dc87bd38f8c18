package compilers

import (
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestAToolkitMustFitTheBuildsTorch(t *testing.T) {
	m := newMachine(t, cuda13, debians)
	m.env["PYTHONPATH"] = m.dir + "/src"
	for _, c := range []struct{ cuda, hip, variable, want string }{
		{"'13.2'", "None", "", ""},
		{"None", "None", "", ""},
		{"'12.8'", "None", "CUDA_HOME=" + cuda12, ""},
		{"'12.8'", "None", "", "torch 2.9.1 is built for CUDA 12.8, but the lane has CUDA 13.0: name a torch for CUDA 13"},
		{"'13.0'", "None", "CUDA_HOME=" + cuda12, "give the lane an image with CUDA 13"},
		{"'13.0'", "None", "CUDA_HOME=/nowhere", "built for CUDA 13.0, but the lane has ROCm 5.2"},
		{"None", "'5.7.31921-d1770ee1b'", "", ""},
		{"None", "'7.1.25424'", "", "built for ROCm 7.1, but the lane has ROCm 5.2"},
		{"None", "'7.1.25424'", "ROCM_HOME=/nowhere", "built for ROCm 7.1, but the lane has CUDA 13.0"},
	} {
		m.write("torch/__init__.py", "", "torch/version.py", "__version__ = '2.9.1'\ncuda = "+c.cuda+"\nhip = "+c.hip)
		said, err := m.try(nil, strings.Fields("env "+c.variable+" NIGHTWHEEL_TORCH=python bash ../scripts/build.sh compiled=yes")...)
		expect.Contains(t, said, c.want)
		expect.Same(t, []bool{err == nil, strings.Contains(said, "compiled")}, []bool{c.want == "", c.want == ""})
	}
}
