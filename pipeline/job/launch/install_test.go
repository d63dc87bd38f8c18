package launch

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

type verdict string

const (
	passes   verdict = "passes"
	deferred verdict = "is left to a job"
	fails    verdict = "fails"
)

// sample is a wheel, which has an empty package unless it says otherwise, and what the install job makes of it.
type sample struct {
	name  string
	files files
	want  verdict
	says  string
}

func checkSamples(t *testing.T, samples []sample) {
	t.Parallel()
	v := newVenv(t)
	wheels := []string{v.wheel("dep", "2", files{"dep/__init__.py": "", "dep/cuda.py": ""})}
	for i, s := range samples {
		if _, has := s.files[top]; !has {
			s.files[top] = ""
		}
		wheels = append(wheels, v.wheel(fmt.Sprint("cuda_ops", i), "1", s.files))
	}
	v.install(wheels...)
	for i, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			name := fmt.Sprint("cuda_ops", i) // which must not be taken for a sign of a GPU
			env := checkEnv(name, nil)
			env["NIGHTWHEEL_SETTINGS"] = "OF_A_SUITE"
			found, log, ok := venv{t, v.python}.checkInstall(env)
			got := map[bool]verdict{true: passes, false: fails}[ok]
			if len(found.Deferred) > 0 {
				got = deferred
			}
			expect.Equal(t, log, got, s.want)
			expect.Contains(t, log, strings.ReplaceAll(s.says, "PKG", name))
			expect.Lacks(t, log, "Traceback")
		})
	}
}

const (
	top    = "PKG/__init__.py"
	noGPU  = "raise RuntimeError('No CUDA GPUs are available')\n"
	loads  = " loads with a user's packages"
	anyway = "does not load with a user's packages"
	extra  = "Provides-Extra: cli\nRequires-Dist: PyColours; extra == 'cli'\n" +
		"Provides-Extra: test\nRequires-Dist: checker; extra == 'test'\n"
)

func TestOnlyAMissingGPUDriverOrSetUpExcusesAnImport(t *testing.T) {
	wrapped := func(body, raise string) string {
		return "import sys\ntry:\n " + body + "\nexcept Exception as error:\n " + raise
	}
	checkSamples(t, []sample{
		{"sound", files{}, passes, "PKG" + loads},
		{"a name that is gone", files{top: "from dep import Old"}, fails, "cannot import name 'Old'"},
		{"a name that is gone from a GPU's module", files{top: "from dep.cuda import device"}, fails, anyway},
		{"an attribute that is gone", files{top: "import dep.cuda\ndep.cuda.gpu"}, fails, anyway},
		{"a module that is gone", files{top: "import dep.old"}, fails, "dep.old"},
		{
			"advice that blames the GPU",
			files{top: wrapped("from dep import Old", "raise ImportError('needs CUDA')")},
			fails, anyway,
		},
		{"bad syntax", files{top: "def cuda(:"}, fails, "SyntaxError"},
		{"any other error", files{top: "raise ValueError('PKG is broken')"}, fails, anyway},
		{"an exit", files{top: "raise SystemExit(0)"}, fails, anyway},
		{"a native exit", files{top: "import os\nos._exit(0)"}, fails, "ended the process"},
		{"a silent crash", files{top: "import os\nos.abort()"}, fails, "crashed"},
		{"a data file left out", files{top: "open(__path__[0] + '/gpu.json')"}, fails, "gpu.json"},
		{"an undeclared module", files{top: "import absent"}, fails, "PKG imports absent"},
		{"an extra's module at the top", files{top: "import colours", "METADATA": extra}, fails, "PKG imports colours"},
		{"a second package", files{"PKG_more.py": "from dep import Old"}, fails, "PKG_more " + anyway},
		{"a second package for an extra", files{"PKG_more.py": "import colours", "METADATA": extra}, passes, "extra cli"},
		{"examples", files{"examples/__init__.py": "import absent"}, passes, "no part of the library"},

		{"no GPU", files{top: noGPU}, deferred, "No CUDA GPUs"},
		{"no driver", files{top: "import ctypes\nctypes.CDLL('libabsent.so.1')"}, deferred, "libabsent.so.1"},
		{"no driver, wrapped", files{top: wrapped("open('/dev/absent')", "raise ImportError('no') from error")}, deferred, "no"},
		{"a crash that says why", files{top: "import os\nos.write(2, b'hipErrorNoDevice')\nos.abort()"}, deferred, "crashed"},
		{"an exit that says why", files{top: "print('no GPU found')\nraise SystemExit(1)"}, deferred, "SystemExit"},
		{"a variable", files{top: "import os\nos.environ['RANK']"}, deferred, "RANK"},
		{"a suite's variable", files{top: "import os\nassert os.getenv('OF_A_SUITE')"}, deferred, "AssertionError"},
		{"another variable", files{top: "import os\nos.getenv('DEBUG')\nassert False"}, fails, "AssertionError"},
		{"no framework", files{top: "import torch"}, deferred, "torch"},
	})
}

