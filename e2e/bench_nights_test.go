//go:build bench

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/words"
)

// The benchmarks print figures, and fail only if a side does not do its work. docs/benchmarks.md has the results.
// Each is a part of make bench, so it makes its own images and caches, and expects what a try that was cut off has left.

const samples = 3

func seconds(do func()) float64 {
	start := time.Now()
	do()
	return time.Since(start).Seconds()
}

// row prints measurements, and returns their median.
func row(name, unit string, values []float64) float64 {
	middle := slices.Sorted(slices.Values(values))[len(values)/2]
	fmt.Printf("%-55s %9.3f %-3s %.3f\n", name, middle, unit, values)
	return middle
}

// median measures several times, and prints the row.
func median(name, unit string, measure func() float64) float64 {
	values := make([]float64, samples)
	for i := range values {
		values[i] = measure()
	}
	return row(name, unit, values)
}

func ratio(name string, a, b float64) { fmt.Printf("%-55s %9.2f x\n", "  => "+name, a/b) }

// nextNight changes one source file, and the date.
func (p *project) nextNight() {
	p.nextDay()
	p.commit(unit(0, unique())...)
}

// rivals are the scripts of testdata/bench, which run on node1 in a project's folder.
type rivals struct {
	p   *project
	dir string
}

// newRivals leaves podman with the base images, and with no cache of pip's or ccache's.
func newRivals(p *project) rivals {
	r := rivals{p, sharedDir(p.T)}
	expect.NoError(p.T, os.CopyFS(r.dir, os.DirFS(module+"/testdata/bench")))
	r.removeFloor()
	r.removeVolumes()
	r.run("podman pull $MIRROR/debian:12 $MIRROR/debian:13")
	return r
}

func (r rivals) removeFloor() {
	on(r.p.T, "node1", "podman rm --force --ignore --time=0 floor-cp311-cp311 floor-cp313-cp313")
}

func (r rivals) removeVolumes() { r.run("podman volume rm --all --force") }

// buildImages makes a stage of the Containerfile for that many lanes, so that no timed night has to.
func (r rivals) buildImages(stage string, lanes int) {
	r.run(onlyLanes(lanes) + " bash " + r.dir + "/rivals.sh " + stage + "-image 0")
}

func onlyLanes(lanes int) string { return words.When(lanes == 1, "LANES=12:cp311-cp311") }

func (r rivals) run(command string) string {
	return on(r.p.T, "node1", "export MIRROR="+hub+":5000/library http_proxy=$HTTP_PROXY https_proxy=$HTTPS_PROXY PATH=/usr/local/bin:/usr/bin:/usr/sbin; cd "+r.p.dir+"; "+command)
}

// night times one of rivals.sh, which must pass on that many lanes.
func (r rivals) night(name string, lanes int, options ...string) (took float64, said string) {
	took = seconds(func() {
		said = r.run(strings.Join(append([]string{onlyLanes(lanes), "bash", r.dir + "/rivals.sh", name, r.p.version()}, options...), " "))
	})
	expect.Equal(r.p.T, "lanes that passed", strings.Count(said, "1 passed"), lanes)
	return took, said
}

func (r rivals) withCibuildwheel() rivals {
	r.run("pip install --quiet --break-system-packages cibuildwheel==4.4.0")
	return r
}

// nightly times a night that must be promoted.
func (p *project) nightly(options ...string) float64 {
	return seconds(func() { expect.Contains(p.T, p.succeeds(append(options, "nightly")...).stdout, "passed, promoted") })
}

// Both sides have the base images, and nothing else. A new shell-init makes the lanes' images anew.
func TestBenchFirstNight(t *testing.T) {
	needLab(t)
	p := heavy(t, py311)
	rivals := newRivals(p)
	p.succeeds("version")
	own := median("nothing cached: nightwheel", "s", func() float64 {
		p.configure("[build]\nshell-init = \": " + unique() + "\"\n" + py311 + py313 + suite)
		return p.nightly("--clear-cache")
	})
	ratio("nightwheel / script", own, median("nothing cached: the script", "s", func() float64 {
		rivals.removeVolumes()
		took, _ := rivals.night("script", 2, "--no-cache")
		return took
	}))
}

func TestBenchNextNight(t *testing.T) {
	needLab(t)
	p := heavy(t, py311+py313+suite)
	rivals := newRivals(p).withCibuildwheel()
	rival := func(name string) func() float64 {
		return func() float64 { p.nextNight(); took, _ := rivals.night(name, 2); return took }
	}
	// The first night fills the caches, and makes the images.
	p.nightly()
	rivals.night("script", 2)
	rivals.buildImages("cibuildwheel", 2)

	next := median("next night: nightwheel", "s", func() float64 { p.nextNight(); return p.nightly() })
	same := median("the same commit again: nightwheel", "s", func() float64 { return p.nightly() })
	// The script keeps no compiled file, so the same commit again is the same work to it as a changed one.
	script := median("any later night: the script", "s", rival("script"))
	ratio("script / nightwheel, next night", script, next)
	ratio("script / nightwheel, the same commit", script, same)
	ratio("cibuildwheel / nightwheel", median("next night: cibuildwheel", "s", rival("cibuildwheel")), next)
}

func TestBenchSecondName(t *testing.T) {
	needLab(t)
	p := heavy(t, py311+py313+suite+strings.Replace(indexTarget(unique()), "2_28", "2_36", 1)).logIn(password)
	rivals := newRivals(p)
	rivals.night("script", 2)                // fills pip's cache
	p.run(record.Passed, "run", "--publish") // installs auditwheel and twine

	compile := median("a PyPI name: the script's second compile", "s", func() float64 {
		_, said := rivals.night("script", 2)
		found := regexp.MustCompile(`compiled in (\d+)`).FindAllStringSubmatch(said, -1)
		expect.Equal(t, "lanes that compiled", len(found), 2)
		took, err := strconv.ParseFloat(found[1][1], 64)
		expect.NoError(t, err)
		return took
	})
	own := median("a PyPI name: nightwheel's copy, check and upload", "s", func() float64 {
		p.nextNight()
		return p.run(record.Passed, "run", "--publish").Publishes[0].Seconds
	})
	ratio("second compile / nightwheel", compile, own)
}
