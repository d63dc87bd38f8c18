// Package job runs a job's commands on its ranks, in step, and says how it
// went. It is the same for every runner, which only starts the containers.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/job/evidence"
	"nightwheel/pipeline/job/supervisor"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/runner/gpu"
)

// Container is one that a runner has started, with a supervisor in it.
type Container struct {
	Host   string
	Stream io.ReadWriteCloser
	Ifname string
	// HostNetwork is set if it has the ports of the machine, where a cluster may put another job.
	HostNetwork bool
	// Allotted counts its GPUs, if it was given only some of the machine's.
	Allotted int
	// Ulimits are those that the runner leaves to the supervisor.
	Ulimits map[string]int64
}

// Spec is a planned job with all that it needs.
type Spec struct {
	plan.Job
	// Facts are the run's NIGHTWHEEL_* variables.
	Facts   map[string]string
	Secrets map[string]string
	// Files maps paths in the container to local files.
	Files map[string]string
	// Wheels are the file names of tonight's wheels. The commands may import no other copy of what they ship.
	Wheels []string
	// Audits are theirs. The job's GPUs must run their code, and a hang's stacks use their debug information.
	Audits []record.Audit
	// CountsTests makes test cases part of the verdict: see package evidence.
	CountsTests bool
	// Judge holds the suite's metrics against earlier nights.
	Judge metric.Judge
	// Artifacts gets the logs and kept files, under the job's name.
	Artifacts artifacts.Folder
	// Spy, if set, gives a local copy of py-spy, or "". It is called only for a command that is overdue.
	Spy func() string
	// Visit, if set, follows the commands.
	Visit *Visit
	// Answer, if set, is fetched after the commands.
	Answer *Answer
}

// Halt is an error that ends a job with a status other than "error".
type Halt struct {
	Status record.Status
	Reason string
	// Empty is that of record.Outcome.
	Empty bool
}

// Empty is the error of a job that has nothing to run.
func Empty(reason string) error { return Halt{Status: record.Skipped, Reason: reason, Empty: true} }

func (h Halt) Error() string { return h.Reason }

// Failed is an error of the project, as opposed to one of the machinery.
func Failed(format string, args ...any) error {
	return Halt{Status: record.Failed, Reason: fmt.Sprintf(format, args...)}
}

// Outcome is how something ended that started then and returned err.
func Outcome(start time.Time, err error) record.Outcome {
	outcome := record.Outcome{Status: record.Passed, Seconds: time.Since(start).Round(time.Millisecond).Seconds()}
	if err != nil {
		outcome.Status, outcome.Reason = record.Error, err.Error()
	}
	if halt, ok := errors.AsType[Halt](err); ok {
		outcome.Status, outcome.Empty = halt.Status, halt.Empty
	}
	return outcome
}

type rank struct {
	*supervisor.Conn
	index       int
	host        string
	allotted    int
	hostNetwork bool
	// gpus are those that it saw before its commands.
	gpus gpu.Found
	// models name its GPUs, for a suite with metrics.
	models []string
	// notes counts what its test runners have noted, and reports how often each JUnit file was kept.
	notes   int
	reports map[string]int
	// warnings wait here while the ranks work side by side.
	warnings []error
	// splits and times are what pytest tells in a shard.
	splits []string
	times  map[string]float64
}

func (r rank) String() string { return fmt.Sprintf("rank %d on %s", r.index, r.host) }

type job struct {
	Spec
	ranks  []rank
	result *record.Job
	// evidence is that of the commands so far.
	evidence []evidence.Command
}

// Run runs the job in the containers, hangs up on them, and adds to result
// what happened. It returns nil only if the job passed.
func Run(ctx context.Context, spec Spec, containers []Container, result *record.Job) error {
	j := &job{Spec: spec, result: result}
	defer j.hangUp()
	if err := j.connect(ctx, containers); err != nil {
		return err
	}
	if err := j.awaitGPUs(ctx); err != nil {
		return err
	}
	j.askFrameworks()
	if err := j.eachRank(func(r *rank) error { return j.prepare(ctx, r) }); err != nil {
		return err
	}
	result.Unwritten = slices.Clone(j.Suite.Metrics)
	err := j.runCommands(ctx)
	if ctx.Err() != nil {
		return err
	}
	if j.Visit != nil {
		return j.host(ctx, *j.Visit, err)
	}
	j.fetchAnswer()
	j.noteShare()
	j.keep()
	err = cmp.Or(err, j.weighJob())
	if err == nil && len(result.Unwritten) > 0 && !j.Sharded() && !j.Narrowed {
		return Failed("%s", record.Unwritten(result.Unwritten))
	}
	return err
}

// connect greets the supervisors.
func (j *job) connect(ctx context.Context, containers []Container) error {
	j.ranks, j.result.Ranks = make([]rank, len(containers)), make([]record.Rank, len(containers))
	for i, c := range containers {
		j.ranks[i] = rank{
			index: i, host: c.Host, allotted: c.Allotted, hostNetwork: c.HostNetwork,
			times: map[string]float64{}, reports: map[string]int{},
		}
	}
	return j.eachRank(func(r *rank) (err error) {
		c := containers[r.index]
		record := &j.result.Ranks[r.index]
		record.Rank, record.Host = r.index, r.host
		defer context.AfterFunc(ctx, func() { _ = c.Stream.Close() })()
		r.Conn, err = supervisor.Connect(c.Stream, supervisor.Settings{
			Ifname: c.Ifname, Ulimits: c.Ulimits, Silence: j.Platform.LinkTimeout, Grace: j.Suite.Grace,
		})
		if err == nil {
			record.Address, record.Machine, record.Driver = r.Address, r.Machine, r.Driver
		}
		return err
	})
}

// eachRank calls do for all ranks at once, and returns the first error.
func (j *job) eachRank(do func(*rank) error) error {
	var group errgroup.Group
	for i := range j.ranks {
		group.Go(func() error {
			if err := do(&j.ranks[i]); err != nil {
				return fmt.Errorf("%s: %w", j.ranks[i], err)
			}
			return nil
		})
	}
	return group.Wait()
}

// prepare returns once the files are all there, so that the ranks start their first command together.
func (j *job) prepare(ctx context.Context, r *rank) error {
	defer context.AfterFunc(ctx, r.Close)()
	for _, path := range slices.Sorted(maps.Keys(j.Files)) {
		if err := r.Put(j.Files[path], path); err != nil {
			return err
		}
	}
	if len(j.Suite.JUnit) > 0 {
		r.IgnoreReports(j.Suite.JUnit) // a report that came with the sources is not this job's
	}
	if j.CountsTests || len(j.Wheels) > 0 {
		r.Observe(j.Wheels)
	}
	return r.Flush()
}

func (j *job) hangUp() {
	for _, r := range j.ranks {
		if r.Conn != nil {
			r.Close()
		}
	}
}