func TestEveryEntryPointLoadsUnlessItBelongsToAnExtra(t *testing.T) {
	const main = "\ndef main(): raise SystemError('it was run')\n"
	entry := func(group, value, cli string) files {
		return files{"entry_points.txt": "[" + group + "]\nPKG = " + value + "\n", "PKG/cli.py": cli, "METADATA": extra}
	}
	script := func(value, cli string) files { return entry("console_scripts", value, cli) }
	inCircle := script("PKG.cli:main", "import PKG.other"+main)
	inCircle["PKG/other.py"] = "from PKG.cli import main"
	checkSamples(t, []sample{
		{"sound", script("PKG.cli:main", main), passes, "entry point PKG of console_scripts" + loads},
		{"a module that has moved", script("PKG.tools.cli:main", main), fails, "names PKG.tools.cli"},
		{"a package that has moved", script("old_PKG.cli:main", main), fails, "names old_PKG.cli"},
		{"a function that has moved", script("PKG.cli:run", main), fails, "no attribute 'run'"},
		{"no function", script("PKG.cli:main", "main = 1"), fails, "cannot be called"},
		{"a circle", inCircle, fails, "cannot import name"},
		{"a window's script", entry("gui_scripts", "PKG.gui:main", main), fails, "names PKG.gui"},
		{"an undeclared module", script("PKG.cli:main", "import absent"+main), fails, "imports absent"},
		{"a test's module", script("PKG.cli:main", "import checker"+main), fails, "imports checker"},
		{"marked as an extra's", script("PKG.cli:main [cli]", "import absent"+main), passes, "PKG" + loads},
		{"marked with no extra", script("PKG.cli:main [typo]", "import absent"+main), fails, "imports absent"},
		{"an extra's module", script("PKG.cli:main", "import colours"+main), passes, "extra cli"},
		{"what that brings", script("PKG.cli:main", "import absent\nimport colours"+main), passes, "extra cli"},
		{
			"advice to take the extra",
			script("PKG.cli:main", "try: import colours\nexcept ImportError: exit(1)"),
			passes, "extra cli",
		},
		{
			"a program that runs at import",
			script("PKG.cli:main", "import argparse\nargparse.ArgumentParser().parse_args()\n1/0"),
			passes, "scripts" + loads,
		},
		{"no GPU", script("PKG.cli:main", noGPU), deferred, "entry point PKG of console_scripts does not load here"},
		{"a plugin that has moved", entry("host.plugins", "PKG.plugin", ""), fails, "names PKG.plugin"},
		{"a plugin's class that has moved", entry("host.plugins", "PKG.cli:Plugin", ""), fails, "no attribute 'Plugin'"},
		{"a plugin that imports its host", entry("host.plugins", "PKG.cli", "import host.api"), passes, "only host loads it"},
		{"a plugin that imports another", entry("host.plugins", "PKG.cli", "import absent"), fails, "imports absent"},
		{"a plugin with a dot for the colon", entry("host.plugins", "PKG.cli.main", main), passes, "host.plugins" + loads},
		{"a plugin with a module after the colon", entry("host.plugins", "PKG:cli", main), passes, "host.plugins" + loads},
	})
}

