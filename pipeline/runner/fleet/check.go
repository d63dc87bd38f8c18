package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/gpu"
	"nightwheel/pipeline/runner/remote"
)

// CheckHost starts no job's container, so it neither sends an image nor disturbs a job.
func (f Fleet) CheckHost(ctx context.Context, h Host, lanes []runner.Image) (findings []runner.Finding) {
	// One limit for all questions, or a host that hangs would cost as much for each.
	ctx, cancel := context.WithTimeout(ctx, remote.QueryTimeout)
	defer cancel()
	problem := func(format string, args ...any) {
		findings = append(findings, runner.Problem.Says("%s: %s", h.Name, fmt.Sprintf(format, args...)))
	}
	lacks := func(args ...string) bool {
		has, err := succeeds(ctx, h.Host, args...)
		if err != nil {
			problem("%v", err)
		}
		return !has && err == nil
	}

	p := f.Platform
	if h.Ifname != "" && p.Network == "host" && lacks("test", "-e", "/sys/class/net/"+h.Ifname) {
		names, _ := h.Output(ctx, "ls", "/sys/class/net")
		problem("no interface %s; set ifname to one of %s", h.Ifname, strings.Join(strings.Fields(names), ", "))
	}
	for _, device := range p.Devices {
		if lacks("test", "-e", device) {
			problem("no %s; load its driver, or take it out of devices", device)
		}
	}

	if err := f.checkArch(ctx, h, lanes...); err != nil {
		problem("%v", err)
	}

	c, err := f.container(ctx, h, p.GPU)
	if _, skip := errors.AsType[job.Halt](err); skip {
		findings = append(findings, runner.Warning.Says("%v: suites that need one are skipped", err))
	} else if err != nil {
		problem("%v", err)
	}
	for _, found := range f.runtime().Check(ctx, h.Host, c.GPU) {
		findings = append(findings, found.Level.Says("%s: %s", h.Name, found.Text))
	}
	for _, path := range c.HostPaths() {
		if lacks("test", "-e", path) {
			problem("no %s to mount; make it, or take it out of the mounts", path)
		}
	}
	for _, text := range f.checkGlibc(ctx, h, c.HostPaths(), lanes) {
		problem("%s", text)
	}

	if !slices.ContainsFunc(findings, func(f runner.Finding) bool { return f.Level == runner.Problem }) {
		findings = append(findings, runner.OK.Says("%s: %s, devices and mounts", h.Name, p.Runtime))
	}
	if c.GPU != "" {
		found := runner.CountGPUs(ctx, h.Name, c.GPU, c.Allotted, h.Exec)
		found.GPUs.Kinds = gpu.Doubt(found.GPUs.Kinds, slices.Concat(p.Mounts, p.RunArgs, c.Extra)...)
		findings = append(findings, found)
	}
	return findings
}

// checkArch refuses a host of another processor. One that emulates would start the job, and give it no GPU that works.
func (f Fleet) checkArch(ctx context.Context, h Host, lanes ...runner.Image) error {
	if len(lanes) == 0 {
		return nil
	}
	said, err := h.Output(ctx, "uname", "-m")
	if err != nil {
		return err
	}
	for _, lane := range lanes {
		if arch := strings.TrimSpace(said); lane.Arch != "" && lane.Arch != arch {
			return fmt.Errorf("it is an %s machine, and lane %s is for %s; give each processor a platform of its own, and say which lanes it tests in platforms.%s.lanes",
				arch, lane.Lane, lane.Arch, f.Platform.Name)
		}
	}
	return nil
}

// checkGlibc names, for each lane, the first mounted library that could not be loaded in it.
func (f Fleet) checkGlibc(ctx context.Context, h Host, paths []string, lanes []runner.Image) (problems []string) {
	if len(paths) == 0 {
		return nil
	}
	needs, err := h.Output(ctx, glibcScript.OnHost(paths...)...)
	if err != nil {
		return []string{"cannot read the mounted libraries: " + err.Error()}
	}
	for _, lane := range lanes {
		for line := range strings.Lines(needs) {
			need, library, _ := strings.Cut(strings.TrimSpace(line), " ")
			if lane.Glibc != "" && gpu.NewerGlibc(need, lane.Glibc) {
				problems = append(problems, fmt.Sprintf("%s needs glibc %s, but lane %s has %s; give the lane a newer image, or leave it out with platforms.%s.lanes",
					library, need, lane.Lane, lane.Glibc, f.Platform.Name))
				break
			}
		}
	}
	return problems
}
