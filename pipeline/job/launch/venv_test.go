package launch

import (
	"archive/zip"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/job/supervisor/supervisortest"
	"nightwheel/pipeline/sys/expect"
)

// files are a wheel's. PKG stands for its name. METADATA has more headers, and entry_points.txt goes beside it.
// The text of a shared object is C, unless it starts with "raw".
type files map[string]string

// venv is a real Python with pip, in which a test installs wheels and runs the check.
type venv struct {
	*testing.T
	python string
}

func newVenv(t *testing.T) venv { return venv{t, supervisortest.NewImage(t).Venv + "/bin/python"} }

func (v venv) command(env map[string]string, args ...string) (output string, ok bool) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = v.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "PYTHONPYCACHEPREFIX=" + v.python + "-cache"}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

func (v venv) must(args ...string) string {
	v.Helper()
	output, ok := v.command(nil, args...)
	if !ok {
		v.Fatalf("%q: %s", args, output)
	}
	return strings.TrimSpace(output)
}

func (v venv) compile(source string) string {
	if _, err := exec.LookPath("cc"); err != nil {
		v.Skip("needs a C compiler")
	}
	file := filepath.Join(v.TempDir(), "module.c")
	expect.NoError(v, os.WriteFile(file, []byte(source), 0o600))
	v.must("cc", "-shared", "-fPIC", "-w", file, "-o", file+".so")
	object, err := os.ReadFile(file + ".so")
	expect.NoError(v, err)
	return string(object)
}

// extension is the C of a module that first runs a line of Python. It needs no header.
func extension(name, python string) string {
	return fmt.Sprintf(`
void *PyModuleDef_Init(void *), *PyRun_StringFlags(char *, int, void *, void *, void *), *PyDict_New(void);
static void *definition[16] = {(void *)1, 0, 0, 0, 0, %[1]q};
void *PyInit_%[1]s(void) {
    void *names = PyDict_New();
    return PyRun_StringFlags(%q, 257, names, names, 0) ? PyModuleDef_Init(definition) : 0;
}`, name, python)
}

func (v venv) wheel(name, version string, content files) string {
	info := name + "-" + version + ".dist-info/"
	all := files{info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", info + "RECORD": ""}
	for path, text := range content {
		if strings.HasSuffix(path, ".so") && !strings.HasPrefix(text, "raw") {
			text = v.compile(text)
		} else {
			text = strings.ReplaceAll(text, "PKG", name)
		}
		if path == "METADATA" || path == "entry_points.txt" {
			path = info + path
		}
		all[strings.ReplaceAll(path, "PKG", name)] = text
	}
	all[info+"METADATA"] = "Metadata-Version: 2.1\nName: " + name + "\nVersion: " + version + "\n" + all[info+"METADATA"]

	file, err := os.Create(filepath.Join(v.TempDir(), name+"-"+version+"-py3-none-any.whl"))
	expect.NoError(v, err)
	archive := zip.NewWriter(file)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		entry, err := archive.Create(path)
		expect.NoError(v, err)
		_, err = entry.Write([]byte(all[path]))
		expect.NoError(v, err)
	}
	expect.NoError(v, archive.Close())
	expect.NoError(v, file.Close())
	return file.Name()
}

func (v venv) install(wheels ...string) {
	v.must(append([]string{v.python, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"}, wheels...)...)
}

// checkEnv is what the product gives the check of that wheel.
func checkEnv(name string, only []string, notOffered ...string) map[string]string {
	return InstallCheck([]*wheel.Wheel{{Dist: wheel.Dist{File: name + "-1-py3-none-any.whl"}}}, only, notOffered).Env
}

// checkInstall does as the install job does.
func (v venv) checkInstall(env map[string]string) (found findings, log string, ok bool) {
	return v.checkAs("install", env)
}

func (v venv) checkAs(mode string, env map[string]string) (found findings, log string, ok bool) {
	file := filepath.Join(v.TempDir(), "findings.json")
	log, ok = v.command(env, v.python, supervisortest.Script(v.T, "installed.py")[1], mode, file)
	if ok {
		text, err := os.ReadFile(file)
		expect.NoError(v, err)
		found.add(text)
		expect.Equal(v, string(text), found.whole, true)
	}
	return found, log, ok
}
