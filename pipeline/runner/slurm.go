package runner

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/progress"
	"nightwheel/pipeline/remote"
	"nightwheel/pipeline/report"
)

// setUpTime is added to a job's own time in the request, for pulling its image.
const setUpTime = 30 * time.Minute

// slurm asks a cluster for one allocation for each job. Everything reaches
// the nodes through srun, so it needs no shared folder and no SSH to them.
type slurm struct{ *fleet }

func (s slurm) Check(ctx context.Context, jobs []plan.Job, _ []Image) (findings []Finding) {
	login, err := s.logIn(ctx)
	if err != nil {
		return []Finding{{Problem, err.Error()}}
	}
	defer login.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	tried := map[string]bool{}
	for _, j := range jobs {
		if tried[j.ID.Suite] {
			continue
		}
		tried[j.ID.Suite] = true
		finding := Finding{OK, fmt.Sprintf("Slurm on %s takes the request of suite %s", login.Name, j.ID.Suite)}
		if _, err := login.Output(ctx, append([]string{"sbatch", "--test-only", "--wrap=true"}, s.request(j)...)...); err != nil {
			finding = Finding{Warning, fmt.Sprintf("Slurm on %s takes no job of suite %s; check its nodes, gpus and job-timeout, and the slurm table: %v", login.Name, j.ID.Suite, err)}
			if j.Suite.Required {
				finding.Level = Problem
			}
		}
		findings = append(findings, finding)
	}
	return append(findings, s.checkRegistry(ctx)...)
}

func (s slurm) logIn(ctx context.Context) (*remote.Host, error) {
	return s.dial(ctx, s.platform.Slurm.Login, s.platform.SSH.Port)
}

// request ends with the config's own options, which so have the last word.
func (s slurm) request(j plan.Job) []string {
	options := []string{
		"--job-name=nightwheel/" + j.ID.String(), fmt.Sprint("--nodes=", j.Suite.Nodes),
		fmt.Sprint("--time=", int((j.Suite.JobTimeout + setUpTime).Minutes())),
	}
	if j.GPUs > 0 {
		options = append(options, fmt.Sprint("--gres=gpu:", j.GPUs))
	}
	cluster := s.platform.Slurm
	for flag, value := range map[string]string{"--partition=": cluster.Partition, "--account=": cluster.Account, "--constraint=": cluster.Constraint} {
		if value != "" {
			options = append(options, flag+value)
		}
	}
	return append(options, cluster.Options...)
}

func (s slurm) Start(ctx context.Context, j plan.Job, image Image) (_ *Lease, err error) {
	var undo cleanUp
	defer undo.ifFailed(&err)
	login, err := s.logIn(ctx)
	if err != nil {
		return nil, err
	}
	undo.add(login.Close)

	holder, id, err := login.Hold(images.HostScript("allocate.sh", append([]string{seconds(s.platform.LinkTimeout)}, s.request(j)...)...)...)
	if err != nil {
		return nil, fmt.Errorf("the cluster refuses the request: %w", err)
	}
	undo.add(func() { holder.Finish(windDown(j)) })
	a := allocation{login, id}

	names, err := s.awaitNodes(ctx, a)
	if err != nil {
		return nil, err
	}
	var hosts []host
	for _, name := range names {
		// A connection for each, as sshd allows only ten sessions on one.
		link, err := s.logIn(ctx)
		if err != nil {
			return nil, err
		}
		undo.add(link.Close)
		// The login's runtime folder, which rootless podman would use, does not exist on the node.
		node := link.Via(name, "env", "-u", "XDG_RUNTIME_DIR", "-u", "DBUS_SESSION_BUS_ADDRESS",
			"srun", "--quiet", "--overlap", "--chdir=/", "--jobid="+id, "--nodes=1", "--ntasks=1", "--nodelist="+name)
		h := host{Host: node, ifname: s.platform.Slurm.Ifname, allot: func(vendor string) ([]string, error) {
			gpus, err := node.Output(ctx, images.HostScript("allotted.sh", vendor)...)
			return strings.Fields(gpus), err
		}}
		for _, finding := range s.checkHost(ctx, h, []Image{image}) {
			if finding.Level == Problem {
				return nil, errors.New(finding.Text)
			}
		}
		// Other jobs may share the node, so only containers that have ended are leftovers.
		_, _ = node.Output(ctx, s.platform.Runtime, "container", "prune", "--force", "--filter=label=nightwheel=slurm", "--filter=until=10m")
		hosts = append(hosts, h)
	}

	lease, err := s.startOn(ctx, hosts, j, image, "nightwheel=slurm", &undo)
	if err != nil {
		return nil, err
	}
	lease.Release = func() error {
		defer undo.run()
		state, err := a.settled(ctx)
		if err != nil {
			return nil // the job's own result stands
		}
		return state.ended()
	}
	return lease, nil
}

// hopeless matches the reasons for which a job waits until somebody changes the request or the cluster.
var hopeless = regexp.MustCompile(`^(Partition(Config|NodeLimit|TimeLimit)|BadConstraints|Invalid(Account|QOS)|(QOS|Assoc)Max\w*Per(Job|Node)\w*)$`)

func (s slurm) awaitNodes(ctx context.Context, a allocation) (names []string, err error) {
	ctx, done := progress.Start(ctx, s.Redactor, "wait in Slurm's queue as job "+a.id)
	defer done(&err)
	display := progress.Output(ctx, s.Redactor)
	defer display.Close()

	limit, shown := s.platform.Slurm.QueueTimeout, ""
	for start := time.Now(); ; time.Sleep(min(time.Second/2+time.Since(start)/10, 30*time.Second)) {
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
			return nil, job.Halt{Status: report.Timeout, Reason: fmt.Sprintf("still in Slurm's queue (%s) after the queue-timeout of %s", state.reason, limit)}
		case state.reason != shown:
			shown = state.reason
			_, _ = fmt.Fprintf(display, "%s: %s\n", state.name, state.reason)
		}
	}
}

type allocation struct {
	login *remote.Host
	id    string
}

type allocationState struct{ id, name, reason, nodes string }

func (a allocation) state(ctx context.Context) (allocationState, error) {
	out, err := a.login.Output(ctx, "scontrol", "--oneliner", "show", "job", a.id)
	fields := map[string]string{}
	for field := range strings.FieldsSeq(out) {
		key, value, _ := strings.Cut(field, "=")
		fields[key] = value
	}
	state := allocationState{a.id, fields["JobState"], fields["Reason"], fields["NodeList"]}
	return state, err
}

// settled waits out COMPLETING, which hides for a while what ended a job.
func (a allocation) settled(ctx context.Context) (allocationState, error) {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(time.Second) {
		state, err := a.state(ctx)
		if err != nil || state.name != "COMPLETING" || time.Now().After(deadline) {
			return state, err
		}
	}
}

// ended says how Slurm ended the job, if it did.
func (s allocationState) ended() error {
	switch s.name {
	case "PENDING", "CONFIGURING", "RUNNING":
		return nil
	case "TIMEOUT", "DEADLINE":
		return job.Halt{Status: report.Timeout, Reason: fmt.Sprintf("Slurm job %s reached its time limit", s.id)}
	case "PREEMPTED":
		return fmt.Errorf("job %s was preempted in Slurm", s.id)
	case "NODE_FAIL":
		return fmt.Errorf("a node of Slurm job %s failed", s.id)
	}
	return fmt.Errorf("job %s was ended in Slurm: %s", s.id, s.name)
}
