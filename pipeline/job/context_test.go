package job

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// onGPU gives a job whose tests have the stand-in for a driver, under this name, as gpu.
func onGPU(t *testing.T, soname, tests, command string) *trial {
	library := filepath.Join(t.TempDir(), soname)
	compile := exec.Command("cc", "-shared", "-fPIC", "-Wl,-soname,"+soname, "-o", library, "testdata/driver.c")
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	device := filepath.Join(t.TempDir(), "dev", "kfd")
	expect.NoError(t, os.Mkdir(filepath.Dir(device), 0o755))
	load := fmt.Sprintf("import ctypes, os\ngpu = ctypes.CDLL(%q)\n"+
		"def use_gpu(): os.open(%q, os.O_CREAT); gpu.use(1)\n", library, device)
	return crashing(t, 1, load+tests, "export NIGHTWHEEL_GPUS=2; "+command)
}

const (
	cuda, hip = "libcuda.so.1", "libamdhip64.so.6"
	// usesGPU fails each test that begins with a ruined context.
	usesGPU = "@pytest.fixture(autouse=True)\ndef works(): use_gpu(); assert gpu.failure() == 0\n"
	raises  = usesGPU + "def test_b(): ran(); gpu.launch(700); assert gpu.finish() == 0"
	silent  = usesGPU + "def test_b(): ran(); gpu.launch(710)"
)

func TestATestThatRuinsTheContextIsOneFailure(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ soname, test, options, says string }{
		"it raises":          {cuda, raises, "", "assert 700 == 0"},
		"it does not wait":   {cuda, silent, "", "context unusable: CUDA error 710, device-side assert"},
		"HIP":                {hip, silent, "", "HIP error 710"},
		"it may fail":        {cuda, raises + "\npytest.mark.xfail(test_b)", "", "error 700"},
		"xdist":              {cuda, raises, "-n 1", "assert 700 == 0"},
		"xdist, by its file": {cuda, silent, "-n 2 --dist loadfile", "CUDA error 710"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr := onGPU(t, c.soname, around(c.test), "pytest test_it.py "+c.options)
			tr.run()
			tr.ends(record.Failed, "exit code 1", record.Failed)
			tr.counts(4, 0, "b", "c")
			expect.Equal(t, "calls", tr.ran(), "a b c d")
			expect.Contains(t, tr.message("b"), c.says)
		})
	}
}

func TestARuinedContextEndsAPytestThatCannotGoOn(t *testing.T) {
	t.Parallel()
	for command, unrun := range map[string]int{
		"WORLD_SIZE=2 pytest": 2, "pytest -n 1 --max-worker-restart 0": 2, "pytest -x": 0, "pytest -x -n 1": 0,
	} {
		tr := onGPU(t, cuda, around(raises), command+" test_it.py --junitxml r.xml")
		tr.run()
		tr.counts(2+unrun, unrun, "b")
	}
}

func TestALaterPassHidesNoTestThatARuinedContextLeftOut(t *testing.T) {
	t.Parallel()
	once := around(usesGPU + "def test_b(): os.path.exists('again') or gpu.launch(700)")
	tr := onGPU(t, cuda, once, "WORLD_SIZE=2 pytest test_it.py || { touch again; pytest test_it.py --lf; }")
	tr.run()
	tr.ends(record.Failed, "test_it.py::test_c and 1 more never ran", record.Failed)
}

func TestARestartHidesNeitherASickGPUNorABug(t *testing.T) {
	t.Parallel()
	const sickens = usesGPU + "def test_b(): os.system('echo 1 ecc >sick'); gpu.launch(719)\n"
	for other, status := range map[string]record.Status{
		"pass": record.Error, "segfault()": record.Failed, "gpu.launch(710)": record.Failed,
	} {
		tr := withStandIn(onGPU(t, cuda, prelude+sickens+"def test_c(): "+other, "pytest test_it.py"))
		tr.run()
		tr.ends(status, "", record.Passed, status)
	}
}

func TestAContextThatCollectionRuinsBlamesNoTest(t *testing.T) {
	t.Parallel()
	tr := onGPU(t, cuda, "use_gpu(); gpu.launch(700)\ndef test_a(): pass", "pytest test_it.py")
	tr.run()
	tr.counts(1, 0, "test_it.py")
	expect.Contains(t, tr.result.Cases.Messages["test_it.py"], "CUDA error 700")
}

func TestTheLookAtAContextChangesNothing(t *testing.T) {
	t.Parallel()
	const tests = `def test_loaded(): pass
def test_not_initialized(): assert gpu.state() == 0; use_gpu()
def test_one_context(): assert gpu.state() == 21; gpu.launch(2)
def test_an_error_that_passes(): assert gpu.state() == 21; gpu.launch(-1)
def test_a_kernel_that_stays(): gpu.launch(0)`
	for _, soname := range []string{cuda, hip} {
		t.Run(soname, func(t *testing.T) {
			t.Parallel()
			tr := onGPU(t, soname, tests, "pytest test_it.py")
			tr.run()
			tr.ends(record.Passed, "", record.Passed)
			tr.counts(5, 0)
		})
	}
}
