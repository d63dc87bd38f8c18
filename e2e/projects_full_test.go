//go:build full

package e2e

import (
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestOtherPeoplesProjects(t *testing.T) {
	needLab(t)
	const restamp = "[version]\nrestamp = true\n"
	const pytest = "[suites.unit]\nrequires = [\"pytest\"]\n"
	for _, c := range []struct{ kind, requirement, config, wheel string }{
		{
			"setuptools_scm in setup.py", "lazy-object-proxy==1.10.0",
			// Its settings are strict about the marks of pytest-benchmark.
			"[suites.unit]\nrequires = [\"pytest\", \"pytest-benchmark\"]\n" + `run = ["pytest tests -q -k 'cext and not perf'"]`, "lazy_object_proxy-1.10.1.dev20261225+g",
		},
		{
			"abi3 with cffi, imported under another name", "argon2-cffi-bindings==26.2.0",
			pytest + `run = ["pytest tests/test_smoke.py -q"]`, "-abi3-",
		},
		{
			"scikit-build-core with CMake", "Levenshtein==0.28.0",
			restamp + pytest + `run = ["pytest tests -q"]`, "levenshtein-0.28.1.dev20261225+g",
		},
		{
			"meson-python with Cython", "PyWavelets==1.9.0",
			"config-settings = { setup-args = \"-Doptimization=0\" }\n" + restamp + pytest + `run = ["pytest -q --pyargs pywt.tests.test_dwt_idwt"]`,
			"pywavelets-1.9.1.dev20261225+g",
		},
		{
			"hatch-vcs with mypyc", "chardet==7.7.0",
			"env = { HATCH_BUILD_HOOK_ENABLE_MYPYC = true }\n[suites.unit]\nrun = [\"echo hello | chardetect\"]", "cp311-cp311-linux_x86_64",
		},
		{
			"a flat layout with a static version", "msgpack==1.2.4",
			restamp + pytest + "sources = [\".\"]\nrun = [\"python -c 'import msgpack._cmsgpack'\", \"python -m pytest test -q\"]", "msgpack-1.2.5.dev20261225+g",
		},
		{
			"a name with a dot", "zope.interface==8.7",
			restamp + "[suites.unit]\nrun = [\"python -m unittest zope.interface.tests.test_adapter\"]", "zope_interface-8.7.1.dev20261225+g",
		},
	} {
		t.Run(c.kind, func(t *testing.T) {
			t.Parallel()
			p := published(t, c.requirement, py311+c.config)
			r := p.run(record.Passed, "run")
			expect.Contains(t, r.Builds[0].Wheels[0].File, c.wheel)
			expect.Equal(t, "promoted", r.Promoted, true)

			p.date = "2026-12-26"
			p.commit("unique", unique())
			if next := p.run(record.Passed, "--build-only", "run").Builds[0]; next.CacheHits <= next.CacheMisses {
				t.Errorf("the next night had %d cache hits and %d misses", next.CacheHits, next.CacheMisses)
			}
		})
	}
}

func TestWhatInitProposesPassesWithNoEdit(t *testing.T) {
	needLab(t)
	for backEnd, requirement := range map[string]string{
		"setuptools": "markupsafe==3.0.3", "scikit-build-core": "Levenshtein==0.28.0", "hatchling": "annotated-types==0.7.0",
		"flit": "mdurl==0.1.2", "poetry": "tomlkit==0.13.3", "setuptools_scm": "ujson==6.1.0",
	} {
		t.Run(backEnd, func(t *testing.T) {
			t.Parallel()
			p := published(t, requirement, "")
			p.succeeds("init", "export", "--path", ".")
			p.commit()
			t.Log(readFile(t, p.dir+"/nightwheel.toml"))
			p.run(record.Passed, "--lanes=py311", "run")
		})
	}
}
