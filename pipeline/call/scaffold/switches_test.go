package scaffold_test

import (
	"fmt"
	"maps"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// switchesOf gives the build's variables, less PyTorch's list of architectures.
func switchesOf(t *testing.T, pairs ...string) string {
	t.Helper()
	_, p := proposed(t, pairs...)
	env := maps.Clone(p.Lanes[0].Env)
	delete(env, "TORCH_CUDA_ARCH_LIST")
	delete(env, "PYTORCH_ROCM_ARCH")
	return fmt.Sprint(env)[len("map"):]
}

func TestTheProjectsOwnSwitchIsSet(t *testing.T) {
	for code, want := range map[string]string{
		`if torch.cuda.is_available() or os.getenv('FORCE_CUDA', '0') == '1':`: "[FORCE_CUDA:1]",
		"os.getenv(\n    \"FORCE_CUDA\",\n    \"0\",\n) == \"1\"":              "[FORCE_CUDA:1]",
		`os.environ.get("KERN_WITH_CUDA", "no").lower() in ("yes", "y")`:       "[KERN_WITH_CUDA:yes]",
		`os.environ.get("USE_GPU") == "True"`:                                  "[USE_GPU:True]",
		`getenv("KERN_CUDA_EXT", default="OFF") != "OFF"`:                      "[KERN_CUDA_EXT:ON]",
		`int(os.getenv("BUILD_CUDA_EXT", 0))`:                                  "[BUILD_CUDA_EXT:1]",
		`"FORCE_CUDA" in os.environ`:                                           "[FORCE_CUDA:1]",
		`env_flag("ENABLE_CUDA")`:                                              "[ENABLE_CUDA:1]",
		`os.getenv("KERN_FORCE_BUILD", "FALSE") == "TRUE"`:                     "[KERN_FORCE_BUILD:TRUE]",

		`os.getenv("USE_CUDA", "1") == "1"`:                                   "[]",
		`os.getenv("USE_ROCM", "0") == "1"`:                                   "[]",
		`os.getenv("FORCE_ONLY_CUDA"), os.getenv("KERN_FORCE_NO_CUDA", "0")`:  "[]",
		`os.getenv("KERN_SKIP_CUDA_BUILD", "FALSE"), os.getenv("CUDA_HOME")`:  "[]",
		`os.getenv("KERN_CUDA"), os.getenv("USE_CUDNN"), os.getenv("NO_GPU")`: "[]",
		`# os.getenv("FORCE_CUDA")`:                                           "[]",
	} {
		expect.Equal(t, code, switchesOf(t, "setup.py", cudaExtension+code), want)
	}
}

func TestROCmTakesItsOwnSwitchOrElsePyTorchsName(t *testing.T) {
	const forceCUDA = hipExtension + "os.getenv('FORCE_CUDA')\n"
	expect.Same(t, switchesOf(t, "setup.py", forceCUDA), "[FORCE_CUDA:1]")
	expect.Same(t, switchesOf(t, "setup.py", forceCUDA+"os.getenv('FORCE_ROCM')"), "[FORCE_ROCM:1]")
	expect.Same(t, switchesOf(t, "setup.py", hipExtension+"os.getenv('GPU_ARCHS', 'native')"), "[GPU_ARCHS:gfx942]")
}

const optionalCUDA = "option(WITH_CUDA \"Kernels\" OFF)\nenable_language(CUDA)\n"

func TestAnOptionIsSetByTheBackEndsRoute(t *testing.T) {
	backend := func(name string) string { return named + "[build-system]\nbuild-backend = '" + name + "'\n" }
	_, p := proposed(t, "CMakeLists.txt", optionalCUDA,
		"pyproject.toml", backend("scikit_build_core.build")+"[tool.cibuildwheel.config-settings]\nlevel = '2'")
	expect.Same(t, fmt.Sprint(p.Lanes[0].ConfigSettings), "map[cmake.define.WITH_CUDA:ON level:2]")

	_, p = proposed(t, "pyproject.toml", backend("mesonpy"), "meson.build", "add_languages('cuda')",
		"meson_options.txt", "option('cuda', type: 'feature', value: 'disabled')")
	expect.Same(t, fmt.Sprint(p.Lanes[0].ConfigSettings), "map[setup-args:-Dcuda=enabled]")

	expect.Same(t, switchesOf(t, "CMakeLists.txt", optionalCUDA, "setup.py", "os.environ['CMAKE_ARGS']"),
		"[CMAKE_ARGS:-DWITH_CUDA=ON]")
}

func TestWhatInitCannotSetItSays(t *testing.T) {
	const noSwitch = "have it also accept"
	for code, want := range map[string]string{
		"if torch.cuda.is_available(): pass":     noSwitch,
		"torch.cuda.get_device_capability()":     "take the architectures from a variable",
		"os.getenv('KERN_CUDA_ARCHS', 'native')": "KERN_CUDA_ARCHS asks the machine",
		"if '--cuda_ext' in sys.argv: pass":      `{ "--build-option" = "--cuda_ext" }`,
		"os.getenv('KERN_BUILD_OPS', '0')":       "setup.py reads KERN_BUILD_OPS",
	} {
		text, _ := proposed(t, "setup.py", cudaExtension+code)
		expect.Contains(t, text, want)
	}
	text, _ := proposed(t, "CMakeLists.txt", optionalCUDA, "setup.py", "run(['cmake', '.'])")
	expect.Contains(t, text, "have the build pass -DWITH_CUDA=ON")

	// This one has a switch, and never runs its CMakeLists.txt.
	text, _ = proposed(t, "CMakeLists.txt", optionalCUDA,
		"setup.py", cudaExtension+"torch.cuda.is_available() or os.getenv('FORCE_CUDA')")
	expect.Lacks(t, text, noSwitch, "WITH_CUDA")
}
