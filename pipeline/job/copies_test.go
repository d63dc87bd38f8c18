package job

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/job/supervisor/supervisortest"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// inImage is a suite's trial with each rank in an image of its own, and these sources.
func inImage(t *testing.T, nodes int, sources map[string]string, commands ...string) *trial {
	tr := newTrial(t, 0, commands...)
	tr.CountsTests, tr.Files = true, map[string]string{}
	for range nodes {
		tr.ranks = append(tr.ranks, supervisortest.NewImage(t).Start())
	}
	checkout := t.TempDir()
	for name, text := range sources {
		tr.Files[name] = writeFile(t, checkout, name, text)
	}
	return tr
}

// makeWheel gives the path of a wheel in which the package ring and the module space.part know their version.
func makeWheel(t *testing.T, name, version string) string {
	info := name + "-" + version + ".dist-info/"
	code := fmt.Sprintf("version = %q\n", version)
	files := map[string]string{
		"ring/__init__.py": code, "space/part.py": code, "tests/__init__.py": "",
		"old/__init__.py": oldNamespace, "old/part.py": code,
		info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: " + version + "\n",
		info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	}
	record := info + "RECORD,,\n"
	for file := range files {
		record += file + ",,\n"
	}
	files[info+"RECORD"] = record

	out, err := os.Create(filepath.Join(t.TempDir(), name+"-"+version+"-py3-none-any.whl"))
	expect.NoError(t, err)
	defer out.Close()
	archive := zip.NewWriter(out)
	for file, text := range files {
		w, err := archive.Create(file)
		expect.NoError(t, err)
		_, err = w.Write([]byte(text))
		expect.NoError(t, err)
	}
	expect.NoError(t, archive.Close())
	return out.Name()
}

const (
	oldNamespace = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n"
	importRing   = "import ring\ndef test_it(): pass\n"
)

// withNightly is a trial whose set-up installs tonight's wheel over an image that has the release.
func withNightly(t *testing.T, sources map[string]string, commands ...string) *trial {
	tr := inImage(t, 1, sources, commands...)
	nightly := makeWheel(t, "ring", "1.1.dev20261225+gabc")
	tr.Wheels = []string{filepath.Base(nightly)}
	tr.Env = map[string]string{"NIGHTLY": nightly, "RELEASE": makeWheel(t, "ring", "1.0"), "RENAMED": makeWheel(t, "ring_cpu", "1.0")}
	tr.Before = []plan.Step{{Name: "install", Run: `python -m zipfile -e $RELEASE $SYSTEM/lib/python3.*/site-packages
		python -m pip install --no-deps --force-reinstall $NIGHTLY`}}
	return tr
}

// says is a command, and a part of the reason for which it fails, or nothing if it passes.
type says struct{ command, reason string }

func (tr *trial) runEach(cases []says) {
	tr.t.Helper()
	for i, c := range cases {
		tr.Steps = append(tr.Steps, plan.Step{Name: fmt.Sprint("step", i), Run: c.command})
	}
	tr.run()
	for i, c := range cases {
		i += len(tr.Before)
		got, want := tr.result.Commands[i], record.Passed
		if c.reason != "" {
			want = record.Failed
		}
		if got.Status != want || !strings.Contains(got.Reason, c.reason) {
			tr.t.Errorf("%s\nwant %s (%s), got %+v in a job that is %s", c.command, want, c.reason, got, tr.result.Reason)
		} else if code := got.Ranks[0].Code; code != 0 {
			tr.t.Errorf("%s\nexited with %d:\n%s", c.command, code, tr.log(i, 0))
		}
	}
}

func TestEveryLauncherGetsTheNightly(t *testing.T) {
	t.Parallel()
	const isNightly = `import ring, space.part; assert "dev" in ring.version and "dev" in space.part.version`
	withNightly(t, map[string]string{
		"check.py":         isNightly,
		"tests/test_it.py": isNightly + "\ndef test_it(): pass",
	}).runEach([]says{
		{command: "pytest tests"},
		{command: "env -i $SYSTEM/bin/python3 -I check.py"},
		{command: "PYTHONPATH=$(echo $SYSTEM/lib/python3.*/site-packages) python check.py"},
		{command: `cd $SYSTEM/../venv/lib/python3.*/site-packages; mkdir more; touch more/extra.py; echo more > more.pth
			cd /; $SYSTEM/bin/python3 -c 'import extra'`},
		{command: "python -m venv --without-pip --system-site-packages own; own/bin/python check.py"},
	})
}

