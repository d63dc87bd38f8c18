//go:build full

package e2e

import (
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestRepairSeesWhatTheBuildMadeAndInstalled(t *testing.T) {
	shareLab(t)
	p := newProject(t, py311+`repair = true
before = [
  "sh library.sh installed 1 /usr/local/lib && ldconfig",
  "sh library.sh made 20 build/native",
  "sh library.sh made 90 /usr/lib",
]
[suites.unit]
run = ['''python -c "import ctypes, flat, glob; print('sum', ctypes.CDLL(glob.glob(flat.__path__[0] + '/libsum*')[0]).sum())"''']
`, "library.sh", `mkdir -p $3 && echo "int $1(void) { return $2; }" | cc -shared -fPIC -xc - -o $3/lib$1.so`,
		"pyproject.toml", pure, "flat/__init__.py", "", "sum.c", "int installed(), made();\nint sum() { return installed() + made(); }\n",
		"setup.py", "from setuptools import Extension, setup\n"+
			"setup(ext_modules=[Extension('flat.libsum', ['sum.c'], libraries=['installed', 'made'], library_dirs=['build/native'])])\n")
	r := p.run(record.Passed, "run")
	expect.Contains(t, r.entries(0), "flat.libs/libinstalled-", "flat.libs/libmade-")
	expect.Contains(t, r.log(r.Jobs[0], 0), "sum 21")
}
