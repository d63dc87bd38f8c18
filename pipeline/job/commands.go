package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"nightwheel/pipeline/job/evidence"
	"nightwheel/pipeline/job/supervisor"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/progress"
)

const interrupted = "the run was interrupted"

// runCommands runs the set-up commands and then the steps, each with a result of its own.
func (j *job) runCommands(ctx context.Context) error {
	deadline := time.Now().Add(j.Suite.JobTimeout)
	var verdict error
	var ended string // why the remaining commands do not run
	for i, step := range slices.Concat(j.Before, j.Steps) {
		switch {
		case ended != "":
		case ctx.Err() != nil:
			verdict, ended = context.Cause(ctx), interrupted
		case time.Now().After(deadline):
			verdict, ended = cmp.Or[error](verdict, j.outOfTime()), j.outOfTime().Reason
		}
		if ended != "" {
			skipped := record.Outcome{Status: record.Skipped, Reason: ended}
			command := record.Command{Name: step.Name, Run: step.Run, Setup: i < len(j.Before), Outcome: skipped}
			j.result.Commands = append(j.result.Commands, command)
			continue
		}

		run := j.runStep
		if len(j.Suite.Metrics) > 0 && i >= len(j.Before) {
			run = j.measureStep
		}
		command, err := run(ctx, i, step, deadline)
		j.result.Commands = append(j.result.Commands, command)
		if err == nil {
			continue
		}

		err = fmt.Errorf("%s: %w", step.Name, err)
		switch {
		case ctx.Err() != nil:
			verdict, ended = err, interrupted
		case len(j.result.GPUFaults) > 0:
			verdict, ended = err, "a GPU has failed"
		case errors.Is(err, errUnusable):
			verdict, ended = err, errUnusable.Error()
		case command.Status == record.Error:
			verdict, ended = err, "a rank was lost"
		case command.Setup:
			verdict, ended = err, "the set-up did not pass"
		case j.Suite.FailFast:
			verdict, ended = err, "an earlier command did not pass, and fail-fast is set"
		case verdict == nil:
			verdict = err
		}
	}
	return verdict
}

func (j *job) outOfTime() Halt {
	return Halt{Status: record.Timeout, Reason: fmt.Sprintf("the job-timeout of %s ran out", j.Suite.JobTimeout)}
}

// tryStep runs a step once, in the time that the job has left.
func (j *job) tryStep(ctx context.Context, index int, step plan.Step, left time.Duration) (record.Command, error) {
	start, command := time.Now(), record.Command{Name: step.Name, Run: step.Run, Setup: index < len(j.Before)}
	step.Timeout = cmp.Or(step.Timeout, j.Suite.Timeout)
	late := Halt{Status: record.Timeout, Reason: fmt.Sprintf("timed out after %s", step.Timeout)}
	if left < step.Timeout {
		step.Timeout, late = left, j.outOfTime()
	}
	err := j.runCommand(ctx, index, step, late, &command)
	command.Outcome = Outcome(start, err)
	return command, err
}

// runCommand starts a step on all ranks. The first to fail stops the others, and is the cause.
// late is the error for a step that outlives its timeout.
func (j *job) runCommand(
	ctx context.Context, index int, step plan.Step, late Halt, command *record.Command,
) (cause error) {
	ctx, done := progress.Start(ctx, j.Artifacts.Redactor, j.ID.String()+": "+step.Name)
	defer done(&cause)
	if command.Setup {
		ctx = progress.WithShown(ctx, false)
	}
	running, stopOthers := context.WithCancel(ctx)
	defer stopOthers()

	command.Ranks = make([]record.Exit, len(j.ranks))
	port, try := j.ranks[0].FreePort, make(evidence.Try, len(j.ranks))
	var first sync.Once
	var otherCopy atomic.Bool
	// No rank is stopped until all have been examined or have ended, since that would wake its peers.
	var unexamined sync.WaitGroup
	unexamined.Add(len(j.ranks))
	lost := j.eachRank(func(r *rank) error {
		name := slug(j.Artifacts.Redactor.String(step.Name))
		log := path.Join("logs", j.ID.String(), fmt.Sprintf("%02d-%s.rank%d.log", index+1, name, r.index))
		result, examined := record.Exit{Rank: r.index, Log: log}, sync.OnceFunc(unexamined.Done)
		exit, copies, err := j.runOnRank(running, r, step, port, log, &try[r.index], func(examine supervisor.Examine) {
			j.examine(ctx, examine, &result)
			examined()
			unexamined.Wait()
		})
		examined()
		result.Code, result.Stopped = exit.Code, exit.Stopped
		failure := judge(exit, late)
		// The set-up may use the checkout as it likes: it is not the test.
		if len(copies) > 0 && (!command.Setup || step.Name == ImportCheck) {
			failure = blameCopy(failure, copies[0])
			otherCopy.Store(true)
		}
		if err != nil {
			result.Code, failure = -1, err
		}
		if failure != nil {
			if len(j.ranks) > 1 || err != nil {
				failure = fmt.Errorf("%s: %w", r, failure)
			}
			first.Do(func() { cause = failure })
			stopOthers()
		}
		command.Ranks[r.index] = result
		try[r.index].Code, try[r.index].Stopped = result.Code, exit.Stopped || exit.TimedOut
		return err
	})
	if ctx.Err() == nil {
		// Only now, so that a large file does not keep a rank from stopping the others.
		lost = cmp.Or(lost, j.eachRank(func(r *rank) (err error) {
			try[r.index].Reports, err = j.readReports(r)
			return err
		}))
	}
	for _, rank := range try {
		command.Reports += len(rank.Reports)
	}
	cause = cmp.Or(cause, lost, j.weighTry(index, step.Name, try, command))
	if lost == nil && ctx.Err() == nil && !otherCopy.Load() {
		cause = j.blameGPUs(ctx, step, *command, cmp.Or(j.unusableGPUs(*command), cause))
	}
	if cause == nil {
		return nil
	}
	for i := range command.Ranks {
		command.Ranks[i].Cause, command.Ranks[i].Tail = j.Artifacts.Evidence(command.Ranks[i].Log)
	}
	// A rank that fails because its peer's link is gone has not failed the test.
	if _, judged := errors.AsType[Halt](cause); judged && lost != nil {
		return fmt.Errorf("%w; before that, %s", lost, cause.Error())
	}
	return cause
}

