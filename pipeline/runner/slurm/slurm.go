// Package slurm asks a cluster for one allocation for each job. Everything reaches
// the nodes through srun, so it needs no shared folder and no SSH to them.
package slurm

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/board"
	"nightwheel/pipeline/runner/fleet"
	"nightwheel/pipeline/runner/remote"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/progress"
	"nightwheel/pipeline/sys/retry"
)

// setUpTime is added to a job's own time in the request, for pulling its image.
const setUpTime = 30 * time.Minute

//go:embed *.sh
var scripts embed.FS

var (
	allocateScript = container.Embedded(scripts, "allocate.sh")
	allottedScript = container.Embedded(scripts, "allotted.sh")
)

type slurm struct {
	fleet.Fleet
	cluster Cluster
}

func (s slurm) Check(ctx context.Context, jobs []plan.Job, _ []runner.Image) []runner.Finding {
	login, err := s.logIn(ctx)
	if err != nil {
		return []runner.Finding{runner.Problem.Says("%v", err)}
	}
	defer login.Close()
	ctx, cancel := context.WithTimeout(ctx, remote.QueryTimeout)
	defer cancel()

	return append(runner.CheckRequests(jobs, "Slurm on "+login.Name, func(j plan.Job) error {
		if _, err := login.Output(ctx,
			append([]string{"sbatch", "--test-only", "--wrap=true"}, s.request(j)...)...); err != nil {
			return fmt.Errorf("check its nodes, gpus and job-timeout, and the slurm table: %w", err)
		}
		return nil
	}), s.CheckRegistry(ctx, s.Platform.Registry)...)
}

func (s slurm) logIn(ctx context.Context) (*remote.Host, error) {
	return s.Dial(ctx, s.cluster.Login, s.Platform.SSH.Port)
}

var (
	excludes    = regexp.MustCompile(`(?:^| )(?:--exclude[= ]|-x ?)(\S+)`)
	setsSharing = regexp.MustCompile(`^(--exclusive|--oversubscribe|-s$)`)
)

// request ends with the config's own options, which so have the last word.
func (s slurm) request(j plan.Job) []string {
	options := []string{
		"--job-name=nightwheel/" + j.ID.String(), fmt.Sprint("--nodes=", j.Suite.Nodes),
		fmt.Sprint("--time=", int((j.Suite.JobTimeout + setUpTime).Minutes())),
	}
	if j.GPUs > 0 {
		options = append(options, fmt.Sprint("--gres=gpu:", j.GPUs))
	}
	cluster := s.cluster
	if len(j.Suite.Metrics) > 0 && !slices.ContainsFunc(cluster.Options, setsSharing.MatchString) {
		options = append(options, "--exclusive")
	}
	for flag, value := range map[string]string{
		"--partition=": cluster.Partition, "--account=": cluster.Account, "--constraint=": cluster.Constraint,
	} {
		if value != "" {
			options = append(options, flag+value)
		}
	}
	options = append(options, cluster.Options...)
	if faulty := s.FaultyNodes.Of(j.ID.Platform); len(faulty) > 0 && j.GPUs > 0 {
		// Only the last such option counts.
		for _, own := range excludes.FindAllStringSubmatch(strings.Join(cluster.Options, " "), -1) {
			faulty = append(faulty, own[1])
		}
		options = append(options, "--exclude="+strings.Join(faulty, ","))
	}
	return options
}

