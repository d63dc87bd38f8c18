package pipeline

import (
	"context"
	"slices"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/gpu"
)

// matchGPUs fails the jobs for which the check of their platform has found no hosts that can run the wheels' code.
func (p Pipeline) matchGPUs(ctx context.Context, s state, l lane) lane {
	if !l.ok() || s.stopped() || p.Terminal != nil {
		return l
	}
	l.unfit = map[plan.JobID]record.Outcome{}
	for _, j := range p.Jobs {
		hosts := s.gpuHosts[j.ID.Platform]
		if j.ID.Lane != l.Name || j.Action != work.Do || j.Skip != "" || lackOfHosts(j.Job, l, hosts) == nil {
			continue
		}
		// Only now is the image worth a look. If that fails, the job finds out for itself.
		settings, err := p.Tester.GPUSettings(ctx, j.Job, l.Result)
		if lack := lackOfHosts(j.Job, l, hosts, settings...); err == nil && lack != nil {
			l.unfit[j.ID] = p.Steps.do(ctx, "check", "the GPUs of "+j.ID.String(), func(context.Context) error { return lack })
		}
	}
	return l
}

// lackOfHosts is nil if enough of them may run the job. A single one may be a box that runs all its ranks.
func lackOfHosts(j plan.Job, l lane, hosts []runner.HostGPUs, settings ...string) (lack error) {
	fit := slices.DeleteFunc(slices.Clone(hosts), func(h runner.HostGPUs) bool {
		reason, fails := gate.JudgeGPUs(j, l.WheelAudits(), gpu.Doubt(h.Kinds, settings...))
		if fails {
			lack = job.Failed("%s: %s", h.Host, reason)
		}
		return fails
	})
	if len(fit) >= min(max(j.Suite.Nodes, 1), len(hosts)) {
		return nil
	}
	return lack
}
