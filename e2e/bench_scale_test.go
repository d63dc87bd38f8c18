//go:build bench

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"nightwheel/pipeline/call/kinds"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/history/health/healthtest"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/backend"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

func TestBenchOneMoreCommand(t *testing.T) {
	needLab(t)
	const more = 200
	p := sample(t, "")
	job := func(commands int) float64 {
		p.configure(py311 + "[suites.many]\nrun = [{ run = \"true\", sweep = { n = [" + numbers(commands, "%d") + "] } }]\n")
		return p.run(record.Passed, "run").Jobs[0].Seconds
	}
	job(1)
	ours := median("one more command: nightwheel", "ms", func() float64 { return (job(1+more) - job(1)) / more * 1000 })

	on(t, "node1", "podman run --detach --replace --name bench --network=host "+hub+":5000/library/debian:12 sleep 600")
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
		bucket := newBucket(t)
		host, err := backend.NewS3(backend.S3Options{Endpoint: "http://" + hub + ":9000", Bucket: bucket.name, AccessKey: "lab-access-key", SecretKey: password})
		expect.NoError(t, err)
		expect.NoError(t, host.Update(t.Context(), "Fill", func(s store.Store) error {
			sitetest.Fill(t, site.Site{Store: s, Channel: "nightly"}, builds)
			return nil
		}))
		p := sample(t, py311+"[site]\nkeep-days = 0\n"+bucket.target()).logIn(password)
		took = append(took, median(fmt.Sprintf("publish --runs onto %d builds in a bucket", builds), "s", func() float64 {
			p.nextDay()
			tested := p.run(record.Passed, "run")
			return seconds(func() { p.succeeds("publish", "--runs", tested.dir, "check") })
		}))
	}
	ratio("300 / 30", took[1], took[0])
}

func TestBenchLargeWheel(t *testing.T) {
	needLab(t)
	p := newProject(t, "", "pyproject.toml", pure, "flat/__init__.py", "", "large.py", readFile(t, module+"/testdata/bench/large.py")).logIn(password)
	var took, during, after []float64
	median("a 2.5 GB wheel: the module's peak memory", "MB", func() (memory float64) {
		name, bucket := unique(), newBucket(t)
		p.nextDay()
		p.configure(py311 + "command = \"python large.py\"\n" + bucket.target() + indexTarget(name) + "max-file-size = \"3g\"\n")

		start, before, disk := time.Now(), diskUsed(t), 0.0
		call := p.begin(func() bool { return true }, "nightly", "--publish")
		ended := make(chan error, 1)
		go func() { ended <- call.Wait() }()
		for ; len(ended) == 0; time.Sleep(100 * time.Millisecond) {
			memory, disk = max(memory, modulePeak()), max(disk, diskUsed(t)-before)
		}
		took = append(took, time.Since(start).Seconds())
		expect.NoError(t, <-ended)
		expect.Contains(t, call.said.String(), "uploaded "+name)

		on(t, "hub", "rm -r /data/packages/"+name+"* /data/s3/"+bucket.name)
		during, after = append(during, disk), append(after, diskUsed(t)-before)
		return memory
	})
	row("a 2.5 GB wheel: the night", "s", took)
	row("a 2.5 GB wheel: disk at the peak, with the stores", "GB", during)
	row("a 2.5 GB wheel: disk left in the engine's cache", "GB", after)
}

// diskUsed is in GB, on the file system that holds the lab.
func diskUsed(t *testing.T) float64 {
	var disk syscall.Statfs_t
	expect.NoError(t, syscall.Statfs(lab, &disk))
	return float64(disk.Blocks-disk.Bfree) * float64(disk.Bsize) / 1e9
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
				cfg, err := kinds.All.Load(fstest.MapFS{"nightwheel.toml": {Data: []byte(text)}}, nil, config.Options{})
				expect.NoError(t, err)
				planned, err := plan.New(cfg, config.Options{}, plan.Facts{Version: "1.0.dev1", Commit: strings.Repeat("a", 40)})
				expect.NoError(t, err)
				expect.Equal(t, "jobs", strings.Count(planned.String(), "/local/"), n*n)
			})
		}))
		jobs = append(jobs, float64(n*n))
	}
	ratio("time", took[1], took[0])
	ratio("jobs", jobs[1], jobs[0])
}

// Both sites have a year's or a month's nights of 100 jobs and 500 series, and the project's metrics are held against them.
func TestBenchYearOfNights(t *testing.T) {
	needLab(t)
	publish := func(nights int) func() float64 {
		branch := newPages(t)
		dir := t.TempDir()
		healthtest.Fill(t, health.Book{Store: store.Folder(dir), Dir: "nightly/health/sample-ext/"}, nights)
		output(t, "sh", "-ec", `cd "$1"; git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm Fill; git push -q "$2" HEAD:refs/heads/gh-pages`, "-", dir, branch.dir)
		p := sample(t, py311+strings.Replace(branch.target(), "url =", "#", 1)+"[suites.bench]\nmetrics = ['m.json']\nrun = ['python tests/bench.py']\n", noisy(100)...).logIn(password)
		runs := p.run(record.Passed, "run").dir
		return func() float64 { return seconds(func() { p.succeeds("publish", "--runs="+runs, "check") }) }
	}
	m := inTurns(func() {}, []string{"publish onto a branch with 30 nights", "publish onto a branch with 365 nights"}, publish(30), publish(365))
	ratio("365 nights / 30", m[1], m[0])
}
