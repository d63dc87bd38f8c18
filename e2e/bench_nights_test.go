//go:build bench

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/expect"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/words"
)

// The benchmarks print figures, and fail only if a side does not do its work. docs/benchmarks.md has the results.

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

func newRivals(p *project) rivals {
	r := rivals{p, sharedDir(p.T)}
	expect.NoError(p.T, os.CopyFS(r.dir, os.DirFS(module+"/testdata/bench")))
	return r
}

func (r rivals) run(command string) string {
	return on(r.p.T, "node1", "export MIRROR="+hub+":5000/library http_proxy=$HTTP_PROXY https_proxy=$HTTPS_PROXY PATH=/usr/local/bin:/usr/bin:/usr/sbin; cd "+r.p.dir+"; "+command)
}

// night times one of rivals.sh, which must pass on that many lanes.
func (r rivals) night(name string, lanes int, options ...string) (took float64, said string) {
	took = seconds(func() {
		only := words.When(lanes == 1, "LANES=12:cp311-cp311")
		said = r.run(strings.Join(append([]string{only, "bash", r.dir + "/rivals.sh", name, r.p.version()}, options...), " "))
	})
	expect.Equal(r.p.T, "lanes that passed", strings.Count(said, "1 passed"), lanes)
	return took, said
}

func (r rivals) withCibuildwheel() rivals {
	r.run("pip install --quiet --break-system-packages cibuildwheel==4.4.0; podman pull $MIRROR/debian:12 $MIRROR/debian:13")
	return r
}

// nightly times a night that must be promoted.
func (p *project) nightly(options ...string) float64 {
	return seconds(func() { expect.Contains(p.T, p.succeeds(append(options, "nightly")...).stdout, "passed, promoted") })
}

func TestBenchNights(t *testing.T) {
	needLab(t)
	p := heavy(t, "")
	rivals := newRivals(p).withCibuildwheel()
	onNode := rivals.run
	var compiles []float64
	rival := func(name string, options ...string) float64 {
		took, said := rivals.night(name, 2, options...)
		if found := regexp.MustCompile(`compiled in (\d+)`).FindAllStringSubmatch(said, -1); found != nil {
			compile, _ := strconv.ParseFloat(found[len(found)-1][1], 64)
			compiles = append(compiles, compile)
		}
		return took
	}
	nightly := p.nightly

	// Both sides have the base images, and nothing else. A new shell-init makes the lanes' images anew.
	var config string
	p.succeeds("version")
	cold := median("nothing cached: nightwheel", "s", func() float64 {
		config = "[build]\nshell-init = \": " + unique() + "\"\n" + py311 + py313 + suite
		p.configure(config)
		return nightly("--clear-cache")
	})
	ratio("nightwheel / script", cold, median("nothing cached: the script", "s", func() float64 {
		onNode("podman volume rm --all")
		return rival("script", "--no-cache")
	}))

	next := median("next night: nightwheel", "s", func() float64 { p.nextNight(); return nightly() })
	same := median("the same commit again: nightwheel", "s", func() float64 { return nightly() })
	// The script keeps no compiled file, so the same commit again is the same work to it as a changed one.
	script := median("any later night: the script", "s", func() float64 { p.nextNight(); return rival("script") })
	ratio("script / nightwheel, next night", script, next)
	ratio("script / nightwheel, the same commit", script, same)
	ratio("cibuildwheel / nightwheel", median("next night: cibuildwheel", "s", func() float64 { p.nextNight(); return rival("cibuildwheel") }), next)

	p.configure(config + strings.Replace(indexTarget(unique()), "2_28", "2_36", 1))
	p.logIn(password).run(report.Passed, "run", "--publish") // installs auditwheel and twine
	compile := row("a PyPI name: the script's second compile", "s", compiles)
	ratio("second compile / nightwheel", compile, median("a PyPI name: nightwheel's copy, check and upload", "s", func() float64 {
		p.nextNight()
		return p.run(report.Passed, "run", "--publish").Publishes[0].Seconds
	}))
}

// The sides take turns, so that a machine that drifts does so for all.
func TestBenchAgainstEarlierCommits(t *testing.T) {
	needLab(t)
	names := append([]string{"this checkout"}, strings.Fields(os.Getenv("BASELINES"))...)
	projects, times := make([]*project, len(names)), make([][]float64, len(names))
	for i, name := range names {
		projects[i] = heavy(t, strings.ReplaceAll(py311+py313, "lanes.", fmt.Sprint("lanes.side", i))+suite)
		// Every side is a plain copy, since Dagger loads a module in a repository in another way.
		if i == 0 {
			name = cmp.Or(output(t, "git", "-C", module, "stash", "create"), "HEAD")
		}
		projects[i].module = t.TempDir()
		output(t, "sh", "-c", `git -C "$1" archive "$2" | tar -C "$3" -x`, "-", module, name, projects[i].module)
	}
	const warmUps = 3
	for range warmUps + 7 {
		for i, p := range projects {
			p.nextNight()
			times[i] = append(times[i], p.nightly())
		}
	}
	now := row("next night: "+names[0], "s", times[0][warmUps:])
	for i, name := range names[1:] {
		ratio("this checkout / "+name, now, row("next night: "+name, "s", times[i+1][warmUps:]))
	}
}
