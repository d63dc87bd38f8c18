package job

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner/gpu"
	"nightwheel/pipeline/sys/lists"
)

var errUnusable = errors.New("the GPUs are not usable")

// askFrameworks has the import check see that torch, JAX and CuPy find the GPUs that were counted.
// Only the config's variables may hide some: those of an image would do so by accident.
func (j *job) askFrameworks() {
	i := len(j.Before) - 1
	if i < 0 || j.Before[i].Name != ImportCheck || !j.hasGPUs() {
		return
	}
	fewest := slices.Min(lists.Map(j.result.Ranks, func(r record.Rank) int { return max(1, r.GPUs) }))
	counted := gpu.Visible(j.GPU, j.environment(&j.ranks[0], plan.Step{}, 0), max(fewest, j.GPUs))
	if counted == 0 {
		return
	}
	env := map[string]string{
		"NIGHTWHEEL_GPU_VENDOR":   j.GPU,
		"NIGHTWHEEL_GPUS_COUNTED": strconv.Itoa(counted),
		"NIGHTWHEEL_GPUS_NEEDED":  strconv.Itoa(min(counted, j.GPUs)),
	}
	maps.Copy(env, j.Before[i].Env)
	j.Before = slices.Clone(j.Before)
	j.Before[i].Env = env
}

func (j *job) hasGPUs() bool {
	return slices.ContainsFunc(j.result.Ranks, func(r record.Rank) bool { return r.GPUs > 0 })
}

// unusableGPUs reads the answer from the import check's log.
func (j *job) unusableGPUs(command record.Command) error {
	if !command.Setup || command.Name != ImportCheck || !j.hasGPUs() {
		return nil
	}
	for i, exit := range command.Ranks {
		for line := range strings.SplitSeq(j.readLog(exit), "\n") {
			if why, found := strings.CutPrefix(line, gpu.Unusable); found {
				return fmt.Errorf("%s: %w: %s", j.ranks[i].host, errUnusable, why)
			} else if strings.HasPrefix(line, gpu.Doubtful) {
				j.result.Warnings = lists.AppendNew(j.result.Warnings, line)
			}
		}
	}
	return nil
}
