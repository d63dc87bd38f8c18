//go:build bench

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/publish"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/site"
	"nightwheel/pipeline/site/sitetest"
)

func TestBenchOneMoreCommand(t *testing.T) {
	needLab(t)
	const more = 200
	p := sample(t, "")
	job := func(commands int) float64 {
		p.configure(py311 + "[suites.many]\nrun = [{ run = \"true\", sweep = { n = [" + numbers(commands, "%d") + "] } }]\n")
		return p.run(report.Passed, "run").Jobs[0].Seconds
	}
	job(1)
	ours := median("one more command: nightwheel", "ms", func() float64 { return (job(1+more) - job(1)) / more * 1000 })

	on(t, "node1", "podman run --detach --name bench --network=host "+hub+":5000/library/debian:12 sleep 600")
	defer on(t, "node1", "podman rm --force --time 0 bench")
	ratio("nightwheel / podman exec", ours, median("one more command: podman exec", "ms", func() float64 {
		return seconds(func() { on(t, "node1", "for i in $(seq 20); do podman exec bench bash -c true; done") }) / 20 * 1000
	}))
}

func numbers(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

func TestBenchLargeSite(t *testing.T) {
	needLab(t)
	var took []float64
	for _, builds := range []int{30, 300} {
		store := newBucket(t)
		host, err := publish.NewS3(publish.S3Options{Endpoint: "http://" + hub + ":9000", Bucket: store.name, AccessKey: "lab-access-key", SecretKey: password})
		must(t, err)
		must(t, host.Update(t.Context(), "Fill", func(s site.Store) error {
			sitetest.Fill(t, site.Site{Store: s, Channel: "nightly"}, builds)
			return nil
		}))
		p := sample(t, py311+"[site]\nkeep-days = 0\n"+store.target()).logIn(password)
		took = append(took, median(fmt.Sprintf("publish --runs onto %d builds in a bucket", builds), "s", func() float64 {
			p.nextDay()
			tested := p.run(report.Passed, "run")
			return seconds(func() { p.succeeds("publish", "--runs", tested.dir, "check") })
		}))
	}
	ratio("300 / 30", took[1], took[0])
}

func TestBenchLargeWheel(t *testing.T) {
	needLab(t)
	store := newBucket(t)
	p := newProject(t, "", "pyproject.toml", pure, "flat/__init__.py", "", "large.py", readFile(t, module+"/testdata/bench/large.py")).logIn(password)
	median("a 2.5 GB wheel: the module's peak memory", "MB", func() (peak float64) {
		name := unique()
		p.configure(py311 + "command = \"python large.py\"\n" + store.target() + indexTarget(name) + "max-file-size = \"3g\"\n")
		call := p.begin(func() bool { return true }, "nightly", "--publish")
		ended := make(chan error)
		go func() { ended <- call.Wait() }()
		for {
			select {
			case err := <-ended:
				must(t, err)
				contains(t, call.said.String(), "uploaded "+name)
				// The engine keeps a copy from every container that had the wheel.
				on(t, "hub", "rm /data/packages/"+name+"*")
				output(t, "dagger", "core", "engine", "local-cache", "prune")
				return peak
			case <-time.After(100 * time.Millisecond):
				peak = max(peak, modulePeak())
			}
		}
	})
}

// modulePeak is the high-water mark, in MB, of the module's process, which the engine runs as /runtime.
func modulePeak() (peak float64) {
	processes, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range processes {
		status, _ := os.ReadFile(path)
		if found := regexp.MustCompile(`(?s)^Name:\truntime\n.*VmHWM:\s*(\d+)`).FindSubmatch(status); found != nil {
			kilobytes, _ := strconv.ParseFloat(string(found[1]), 64)
			peak = max(peak, kilobytes/1000)
		}
	}
	return peak
}

func TestBenchLargePlan(t *testing.T) {
	var took, jobs []float64
	for _, n := range []int{5, 50} {
		text := "[build]\nimage = \"debian:12\"\n[matrix]\npython = [\"3.11\"]\nvariant = [" + numbers(n, `"v%d"`) + "]\n"
		for suite := range n {
			text += fmt.Sprintf("[suites.s%d]\nrun = [%s]\n", suite, numbers(n, `"echo %d"`))
		}
		took = append(took, median(fmt.Sprintf("plan of %d lanes, suites and commands", n), "ms", func() float64 {
			return 1000 * seconds(func() {
				cfg, err := config.Load(fstest.MapFS{"nightwheel.toml": {Data: []byte(text)}}, nil, config.Options{})
				must(t, err)
				planned, err := plan.New(cfg, config.Options{}, plan.Facts{Version: "1.0.dev1", Commit: strings.Repeat("a", 40)})
				must(t, err)
				equal(t, "jobs", strings.Count(planned.String(), "/local/"), n*n)
			})
		}))
		jobs = append(jobs, float64(n*n))
	}
	ratio("time", took[1], took[0])
	ratio("jobs", jobs[1], jobs[0])
}

// It comes last, since it empties the engine's cache.
func TestBenchModuleLoad(t *testing.T) {
	needLab(t)
	p := sample(t, py311)
	output(t, "dagger", "core", "engine", "local-cache", "prune")
	fmt.Printf("%-55s %9.3f s\n", "the one-time load of the module", seconds(func() { p.succeeds("version") }))
}