func TestAnotherCopyFailsTheCommand(t *testing.T) {
	t.Parallel()
	const checkout = "/src/ring/__init__.py, which is not tonight's wheel: leave that copy out of the suite's sources"
	const installed = "/site-packages/ring/__init__.py, which is not tonight's wheel: start the tests with the lane's python"
	withNightly(t, map[string]string{
		"src/ring/__init__.py": "", "src/ring/test_inside.py": importRing, "src/space/part.py": "",
		"plain/test_it.py":    importRing,
		"hacked/conftest.py":  "import sys; sys.path.insert(0, 'src')",
		"hacked/test_it.py":   importRing,
		"spawning/test_it.py": "import subprocess, sys\ndef test_it(): subprocess.run([sys.executable, '-c', 'import ring'], env={}, cwd='src')",
	}).runEach([]says{
		{"PYTHONPATH=src python -c 'import os, ring; os._exit(0)'", checkout},
		{"cd src; python -c 'import space.part'", "imported space.part from"},
		{"pytest hacked", checkout},
		{"pytest -o pythonpath=src --rootdir=. plain", checkout},
		{"pytest src/ring", checkout},
		{"pytest --import-mode=importlib src/ring", checkout},
		{"pytest spawning", checkout},
		{"PYTHONPATH=$RELEASE python -c 'import ring'", ".whl/ring/__init__.py"},
		{"python -m venv --without-pip own; python -m zipfile -e $RELEASE own/lib/python3.*/site-packages; own/bin/python -c 'import ring'", installed},
		{command: "python -c 'import ring'"},
		{"python -m pip install $RENAMED; python -c 'import ring'", installed},
		{"python -m pip install $RELEASE; python -c 'import ring'", installed},
	})
}

func TestWhatIsNoOtherCopy(t *testing.T) {
	t.Parallel()
	tr := withNightly(t, map[string]string{
		"src/ring/__init__.py": "", "tests/__init__.py": "", "stub.py": "",
		"space/other.py": "", "old/__init__.py": oldNamespace, "old/other.py": "",
		"custom/sitecustomize.py": "print('customized')",
		"stubs.py": `import importlib.util, sys, types, unittest.mock
sys.modules["ring"] = importlib.util.module_from_spec(importlib.util.spec_from_file_location("ring", "stub.py"))
sys.modules["space.part"], sys.modules["old.part"] = types.ModuleType("space.part"), unittest.mock.MagicMock()
import ring`,
	})
	tr.Before = append(tr.Before, plan.Step{Name: "generate", Run: "cd src; python -c 'import ring'"})
	tr.runEach([]says{
		{command: "python -c 'import tests, space.other, space.part, old.other, old.part'"},
		{command: `test -z "$(python stubs.py 2>&1)"`},
		{command: `python -c 'import unittest.mock as m; m.patch("builtins.open").start(); import ring'`},
		{command: `cd src; python -c 'import importlib.util as u; u.find_spec("ring")'`},
		{command: "python -m venv --without-pip own; python -m pip --python own/bin/python install $NIGHTLY; own/bin/python -c 'import ring'"},
		{command: "PYTHONPATH=$PYTHONPATH:custom own/bin/python -c pass | grep customized"},
		{command: "mkdir linked; ln -s $PWD/own/lib/python3.*/site-packages/ring linked; cd linked; python -c 'import ring'"},
		{command: "cd src; NIGHTWHEEL_OTHER_COPIES=1 python -c 'import ring'"},
	})
	expect.Equal(t, "job", tr.result.Status, record.Passed)
}

func TestImportCheckFailsOnAnotherCopy(t *testing.T) {
	t.Parallel()
	tr := withNightly(t, map[string]string{"src/ring/__init__.py": ""}, "true")
	tr.Env["PYTHONPATH"] = "src"
	tr.Before = append(tr.Before, plan.Step{Name: ImportCheck, Run: "python -c 'import ring'"})
	tr.run()
	tr.ends(record.Failed, "/src/ring/__init__.py, which is not tonight's wheel", record.Passed, record.Failed, record.Skipped)
}