func TestAModuleMayNotImportAPartThatTheWheelLacks(t *testing.T) {
	const lacks, sound = "PKG.model imports PKG.kernels in line", "PKG" + loads
	model := func(text string, more ...string) files {
		all := files{"PKG/model.py": text}
		for i := 0; i < len(more); i += 2 {
			all[more[i]] = more[i+1]
		}
		return all
	}
	const uses = "from PKG.kernels.amd import K"
	const makes = "import sys, json\nsys.modules[__name__ + '.kernels'] = json\n"
	checkSamples(t, []sample{
		{"from", model(uses), fails, lacks + " 1"},
		{"import", model("import os, PKG.kernels.amd as amd"), fails, lacks},
		{"relative", model("'''Text.'''\nfrom .kernels import K"), fails, lacks + " 2"},
		{"as a name", model("from . import (\n  other,  # (one)\n  kernels,\n)", "PKG/other.py", ""), fails, lacks},
		{"in a subpackage", files{"PKG/sub/__init__.py": "from . import gone"}, fails, "PKG.sub imports PKG.sub.gone"},
		{"from above", files{"PKG/sub/a.py": "from ..kernels import K"}, fails, "PKG.sub.a imports PKG.kernels"},
		{"in a function", model("def f():\n " + uses), fails, lacks},
		{
			"in a try that catches another error",
			model("try: pass\nexcept KeyError: pass\ntry:\n " + uses + "\nexcept KeyError: pass"),
			fails, lacks,
		},
		{"on one line with its function", model("def f(): " + uses), fails, lacks},
		{"in a package that needs a GPU", model(uses, top, noGPU), fails, lacks},
		{"a lazy module", model(uses, top, "import typing\nif typing.TYPE_CHECKING:\n from . import model"), fails, lacks},
		{"a compiled part", files{"PKG/ops.py": "from PKG import _C"}, fails, "PKG.ops imports PKG._C"},
		{
			"a vendored part that is used",
			model("import PKG._vendor.a", "PKG/_vendor/a.py", "from . import b"),
			fails, "PKG._vendor.b",
		},

		{"a class at the top", model("from PKG import Gone"), fails, "PKG.model imports PKG.Gone"},
		{"a compiled part in a function", model("def f():\n from PKG import _C"), fails, "PKG.model imports PKG._C"},

		{"a class in a function", model("def f():\n from PKG import Gone"), passes, sound},
		{"no module is run", model("import os\nos.abort()"), passes, sound},
		{"try", model("try:\n " + uses + "\nexcept (OSError, ImportError):\n K = 0"), passes, sound},
		{"suppress", model("with suppress(ImportError):\n " + uses), passes, sound},
		{"if", model("if AMD:\n " + uses), passes, sound},
		{"a guard clause", model("def f():\n if not AMD: return\n " + uses), passes, sound},
		{"for types", model("if TYPE_CHECKING:\n " + uses), passes, sound},
		{"in a string", model("'''\n" + uses + "\n'''"), passes, sound},
		{"a template", model(uses + "\n{% if x %}"), passes, sound},
		{"a name", model("from PKG import kernels", top, "kernels = 1"), passes, sound},
		{"a name by a star", model("from PKG import K", top, noGPU+"from .a import *", "PKG/a.py", "K = 1"), deferred, "No CUDA"},
		{"a lazy name", model("from PKG import kernels", top, "def __getattr__(name): return 1"), passes, sound},
		{"a module that is made up", model("import PKG.kernels", top, makes), passes, sound},
		{"one that is made up on a GPU", model("import PKG.kernels", top, noGPU+makes), deferred, "No CUDA"},
		{"an optional back end", model(uses, top, "try:\n from . import model\nexcept ImportError: pass"), passes, sound},
		{"another build's back end", model("from . import _amd", top, "if False:\n from . import model"), passes, sound},
		{"another platform's", model("from . import _io_windows"), passes, sound},
		{
			"an extra's part",
			model(uses, "METADATA", "Provides-Extra: k\nRequires-Dist: PKG-kernels; extra == 'k'\n"),
			passes, sound,
		},
		{"shipped tests", files{"PKG/tests/test_a.py": "from .data import X"}, passes, sound},
		{"a vendored part that is unused", files{"PKG/_vendor/a.py": "from . import b"}, passes, sound},
		{
			"another's part of a namespace",
			files{"space/PKG/__init__.py": "", "space/PKG/a.py": "import space.other"},
			passes, sound,
		},
	})
}

