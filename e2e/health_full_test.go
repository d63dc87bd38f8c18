//go:build full

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/history/health"
	"nightwheel/pipeline/history/health/healthtest"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
)

// madeUpMonth has a flaky command, a build that fails, and at its end a regression.
func madeUpMonth(t *testing.T, book health.Book) {
	random := rand.New(rand.NewPCG(1, 2))
	for day := -29; day <= 0; day++ {
		earlier, err := book.Recent(t.Context(), 0)
		expect.NoError(t, err)
		date := healthtest.Today.AddDate(0, 0, day)
		run := &record.Run{ID: fmt.Sprint("run", -day), Project: "kern", Version: "1.2.dev" + date.Format("20060102") + "+g1a2b3c4", Date: date.Format(time.DateOnly), Commit: "1a2b3c4"}
		build := record.Build{Lane: "py312", Outcome: record.Outcome{Status: record.Passed, Seconds: 600 + 20*random.NormFloat64()}, Wheels: []record.Wheel{{Size: 48e6 + int64(day)*3e4}}}
		if day == -11 {
			build.Status, build.Cause = record.Failed, "src/ring.hip:88:7: error: use of undeclared identifier 'peer'"
		}
		baselines, _ := earlier.Baselines(build.Lane)
		for _, suite := range []string{"unit", "internode", "bench"} {
			j := record.Job{JobID: plan.JobID{Lane: build.Lane, Platform: "mi300", Suite: suite}, Required: true, Outcome: record.Outcome{Status: record.Passed}}
			switch {
			case build.Status != record.Passed:
				j.Status = record.Skipped
			case suite == "internode" && day%7 == -3:
				j.Flaky, j.Commands = true, []record.Command{{Name: "pytest tests/test_rdma.py", Flaky: true}}
			case suite == "bench":
				measure := func() (points []metric.Point) {
					for i, name := range []string{"ring", "dispatch", "combine"} {
						value := float64(100+90*i) * (1 + 0.015*random.NormFloat64())
						if i == 0 && day == 0 {
							value *= 0.67
						}
						points = append(points, metric.Point{Series: metric.Series{Name: name, Unit: "GB/s", Higher: true, Sweep: "SIZE=64M"}, Value: value})
					}
					return points
				}
				j.Metrics = metric.Judge{Expected: baselines["mi300/bench"], Limit: 0.1}.Measure(measure(), measure)
				if j.Reason = record.Regression(j.Metrics); j.Reason != "" {
					j.Status = record.Failed
				}
			}
			run.Jobs = append(run.Jobs, j)
		}
		run.Builds = []record.Build{build}
		gate.Judge(run)
		run.Promoted = run.Status == record.Passed
		subjects := []string{"1a2b3c4 Copy each chunk once more", `5d6e7f8 Show <img src="x"><script>document.title = "run"</script> as ` + strings.Repeat("text", 30)}
		_, err = book.Add(t.Context(), health.Of(run, "https://git.example.com/team/kern/actions/runs/1", date).With(subjects))
		expect.NoError(t, err)
	}
}

// With NIGHTWHEEL_PICTURES set to a folder, the pictures stay there.
func TestTheHealthPageInABrowser(t *testing.T) {
	shareLab(t)
	dir, out := t.TempDir(), cmp.Or(os.Getenv("NIGHTWHEEL_PICTURES"), t.TempDir())
	madeUpMonth(t, health.Book{Store: store.Folder(dir), Dir: "small/"})
	large := health.Book{Store: store.Folder(dir), Dir: "large/"}
	healthtest.Fill(t, large, 365)
	_, err := large.Add(t.Context(), healthtest.Night(0))
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(dir+"/browser.py", []byte(standIn(t, "browser.py")), 0o644))

	output(t, "dagger", "--silent", "--no-mod", "-c", `container | from debian:12 |
with-exec -- sh -c 'apt-get update -qq && apt-get install -qq --no-install-recommends chromium-driver python3-selenium fonts-dejavu-core' |
with-directory /site $(host | directory `+dir+`) | with-workdir /site | with-exec python3 browser.py /out small large | directory /out | export `+out)
	var views map[string]struct {
		Title, Background     string
		Requests              []string
		Overflow, Bytes, Tags int
		Marks                 map[string]string
	}
	expect.NoError(t, json.Unmarshal([]byte(readFile(t, out+"/views.json")), &views))
	expect.Equal(t, "views", len(views), 8)
	for name, v := range views {
		background := map[bool]string{true: "rgb(15, 19, 24)", false: "rgb(255, 255, 255)"}[strings.HasSuffix(name, "dark")]
		expect.Same(t, []any{name, v.Title, v.Background, len(v.Requests), v.Overflow, v.Tags, v.Bytes < 1e6}, []any{name, "kern health", background, 0, 0, 0, true})
	}
	expect.Same(t, views["small-phone-dark"].Marks, map[string]string{"passed": "✓", "failed": "✕", "flaky": "≈", "skipped": "–"})
}

func TestAPrivateSiteHasTheHealthPageAndThePublicOneNothingOfIt(t *testing.T) {
	shareLab(t)
	public, private := newPages(t), newBucket(t)
	p := onNodes(t, py311+"[site]\nhealth = false\n"+public.target()+private.target()+"health = true\n[platforms.box]\ngpu = 'nvidia'\ndevices = []\nmounts = ["+gpuTools(t)+"]\n"+onPodman+firstNode+
		"[suites.bench]\nmetrics = ['m.json']\nrun = [{ run = 'python tests/bench.py', sweep = { SIZE = ['1', '2'] } }]\n", noisy(100)...).logIn(password)
	p.secret("AWS_ACCESS_KEY_ID", "lab-access-key")
	r := p.run(record.Passed, "run", "--publish")
	expect.Contains(t, get(t, private.url+"/nightly/health/sample-ext/index.html"), "ring [SIZE=2] on NVIDIA H100")
	expect.Equal(t, "the run's own site has it", r.has("site/nightly/health"), false)
	expect.Lacks(t, output(t, "git", "-C", public.dir, "log", "--patch", "gh-pages"), "health", "GB/s")
}