func (j *job) runOnRank(
	ctx context.Context, r *rank, step plan.Step, port int, logPath string, seen *evidence.Rank,
	overdue func(supervisor.Examine),
) (exit supervisor.Exit, copies []supervisor.Copy, err error) {
	display := progress.CommandOutput(ctx, j.Artifacts.Redactor)
	defer display.Close()
	log, err := j.Artifacts.CreateLog(logPath, display)
	if err != nil {
		return exit, nil, err
	}

	exit, err = r.Run(ctx, supervisor.Command{
		Args:    plan.Bash(step.Run),
		Env:     j.environment(r, step, port),
		Timeout: step.Timeout,
		OnCut: func(size int64) error {
			return log.Cut(fmt.Sprintf("the middle of %d bytes of output is left out", size))
		},
		OnOverdue: overdue,
		OnNote: func(note evidence.Note) {
			r.notes++
			note.Order = r.notes
			seen.Notes = append(seen.Notes, note)
		},
		OnCopy:  func(c supervisor.Copy) { copies = append(copies, c) },
		OnSplit: func(digest string) { r.splits = append(r.splits, digest) },
		OnTime:  func(test string, seconds float64) { r.times[test] = seconds },
	}, log)
	if err != nil {
		_ = log.Cut("the rank was lost") // err is the one to report
	}
	return exit, copies, cmp.Or(err, log.Close())
}

// environment is what torchrun and the collective libraries read, the run's
// facts, and on top of those the config's variables, which may refer to them.
func (j *job) environment(r *rank, step plan.Step, port int) map[string]string {
	env := map[string]string{
		"NODE_RANK":           strconv.Itoa(r.index),
		"NNODES":              strconv.Itoa(len(j.ranks)),
		"NODE_ADDR":           r.Address,
		"NODE_IFNAME":         r.Ifname,
		"MASTER_ADDR":         j.ranks[0].Address,
		"MASTER_PORT":         strconv.Itoa(port),
		"NCCL_SOCKET_IFNAME":  r.Ifname,
		"GLOO_SOCKET_IFNAME":  r.Ifname,
		"NIGHTWHEEL_PLATFORM": j.ID.Platform,
		"NIGHTWHEEL_SUITE":    j.ID.Suite,
		"NIGHTWHEEL_GPUS":     strconv.Itoa(j.result.Ranks[r.index].GPUs),
		"PYTHONUNBUFFERED":    "1", // or a crash would take the end of the log with it
	}
	if len(j.ranks) > 1 || r.hostNetwork {
		env["PET_MASTER_PORT"] = env["MASTER_PORT"] // torchrun's default for --master-port
	}
	maps.Copy(env, j.Facts)
	maps.Copy(env, step.Sweep)
	facts := maps.Clone(env)
	inherited := func(name string) string { return cmp.Or(env[name], r.Env[name]) }
	maps.Copy(env, plan.Expand(j.Env, facts, inherited))
	maps.Copy(env, plan.Expand(step.Env, facts, inherited))
	maps.Copy(env, step.Sweep)
	maps.Copy(env, j.Secrets)
	return env
}

func judge(exit supervisor.Exit, late Halt) error {
	switch {
	case exit.TimedOut:
		return late
	case exit.Stopped:
		return Halt{Status: record.Error, Reason: "was stopped"}
	case exit.Code > 128 && exit.Code < 160:
		return Halt{Status: record.Failed, Reason: fmt.Sprintf("exit code %d (%s)", exit.Code, syscall.Signal(exit.Code-128))}
	case exit.Code != 0:
		return Halt{Status: record.Failed, Reason: fmt.Sprintf("exit code %d", exit.Code)}
	}
	return nil
}

var notInFileNames = regexp.MustCompile(`[^A-Za-z0-9_.=]+`)

func slug(name string) string {
	name = notInFileNames.ReplaceAllString(name, "-")
	return name[:min(len(name), 60)]
}
