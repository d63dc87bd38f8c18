//go:build bench

package e2e

import (
	"net/http"
	"sync/atomic"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// These empty the engine's cache, and this file's name puts them last.

func wipeEngine(t *testing.T) { output(t, "dagger", "core", "engine", "local-cache", "prune") }

func TestBenchModuleLoad(t *testing.T) {
	needLab(t)
	p, bare := sample(t, py311), bareModule(t)
	ratio("nightwheel / dagger init",
		median("load on an empty engine: nightwheel", "s", func() float64 { wipeEngine(t); return seconds(func() { p.succeeds("version") }) }),
		median("load on an empty engine: dagger init's module", "s", func() float64 { wipeEngine(t); return bare() }))
}

func TestBenchEmptyRunner(t *testing.T) {
	needLab(t)
	p := heavy(t, py311+suite+newBucket(t).cache()).logIn(password)
	// As many files as this machine compiles in ten minutes.
	each := seconds(func() { output(t, "g++", "-O2", "-fPIC", "-c", p.dir+"/src/unit2.cpp", "-o", "/dev/null") })
	for n := units; float64(n)*each < 600; n++ {
		p.write(unit(n, "salt")...)
	}
	p.commit()

	// Each compiles on one core, and only the script is timed.
	rivals := newRivals(p)
	rivals.run("podman rmi --all --force")
	fill := p.begin(func() bool { return true }, "nightly")
	script, said := rivals.night("script", 1)
	t.Log(said)
	row("empty podman: the script", "s", []float64{script})
	expect.NoError(t, fill.Wait())

	// One night, since three would make the part too long.
	p.nextNight()
	wipeEngine(t)
	ratio("script / nightwheel", script, row("empty engine: nightwheel with [cache]", "s", []float64{p.nightly()}))
}

// announcing is heavy's setup.py, but calls $COUNTER before each compile.
const announcing = `import os
from glob import glob
from urllib.request import urlopen
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

class Announcing(build_ext):
    def build_extensions(self):
        one = self.compiler._compile
        self.compiler._compile = lambda *args: (urlopen(os.environ["COUNTER"]).close(), one(*args))
        super().build_extensions()

heavy = Extension("heavy", sorted(glob("src/*.cpp")), extra_compile_args=["-g0"])
setup(cmdclass={"build_ext": Announcing}, ext_modules=[heavy])
`

func TestBenchKilledHalfway(t *testing.T) {
	needLab(t)
	var begun atomic.Int64
	counter := serve(t, func(http.ResponseWriter, *http.Request) { begun.Add(1) })
	p := heavy(t, py311+"env.COUNTER = \""+counter+"\"\n"+suite+newBucket(t).cache()).logIn(password)
	p.commit("setup.py", announcing)

	// The module and its containers die with the caller, so nothing is sent after this.
	first := p.begin(func() bool { return begun.Load() > units/2 }, "--clear-cache", "nightly")
	expect.NoError(t, first.Process.Kill())
	wipeEngine(t)
	before := float64(begun.Load())

	// One try, since three would make the part too long. The file that the kill has cut short counts as compiled.
	second := p.run(record.Passed, "run").Builds[0]
	all := row("killed halfway: files in all", "", []float64{float64(second.CacheHits + second.CacheMisses)})
	twice := row("killed halfway: files compiled twice", "", []float64{before - float64(second.CacheHits)})
	ratio("twice / all", twice, all)
}
