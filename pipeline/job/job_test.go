package job

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job/supervisor/supervisortest"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

const token = "QZ7-very-secret-token-XJ9"

// trial is a job on local supervisors.
type trial struct {
	Spec
	t      *testing.T
	ranks  []*supervisortest.Rank
	result record.Job
	// allotted is how many GPUs each container was given.
	allotted    int
	hostNetwork bool
}

// newTrial names the commands a, b, c and so on.
func newTrial(t *testing.T, nodes int, commands ...string) *trial {
	tr := &trial{t: t, Spec: Spec{
		Job: plan.Job{
			ID:       plan.JobID{Lane: "py", Platform: "box", Suite: "unit"},
			Platform: config.Platform{LinkTimeout: 20 * time.Second, GPUWait: 20 * time.Second},
			Suite:    config.Suite{Timeout: time.Minute, JobTimeout: time.Hour, Grace: 500 * time.Millisecond},
		},
		Secrets:   map[string]string{"TOKEN": token},
		Artifacts: artifacts.Folder{Dir: t.TempDir(), Redactor: secret.NewRedactor(token)},
	}}
	for i, command := range commands {
		tr.Steps = append(tr.Steps, plan.Step{Name: string(rune('a' + i)), Run: command})
	}
	for range nodes {
		tr.ranks = append(tr.ranks, supervisortest.Start(t, "FROM_IMAGE=/image"))
	}
	return tr
}

// begin starts the job, and gives a function that waits for its end.
func (tr *trial) begin(ctx context.Context) (wait func()) {
	var containers []Container
	for i, rank := range tr.ranks {
		containers = append(containers, Container{
			Host: "node" + string(rune('0'+i)), Stream: rank, Ifname: "lo", HostNetwork: tr.hostNetwork, Allotted: tr.allotted,
		})
	}
	done := make(chan struct{})
	go func() {
		tr.result.Outcome = Outcome(time.Now(), Run(ctx, tr.Spec, containers, &tr.result))
		close(done)
	}()
	return func() { <-done }
}

func (tr *trial) run() { tr.begin(tr.t.Context())() }

// ends checks the job's status, a part of its reason, and the status of each command.
func (tr *trial) ends(status record.Status, reason string, commands ...record.Status) {
	tr.t.Helper()
	var got []record.Status
	for _, command := range tr.result.Commands {
		got = append(got, command.Status)
	}
	if tr.result.Status != status || !strings.Contains(tr.result.Reason, reason) || !reflect.DeepEqual(got, commands) {
		tr.t.Fatalf("want %s (%s) with the commands %s, got %s (%s) with %s",
			status, reason, commands, tr.result.Status, tr.result.Reason, got)
	}
}

func (tr *trial) read(name string) string {
	tr.t.Helper()
	text, err := os.ReadFile(tr.Artifacts.Path(name))
	expect.NoError(tr.t, err)
	return string(text)
}

func (tr *trial) log(command, rank int) string {
	tr.t.Helper()
	return tr.read(tr.result.Commands[command].Ranks[rank].Log)
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

func TestCommandsShareAFolderAndAllRunDespiteFailures(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, "tests/write.sh; exit 3", "false | cat; echo not reached", "cat note")
	tr.Files = map[string]string{"tests/write.sh": writeFile(t, t.TempDir(), "write.sh", "echo from a > note")}
	tr.run()
	tr.ends(record.Failed, "a: exit code 3", record.Failed, record.Failed, record.Passed)
	expect.Equal(t, "log", tr.read("logs/py/box/unit/03-c.rank0.log"), "from a\n")
	rank := tr.result.Ranks[0]
	expect.List(t, []string{rank.Host, rank.Address}, "node0", "127.0.0.1")
	expect.Contains(t, rank.Machine, "Linux ")
	tr.ranks[0].AwaitExit()
}

func TestFailFast(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, "true", "false", "true")
	tr.Suite.FailFast = true
	tr.run()
	tr.ends(record.Failed, "b: exit code 1", record.Passed, record.Failed, record.Skipped)
	expect.Contains(t, tr.result.Commands[2].Reason, "fail-fast")
}

func TestSetUpFailureEndsTheJob(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, "true")
	tr.Before = []plan.Step{{Name: "install", Run: "echo no space; exit 2"}, {Name: "imports", Run: "true"}}
	tr.run()
	tr.ends(record.Failed, "install: exit code 2", record.Failed, record.Skipped, record.Skipped)
	expect.Equal(t, "tail", tr.result.Commands[0].Ranks[0].Tail, "no space")
	expect.Equal(t, "set-up", []bool{tr.result.Commands[1].Setup, tr.result.Commands[2].Setup}, []bool{true, false})
}

func TestTimeoutIsNoPassEvenWithExitCodeZero(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, "trap 'exit 0' INT; sleep 60", "true")
	tr.Steps[0].Timeout = 300 * time.Millisecond
	tr.run()
	tr.ends(record.Timeout, "a: timed out after 300ms", record.Timeout, record.Passed)
}

func TestJobTimeoutCutsTheCommandAndSkipsTheRest(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, "sleep 60", "true")
	tr.Suite.JobTimeout = 300 * time.Millisecond
	tr.run()
	tr.ends(record.Timeout, "a: the job-timeout of 300ms ran out", record.Timeout, record.Skipped)
}

func TestSegfaultKeepsItsLog(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, `ulimit -c 0; exec "$PYTHON" -c 'import os; print("last words"); os.kill(os.getpid(), 11)'`, "true")
	tr.Env = map[string]string{"PYTHON": supervisortest.Script(t, "supervisor.py")[0]}
	tr.run()
	tr.ends(record.Failed, "exit code 139 (segmentation fault)", record.Failed, record.Passed)
	expect.Equal(t, "log", tr.log(0, 0), "last words\n")
}

func TestInterruptedRunIsAnError(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, "trap 'exit 0' INT; echo yes > started; sleep 60", "true")
	ctx, interrupt := context.WithCancel(t.Context())
	wait := tr.begin(ctx)
	tr.ranks[0].AwaitFile("started")
	interrupt()
	wait()
	tr.ends(record.Error, "a: was stopped", record.Error, record.Skipped)
	expect.Equal(t, "reason", tr.result.Commands[1].Reason, "the run was interrupted")
}

func TestFileThatCannotBePutIsAnErrorBeforeAnyCommand(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, 1, "true")
	writeFile(t, tr.ranks[0].Dir, "tests", "a file")
	tr.Files = map[string]string{"tests/a.py": writeFile(t, t.TempDir(), "a.py", "")}
	tr.run()
	tr.ends(record.Error, "rank 0 on node0: [Errno 17] File exists: 'tests'")
}

func TestFloodKeepsHeadAndTailAndNoPartOfASecret(t *testing.T) {
	t.Parallel()
	// With nothing between the secrets, both edges of the cut go through one.
	tr := newTrial(t, 1, `echo first; head -c 7M /dev/zero
		secrets() { head -c $((${#TOKEN} * 100000)) < <(yes "$TOKEN" | tr -d '\n'); }
		secrets; head -c 50M /dev/zero; secrets; echo "end of $TOKEN"; echo last`)
	tr.run()
	tr.ends(record.Passed, "", record.Passed)
	log := tr.log(0, 0)
	expect.Equal(t, "zeros", strings.Count(log, "\x00"), 7<<20)
	expect.Equal(t, "log", strings.ReplaceAll(log, "\x00", ""), "first\n***\n[nightwheel: the middle of 64768876 bytes of output is left out]\nend of ***\nlast\n")
}
