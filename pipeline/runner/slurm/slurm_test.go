package slurm

import (
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/fleet"
	"nightwheel/pipeline/sys/expect"
)

func TestAJobWithGPUsKeepsOffFaultyNodesAndThoseOfTheConfig(t *testing.T) {
	shared := &runner.Shared{}
	for _, node := range []string{"n1", "n2", "n1"} {
		shared.FaultyNodes.Add("p", node)
	}
	lastOption := func(platform string, gpus int, options string) string {
		s := slurm{fleet.New(shared, config.Platform{}, "slurm"), Cluster{Options: strings.Fields(options)}}
		request := s.request(plan.Job{ID: plan.JobID{Platform: platform}, GPUs: gpus})
		return request[len(request)-1]
	}
	expect.Same(t, lastOption("p", 1, "--exclusive"), "--exclude=n1,n2")
	for _, own := range []string{"--exclude=m[1-3]", "--exclude m[1-3]", "-x m[1-3]", "--mem=0 -xm[1-3] --exclusive"} {
		expect.Equal(t, own, lastOption("p", 1, own), "--exclude=n1,n2,m[1-3]")
	}
	expect.Same(t, lastOption("p", 0, "--mem=0"), "--mem=0")
	expect.Same(t, lastOption("other", 1, "--mem=0"), "--mem=0")
}

func TestAJobThatMeasuresAsksForWholeNodesUnlessTheConfigSaysHowToShare(t *testing.T) {
	measures := config.Suite{Metrics: []string{"m.json"}}
	for _, c := range []struct {
		suite   config.Suite
		options string
		want    bool
	}{{measures, "--mem=0", true}, {measures, "--oversubscribe", false}, {measures, "--exclusive=user", false}, {}} {
		s := slurm{fleet.New(&runner.Shared{}, config.Platform{}, "slurm"), Cluster{Options: strings.Fields(c.options)}}
		expect.Equal(t, c.options, slices.Contains(s.request(plan.Job{Suite: c.suite}), "--exclusive"), c.want)
	}
}