func TestEveryCompiledModuleLoads(t *testing.T) {
	const object = "PKG/sub/_c.abi3.so"
	const unlinked = "extern int nowhere; int *used = &nowhere;"
	sound := extension("_c", "")
	checkSamples(t, []sample{
		{"sound", files{object: sound}, passes, "PKG.sub._c" + loads},
		{"an undefined symbol", files{object: sound + unlinked}, fails, "undefined symbol: nowhere"},
		{"without a tag", files{"PKG/_c.so": sound + unlinked}, fails, "undefined symbol: nowhere"},
		{"at the top", files{"_PKG/_c.so": sound + unlinked}, fails, "undefined symbol: nowhere"},
		{"an init that fails", files{object: extension("_c", "1/0")}, fails, "ZeroDivisionError"},
		{
			"an init that crashes",
			files{object: extension("_c", "import os; os.abort()"), "PKG/z.so": extension("z", "")},
			fails, "PKG.z" + loads,
		},
		{"an undeclared module", files{object: extension("_c", "import absent")}, fails, "imports absent"},
		{"renamed", files{object: extension("_old", "")}, fails, "PyInit__c"},
		{"cut short", files{object: "raw"}, fails, "PKG.sub._c " + anyway},
		{"for another Python", files{"PKG/_c.cpython-36m-x86_64-linux-gnu.so": sound}, fails, "another Python"},
		{"no module, but imported", files{object: "int f;", "PKG/a.py": "from .sub import _c"}, fails, "PyInit__c"},
		{
			"unlinked in an optional package",
			files{object: sound + unlinked, "PKG/sub/__init__.py": "import absent"},
			fails, "PKG.sub._c",
		},
		{"no GPU", files{object: extension("_c", noGPU)}, deferred, "PKG.sub._c does not load here"},

		{"a plain library", files{"PKG/libkernel.so": unlinked, "PKG/ops.abi3.so": unlinked}, passes, "PKG" + loads},
		{"a library with an empty init", files{object: "void *PyInit__c(void) { return 0; }"}, passes, "PKG" + loads},
		{"one for each Python", files{object: sound, "PKG/sub/_c.cpython-36m-x86_64-linux-gnu.so": "raw"}, passes, "_c" + loads},
		{"an extra's module", files{object: extension("_c", "import colours"), "METADATA": extra}, passes, "extra cli"},
		{"in an optional package", files{object: sound, "PKG/sub/__init__.py": "import absent"}, passes, "needs absent"},
		{"compiled from Python", files{object: extension("_c", "import absent"), "PKG/sub/_c.py": ""}, passes, "needs absent"},
		{
			"readied by its importer",
			files{object: extension("_c", "import sys; sys.ready"), "PKG/a.py": "import sys\nsys.ready = 1\nimport PKG.sub._c"},
			passes, "_c" + loads,
		},
	})
}

func TestImportsNarrowThePackagesButNotTheEntryPoints(t *testing.T) {
	t.Parallel()
	v := newVenv(t)
	v.install(v.wheel("kern", "1", files{
		top: "import dep", "other/__init__.py": "1/0", "other/a.py": "import other.gone",
		"entry_points.txt": "[host]\nkern = kern:dep\n",
	}), v.wheel("dep", "1", files{"dep.py": ""}))
	found, log, ok := v.checkInstall(checkEnv("kern", []string{"kern.ops"}))
	expect.Equal(t, log, ok, true)
	expect.List(t, found.Needs, "dep")

	_, log, _ = v.checkInstall(checkEnv("kern", []string{}))
	expect.Same(t, log, "entry point kern of host"+loads+"\n")
}