func (s slurm) Start(ctx context.Context, j plan.Job, image runner.Image) (_ *runner.Lease, err error) {
	var undo runner.CleanUp
	defer undo.IfFailed(&err)
	login, err := s.logIn(ctx)
	if err != nil {
		return nil, err
	}
	undo.Add(login.Close)

	asking, asked := context.WithTimeout(ctx, remote.QueryTimeout)
	defer asked()
	limits := []string{board.Seconds(s.Platform.LinkTimeout), board.Seconds(runner.WindDown(j))}
	holder, id, err := login.Hold(asking, allocateScript.OnHost(append(limits, s.request(j)...)...)...)
	if err != nil {
		return nil, fmt.Errorf("the cluster refuses the request: %w", err)
	}
	undo.Add(func() { holder.Finish(runner.WindDown(j)) })
	a := allocation{login, id}

	names, err := s.awaitNodes(ctx, a)
	if err != nil {
		return nil, err
	}
	var hosts []fleet.Host
	var warnings []string
	for _, name := range names {
		// A connection for each, as sshd allows only ten sessions on one.
		link, err := s.logIn(ctx)
		if err != nil {
			return nil, err
		}
		undo.Add(link.Close)
		// The login's runtime folder, which rootless podman would use, does not exist on the node.
		node := link.Via(name, "env", "-u", "XDG_RUNTIME_DIR", "-u", "DBUS_SESSION_BUS_ADDRESS",
			"srun", "--quiet", "--overlap", "--chdir=/", "--jobid="+id, "--nodes=1", "--ntasks=1", "--nodelist="+name)
		h := fleet.Host{Host: node, Ifname: s.cluster.Ifname, Allot: func(vendor string) ([]string, error) {
			gpus, err := node.Output(ctx, allottedScript.OnHost(vendor)...)
			return append([]string{}, strings.Fields(gpus)...), err
		}}
		for _, finding := range s.CheckHost(ctx, h, []runner.Image{image}) {
			if finding.Level == runner.Problem {
				return nil, errors.New(finding.Text)
			}
			if finding.Level == runner.Warning {
				warnings = append(warnings, finding.Text)
			}
		}
		hosts = append(hosts, h)
	}

	lease, err := s.StartOn(ctx, hosts, j, image, &undo)
	if err != nil {
		return nil, err
	}
	lease.Warnings = warnings
	lease.LeaveOut = func(rank int, _ string) { s.FaultyNodes.Add(j.ID.Platform, names[rank]) }
	lease.Release = func() error {
		state, err := a.settled(ctx)
		_ = undo.Run()
		if err != nil {
			return nil // the job's own result stands
		}
		return state.ended()
	}
	return lease, nil
}

// hopeless matches the reasons for which a job waits until somebody changes the request or the cluster.
var hopeless = regexp.MustCompile(`^(Partition(Config|NodeLimit|TimeLimit)|BadConstraints|Invalid(Account|QOS)|` +
	`(QOS|Assoc)Max\w*Per(Job|Node)\w*)$`)

func (s slurm) awaitNodes(ctx context.Context, a allocation) (names []string, err error) {
	ctx, done := progress.Start(ctx, s.Redactor, "wait in Slurm's queue as job "+a.id)
	defer done(&err)
	display := progress.Output(ctx, s.Redactor)
	defer display.Close()

	limit, shown := s.cluster.QueueTimeout, ""
	for start := time.Now(); ; {
		state, err := a.state(ctx)
		switch {
		case err != nil:
			return nil, err
		case state.name == "RUNNING":
			list, err := a.login.Output(ctx, "scontrol", "show", "hostnames", state.nodes)
			return strings.Fields(list), err
		case state.ended() != nil:
			return nil, state.ended()
		case hopeless.MatchString(state.reason):
			return nil, fmt.Errorf("the cluster can never meet the request: %s", state.reason)
		case time.Since(start) > limit:
			reason := fmt.Sprintf("still in Slurm's queue (%s) after the queue-timeout of %s", state.reason, limit)
			return nil, job.Halt{Status: record.Timeout, Reason: reason}
		case state.reason != shown:
			shown = state.reason
			_, _ = fmt.Fprintf(display, "%s: %s\n", state.name, state.reason)
		}
		if err := retry.Sleep(ctx, min(time.Second/2+time.Since(start)/10, 30*time.Second)); err != nil {
			return nil, err
		}
	}
}
