package plan_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

func sharded(t expect.Test, suite string) []plan.Job {
	return plantest.Nightly("build.python = '3.12'\n[suites.unit]\n" + suite).Plan(t).Jobs
}

func share(job plan.Job, steps []plan.Step, times inventory.Times) (names []string) {
	own, _ := job.StepsOfShard(steps, times)
	for _, step := range own {
		names = append(names, step.Name)
	}
	return names
}

func TestEachCommandIsInExactlyOneShard(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var steps []plan.Step
		var want, got []string
		times := inventory.Times{}
		for i, seconds := range rapid.SliceOf(rapid.Float64Range(0, 1e4)).Draw(t, "times") {
			name := fmt.Sprintf("%03d", i)
			times.Add(name, seconds)
			steps, want = append(steps, plan.Step{Name: name}), append(want, name)
		}
		times = times.Slowest(rapid.IntRange(0, 9).Draw(t, "kept"))
		for _, job := range sharded(t, fmt.Sprint("run = [{ list = 'ls' }]\nshards = ", rapid.IntRange(1, 9).Draw(t, "shards"))) {
			// A list may print its lines in another order on each machine.
			got = append(got, share(job, rapid.Permutation(steps).Draw(t, "order"), times)...)
		}
		expect.List(t, slices.Sorted(slices.Values(got)), want...)
	})
}

func TestShardsAreBalancedByTheLastNightsTimes(t *testing.T) {
	jobs, times := sharded(t, "run = ['a', 'b', 'c', 'd']\nshards = 2"), inventory.Times{}
	expect.List(t, share(jobs[0], jobs[0].Steps, nil), "a", "c")
	for name, seconds := range map[string]float64{"a": 10, "b": 20, "c": 100, "d": 30} {
		times.Add(name, seconds)
	}
	expect.List(t, share(jobs[0], jobs[0].Steps, times), "c")
	expect.List(t, share(jobs[1], jobs[1].Steps, times), "a", "b", "d")
}

func TestOnlyALoneCommandIsToldOfItsShard(t *testing.T) {
	for run, want := range map[string]string{
		`"python -m pytest tests"`:             "3 jobs, the last is 3 of 3, split true",
		`"ctest"`:                              "3 jobs, the last is 3 of 3, split false",
		`"pytest --group $NIGHTWHEEL_SHARD"`:   "3 jobs, the last is 3 of 3, split false",
		`"pytest tests/a", "pytest tests/b"`:   "2 jobs, the last is 1 of 1, split false",
		`"python tests/run_without_pytest.py"`: "3 jobs, the last is 3 of 3, split false",
	} {
		jobs := sharded(t, "shards = 3\nrun = ["+run+"]")
		last := jobs[len(jobs)-1]
		own, _ := last.StepsOfShard(last.Steps, nil)
		_, split := own[0].Env["NIGHTWHEEL_SPLIT"]
		told := last.ShardVariables()
		expect.Equal(t, run, fmt.Sprintf("%d jobs, the last is %s of %s, split %t", len(jobs), told["NIGHTWHEEL_SHARD"], told["NIGHTWHEEL_SHARDS"], split), want)
	}
}

func TestASuiteNeedsAllShardsOfAnother(t *testing.T) {
	jobs := sharded(t, "run = ['ctest']\nshards = 2\n[suites.ring]\nneeds = ['unit']")
	expect.Same(t, fmt.Sprint(jobs[2].Needs), "[py312/local/unit@1 py312/local/unit@2]")
}
