//go:build bench

package e2e

import (
	"testing"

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
