package job

import (
	"os"
	"testing"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/runner/gpu/gputest"
	"nightwheel/pipeline/sys/expect"
)

func writes(value string) string {
	return `echo "[{\"name\": \"ring\", \"unit\": \"GB/s\", \"value\": ` + value + `, \"better\": \"higher\"}]" >m.json`
}

// measuring has a baseline of 100 for the series ring.
func measuring(t *testing.T, nodes int, commands ...string) *trial {
	tr := newTrial(t, nodes, commands...)
	tr.Suite.Metrics = []string{"m.json"}
	tr.Judge = metric.Judge{Limit: 0.1, Expected: []metric.Expected{{
		Series: metric.Series{Name: "ring", Unit: "GB/s", Higher: true}, Baseline: metric.Baseline{Value: 100, Noise: 0.05, Nights: 9},
	}}}
	return tr
}

func (tr *trial) measured() (lines []string) {
	for _, p := range tr.result.Metrics {
		lines = append(lines, p.String()+" = "+p.Show(p.Value))
	}
	return lines
}

func TestEachValueOfASweepIsASeriesAlthoughAllWriteOneFile(t *testing.T) {
	tr := measuring(t, 1, writes("$SIZE"), writes("$SIZE"), "true")
	tr.Steps[0].Sweep, tr.Steps[1].Sweep = map[string]string{"SIZE": "1"}, map[string]string{"SIZE": "2"}
	tr.run()
	tr.ends(record.Passed, "", record.Passed, record.Passed, record.Passed)
	expect.List(t, tr.measured(), "ring [SIZE=1] = 1 GB/s", "ring [SIZE=2] = 2 GB/s")
}

func TestASlowRankFailsTheCommandAfterASecondLookAndGetsNoRetry(t *testing.T) {
	tr := measuring(t, 2, "echo measuring; "+writes("$((100 - 40 * NODE_RANK))"), "true")
	tr.Steps[0].Retries = 3
	tr.run()
	tr.ends(record.Failed, "a: ring is 40.0% worse: 60 GB/s against 100 GB/s, measured 2 times", record.Failed, record.Passed)
	first, err := os.ReadFile(tr.Artifacts.Path("logs/py/box/unit/01-a.rank1.sample1.log"))
	expect.NoError(t, err)
	expect.Contains(t, string(first), "measuring")
	expect.Contains(t, summary.Why(tr.result), "40.0% worse")
}

func TestADipPassesAndIsNoFlake(t *testing.T) {
	tr := measuring(t, 1, "echo >>runs; "+writes("$(($(wc -l <runs) == 1 ? 50 : 99))"))
	tr.run()
	tr.ends(record.Passed, "", record.Passed)
	expect.Same(t, []any{tr.result.Metrics[0].Samples, tr.result.Commands[0].Flaky}, []any{[]float64{50, 99, 99}, false})
}

func TestACommandMayAddToItsFile(t *testing.T) {
	tr := measuring(t, 1, `python3 -c '
import json, os
runs = json.load(open("m.json")) if os.path.exists("m.json") else []
json.dump([*runs, dict(name="ring", unit="GB/s", value=99 if runs else 50, better="higher")], open("m.json", "w"))'`)
	tr.run()
	expect.List(t, tr.measured(), "ring = 99 GB/s")
}

func TestAShardMayHaveNoResultsIfAnotherHas(t *testing.T) {
	var shards []record.Job
	for i, command := range []string{"touch m.json", "echo [] >m.json", writes("100")} {
		tr := measuring(t, 1, command)
		tr.ID.Shard, tr.Suite.Shards = i+1, 2
		tr.run()
		tr.ends(record.Passed, "", record.Passed)
		tr.result.JobID, tr.result.Sharding.Of = tr.ID, 2
		shards = append(shards, tr.result)
	}
	expect.Contains(t, gate.JudgeShards(shards[:2])[0].Reason, "m.json")
	expect.Equal(t, "status", gate.JudgeShards(shards[1:])[0].Status, record.Passed)
}

func TestACrashAtTheSecondLookIsTheFailure(t *testing.T) {
	tr := measuring(t, 1, "[ ! -e m.json ] || exit 7; "+writes("50"))
	tr.run()
	tr.ends(record.Failed, "exit code 7", record.Failed)
}

func TestAMetricsFileThatIsMissingStaleOrBadFailsTheJobByName(t *testing.T) {
	tr := measuring(t, 1, writes("100"), "true")
	tr.Before, tr.Steps = tr.Steps[:1], tr.Steps[1:]
	tr.run()
	tr.ends(record.Failed, "no command wrote results into the metrics file m.json", record.Passed, record.Passed)

	tr = measuring(t, 1, writes("NaN"))
	tr.run()
	tr.ends(record.Failed, "the metrics file m.json: ring: its value is NaN", record.Failed)

	tr = measuring(t, 1, writes("100"), writes("101"))
	tr.run()
	tr.ends(record.Failed, "ring is measured twice", record.Passed, record.Failed)
}

func TestASeriesHasTheModelOfItsGPUsAndNoSecret(t *testing.T) {
	machine := gputest.Mixed(t)
	for _, bus := range []string{"0000:65:00.0", "0000:c5:00.0", "0000:05:00.0"} {
		machine.Write("sys/devices/"+bus+"/device", "0x74a1\n")
	}
	machine.Write("sys/devices/0000:05:00.0/product_name", "AMD Instinct MI300X OAM\n")
	tr := measuring(t, 1, writes("1")+"; sed -i s/ring/$TOKEN/ m.json")
	tr.GPU, tr.Env = "amd", map[string]string{"NIGHTWHEEL_SYSFS": machine.Root + "/sys", "NIGHTWHEEL_DEV": machine.Root + "/dev"}
	tr.run()
	expect.List(t, tr.measured(), "*** on AMD 0x74a1, AMD Instinct MI300X OAM = 1 GB/s")
}
