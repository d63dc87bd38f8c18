package scaffold_test

import (
	"regexp"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

const (
	eitherLanguage = "if(ON_AMD)\n  project(k LANGUAGES HIP CXX)\nelse()\n  project(k LANGUAGES CUDA CXX)\nendif()\n"
	eitherCompiler = "compilers = ['hipcc', 'nvcc']\n"
	rocmDockerfile = "ARG BASE=rocm/pytorch:latest\nFROM --platform=linux/amd64 ${BASE}\n"
	cudaDockerfile = "FROM nvidia/cuda:12.8.1-devel-ubuntu24.04\n"
)

func TestAProjectForBothVendorsGetsItsOwnDefault(t *testing.T) {
	cmake := func(lines string) []string { return []string{"CMakeLists.txt", lines + "\n" + eitherLanguage} }
	setup := func(lines string) []string { return []string{"setup.py", eitherCompiler + lines} }
	for name, c := range map[string]struct {
		pairs []string
		want  string
	}{
		"no default":           {cmake(""), "nvidia"},
		"an option that is on": {cmake(`option(USE_ROCM "For AMD" ON)`), "amd"},
		"one that is off":      {cmake(`option(USE_ROCM "For AMD" OFF)`), "nvidia"},
		"one in a comment":     {cmake(`# option(USE_ROCM "For AMD" ON)`), "nvidia"},
		"one of two":           {cmake("OPTION(K_CUDA \"\" OFF)\nOPTION(K_HIP\n  \"(AMD)\"\n  TRUE)"), "amd"},
		"a cached choice":      {cmake(`set(GPU_BACKEND "HIP" CACHE STRING "HIP or CUDA")`), "amd"},
		"a variable":           {setup(`os.environ.get("USE_ROCM", "1") == "1"`), "amd"},
		"a variable's choice":  {setup(`os.getenv("KERN_TARGET_DEVICE", "rocm")`), "amd"},
		"an option of Meson": {[]string{"meson.build", "dependency('cuda')\ndependency('hip')",
			"meson.options", "option('hip', type: 'boolean', description: '(AMD)', value: true)"}, "amd"},
		"its name":        {setup("setup(name='amd_kern')"), "amd"},
		"its classifiers": {setup("setup(classifiers=['Environment :: GPU :: AMD ROCm'])"), "amd"},
		"a switch over its name": {
			setup("os.getenv('USE_CUDA', 'ON')\nsetup(name='amd_kern')"), "nvidia"},
		"its torch": {
			[]string{"setup.py", cudaExtension, "pyproject.toml", buildRequires("torch==2.8.0+rocm6.4")}, "amd"},
		"its Dockerfile":            {append(cmake(""), "docker/Dockerfile", rocmDockerfile), "amd"},
		"an extra one for ROCm":     {append(cmake(""), "Dockerfile.rocm", rocmDockerfile), "nvidia"},
		"HIP in files named .cu":    {[]string{"CMakeLists.txt", "enable_language(HIP)\nadd_library(k ring.cu)"}, "amd"},
		"asking torch about ROCm":   {[]string{"setup.py", cudaExtension + "if (torch.version.hip): pass"}, "nvidia"},
		"a project with HIP's name": {[]string{"CMakeLists.txt", "project(hip CUDA)"}, "nvidia"},
	} {
		_, p := proposed(t, append([]string{"pyproject.toml", "[build-system]", "tests/a.py", ""}, c.pairs...)...)
		expect.Equal(t, name, p.Jobs[0].Platform.GPU, c.want)
		expect.Contains(t, p.Lanes[0].Image, map[string]string{"amd": "rocm/", "nvidia": "nvidia/cuda"}[c.want])
	}
}

func TestTheProjectsDockerfileIsOffered(t *testing.T) {
	tree := checkout("pyproject.toml", named, "CMakeLists.txt", `option(USE_ROCM "" ON)`+"\n"+eitherLanguage,
		"Dockerfile", cudaDockerfile, "ci/Dockerfile", "FROM debian:13 # not rocm\n",
		"docker/Dockerfile.demo", rocmDockerfile, "docker/Dockerfile.dev", rocmDockerfile)
	text := must(files(tree))(t)["nightwheel.toml"]
	expect.Contains(t, text, "ROCm, as that is the default", "It also has docker/Dockerfile.demo.")

	taken := regexp.MustCompile(`image = .*\n# `).ReplaceAllString(text, "")
	expect.Same(t, planned(t, tree, taken).Lanes[0].Dockerfile, "docker/Dockerfile.dev")

	text, _ = proposed(t, "pyproject.toml", scm, "Dockerfile", cudaDockerfile)
	expect.Lacks(t, text, "ockerfile")
}

func TestAProjectWithoutTestsAsksForNoGPU(t *testing.T) {
	text, p := proposed(t, "setup.py", cudaExtension)
	expect.Contains(t, text, "runs no kernel")
	expect.Same(t, p.Jobs[0].GPUs, 0)
}