func TestALeafThatWrapsACompiledPartWhichTheBuildLeavesOutIsOptional(t *testing.T) {
	const optional, lacks = "PKG" + loads, "PKG.cuda imports PKG._cuda"
	with := func(more files) files {
		all := files{"PKG/cuda.py": "from PKG._cuda import Context", "PKG/lib.so": extension("lib", "")}
		maps.Copy(all, more)
		return all
	}
	const source, tried = "PKG/_cuda.pyx", "try: from . import _cuda\nexcept ImportError: pass"
	checkSamples(t, []sample{
		{"its source", with(files{source: "", "PKG/tests/test_a.py": "import PKG.cuda"}), passes, optional},
		{"tried elsewhere", with(files{"PKG/info.py": tried}), passes, optional},
		{"no sign of it", with(nil), fails, `add "!PKG.cuda" to the imports`},
		{"the library needs it", with(files{source: "", "PKG/a.py": "from . import cuda"}), fails, lacks},
		{"another needs the part", with(files{source: "", "PKG/z.py": "from . import _cuda"}), fails, "PKG.z imports"},
		{"a namesake with modules", with(files{"PKG/i.py": tried, "PKG/cuda.py": "import PKG._cuda.a"}), fails, lacks},
		{"nothing was compiled", files{source: "", "PKG/cuda.py": "import PKG._cuda"}, fails, lacks},
		{"a subpackage", with(files{source: "", "PKG/cuda.py": "import PKG._cuda, PKG.sub"}), fails, "imports PKG.sub"},
	})
}

func TestALibraryForTorchOpsIsNoModule(t *testing.T) {
	const object, usesPython = "PKG/_ops_cpu.so", "void *PyDict_New(void); void *(*used)(void) = PyDict_New;"
	const empty = usesPython + "void *PyInit__ops_cpu(void) { return 0; }"
	const repeats = `
#include <stdio.h>
#include <stdlib.h>
__attribute__((constructor)) static void start(void) {
    dprintf(2, "Only a single TORCH_LIBRARY can be used to register the namespace\n");
    for (int i = 0; i < 64; i++) dprintf(2, "frame #%d: <unknown function> + 0x1234 (0x7f00 in libtorch_cuda.so)\n", i);
    abort();
}`
	checkSamples(t, []sample{
		{"an init that returns nothing", files{object: empty}, passes, "no module"},
		{"a second build of the operators", files{object: empty + repeats}, passes, "no module"},
		{"that is imported", files{object: empty, "PKG/a.py": "from . import _ops_cpu"}, fails, anyway},
		{"that does not link", files{object: empty + "extern int nowhere; int *p = &nowhere;"}, fails, "nowhere"},
	})
}

func TestWhatIsNotOfferedNeedNotLoadButAllElseMust(t *testing.T) {
	t.Parallel()
	v := newVenv(t)
	v.install(v.wheel("kern", "1", files{
		top: "", "PKG/amd/_c.so": extension("_c", noGPU), "PKG/amd/a.py": "import kern.gone", "PKG/amd/cli.py": "1/0",
		"PKG/amdahl.so": extension("amdahl", noGPU), "entry_points.txt": "[console_scripts]\namd = kern.amd.cli:main\n",
		"PKG/b.py": "import kern.c", "PKG/c.py": "import kern.lost",
	}))
	found, log, ok := v.checkInstall(checkEnv("kern", nil, "kern.amd", "kern.b", "kern.c"))
	expect.Equal(t, log, ok, true)
	expect.List(t, found.Deferred, "kern.amdahl")

	for _, notOffered := range []string{"kern.c", "kern.lost", "kern.b"} {
		_, log, ok = v.checkInstall(checkEnv("kern", nil, "kern.amd", notOffered))
		expect.Equal(t, log, ok, false)
		expect.Contains(t, log, "kern.c imports kern.lost")
	}
}
