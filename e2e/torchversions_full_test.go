//go:build full

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// smallTorch names conda-forge's build of a minor version for the CPU, which is a download of 130 MB with its Python.
func smallTorch(minor string) string { return "pytorch " + minor + ".* cpu_generic*" }

// usesC10 adds two sizes, for which torch 2.9 calls a function that 2.8 lacks.
const usesC10 = `
#include <Python.h>
#include <c10/core/SymInt.h>

c10::SymInt add(const c10::SymInt &a, const c10::SymInt &b) { return a + b; }

static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_ops"};

PyMODINIT_FUNC PyInit__ops(void) { return PyModule_Create(&module); }
`

func cppExtension(requires string) string {
	return `
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension
setup(name="flat", version="1", packages=["flat"], install_requires=[` + requires + `],
      cmdclass={"build_ext": BuildExtension}, ext_modules=[CppExtension("flat._ops", ["ops.cpp"])])
`
}

// The installers get no index, where they would fetch gigabytes of PyPI's torch. So the other version must be refused.
func TestThePrintedCommandKeepsUsersToTheTorchOfTheBuild(t *testing.T) {
	shareLab(t)
	const built, other = "2.9", "2.8"
	homes := map[string]string{built: t.TempDir(), other: t.TempDir()}
	for minor, home := range homes {
		output(t, "bash", module+"/images/scripts/portable.sh", home, "python=3.12", smallTorch(minor), "pip", "uv")
	}
	asUser := func(r *run, minor, script string) reply {
		const prepare = `cd "$1"; export PATH=$2/bin:$PATH UV_PYTHON=$2/bin/python; pip uninstall --quiet --yes flat; `
		return finish(t, command("bash", "-ec", prepare+script+"; python -c 'import flat'", "-", r.dir, homes[minor]))
	}

	// Of a look-alike, only the scripts that fetch from conda-forge are needed.
	files := lookAlike(t, "cuda")
	files[len(files)-1] = readFile(t, module+"/testdata/look-alikes/fetcher.Dockerfile") +
		fmt.Sprintf("RUN bash /fetch/portable.sh /opt/torch python=3.12 %q pip\n", smallTorch(built))
	p := newProject(t, `[version]
restamp = true
[lanes.py312]
dockerfile = "Dockerfile"
python = "3.12"
interpreter = "/opt/torch/bin/python"
isolation = false
`, append(files, "ops.cpp", usesC10, "flat/__init__.py", "import torch\nfrom . import _ops\n")...)

	for requires, said := range map[string]string{`"torch"`: "so it now requires", "": "so the command names"} {
		p.commit("setup.py", cppExtension(requires))
		r := p.run(record.Passed, "run")
		expect.Contains(t, r.read("summary.md"), "built against torch "+built, said)
		expect.Equal(t, r.Install[0], strings.Contains(r.Install[0], "'torch=="+built+".*'"), requires == "")

		for _, tool := range []string{"", "uv "} {
			install := tool + r.Install[0] + " --no-index"
			works := asUser(r, built, install)
			expect.Equal(t, works.String(), works.code, 0)
			refused := asUser(r, other, install)
			expect.Equal(t, refused.String(), refused.code, 1)
			expect.Contains(t, refused.stderr, "torch==")
			expect.Lacks(t, refused.stderr, "Traceback")
		}
		expect.Contains(t, asUser(r, other, "pip install --no-deps dist/*.whl").stderr, "undefined symbol")
	}
}
