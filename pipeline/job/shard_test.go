package job

import (
	"regexp"
	"slices"
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

var shardFiles = map[string]string{
	"test_five.py": "import pytest\n@pytest.mark.parametrize('n', 'abcde')\ndef test_it(n): pass",
	"test_some.py": "import pytest\ndef test_runs(): pass\ndef test_skips(): pytest.skip('no GPU')",
	"test_rand.py": "import os, pytest\n@pytest.mark.parametrize('n', [os.urandom(4).hex(), 'b'])\ndef test_it(n): pass",
}

// inShards runs a command in each of two, and gives their records as a run would have them, and the tests that passed in each.
func inShards(t *testing.T, command string, times inventory.Times) (jobs []record.Job, passed [2][]string) {
	for i := range passed {
		tr := inImage(t, 1, shardFiles, command+" -rp")
		tr.ID.Shard, tr.Suite.Shards = i+1, 2
		tr.Steps, _ = tr.StepsOfShard(tr.Steps, times)
		tr.Env = tr.ShardVariables()
		tr.run()
		for _, found := range regexp.MustCompile(`PASSED \S+::test_(\S+)`).FindAllStringSubmatch(tr.log(0, 0), -1) {
			passed[i] = append(passed[i], found[1])
		}
		slices.Sort(passed[i])
		tr.result.JobID, tr.result.Sharding.Of = tr.ID, 2
		jobs = append(jobs, tr.result)
	}
	return gate.JudgeShards(jobs), passed
}

func TestPytestIsSplitByItsTests(t *testing.T) {
	t.Parallel()
	times := inventory.Times{}
	times.Add("test_five.py::test_it[c]", 60)
	for command, want := range map[string][2][]string{
		"pytest test_five.py":                      {{"it[c]"}, {"it[a]", "it[b]", "it[d]", "it[e]"}},
		"pytest test_five.py -n 2 -k '[a] or [b]'": {{"it[a]"}, {"it[b]"}},
		"pytest test_five.py::test_it[a]":          {{"it[a]"}, nil},
		"pytest test_five.py::test_it[a] -n 2":     {{"it[a]"}, nil},
		"python -m pytest test_some.py":            {{"runs"}, nil},
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			jobs, passed := inShards(t, command, times)
			expect.Same(t, passed, want)
			expect.Same(t, []record.Status{jobs[0].Status, jobs[1].Status}, []record.Status{record.Passed, record.Passed})
			expect.Equal(t, "a time was kept", len(jobs[0].Sharding.Times) > 0, true)
		})
	}
}

func TestShardsAreJudgedTogether(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]record.Outcome{
		"pytest test_rand.py":          {Status: record.Error, Reason: "did not split the same"},
		"pytest test_some.py -k skips": {Status: record.Skipped, Reason: "no test ran"},
		"pytest test_some.py -k none":  {Status: record.Failed, Reason: "5"},
	} {
		jobs, _ := inShards(t, command, nil)
		for _, job := range jobs {
			expect.Equal(t, command, job.Status, want.Status)
			expect.Contains(t, job.Reason, want.Reason)
		}
	}
}
