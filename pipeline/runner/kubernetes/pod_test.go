package kubernetes

import (
	"testing"
	"time"

	"nightwheel/pipeline/job"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func podWith(t *testing.T, name, status string) (p pod) {
	fromYAML(t, "{metadata: {name: "+name+", annotations: {"+rankAnnotation+": rank}}, spec: {nodeName: n1, containers: [{name: proxy}, {name: rank}]}, status: {"+status+"}}", &p)
	return p
}

func TestAPodsFateHasItsStatusAndReason(t *testing.T) {
	for status, want := range map[string]job.Halt{
		`phase: Running, conditions: [{type: Ready, status: "False"}, {type: ContainersReady, status: "False"}]`:                                {Status: record.Passed},
		`phase: Running, conditions: [{type: Ready, status: "False", reason: ReadinessGatesNotReady}, {type: ContainersReady, status: "True"}]`: {Status: record.Passed},
		`phase: Succeeded, containerStatuses: [{name: rank, state: {terminated: {reason: Completed}}}]`:                                         {Status: record.Passed},
		`phase: Running, conditions: [{type: Ready, status: "False"}, {type: ContainersReady, status: "True"}]`:                                 {Status: record.Error, Reason: "the node n1 is lost"},
		`phase: Failed, reason: Evicted, message: low on ephemeral-storage`:                                                                     {Status: record.Error, Reason: "was evicted: low on ephemeral-storage"},
		`conditions: [{type: DisruptionTarget, status: "True", reason: PreemptionByScheduler}]`:                                                 {Status: record.Error, Reason: "was preempted"},
		`phase: Failed, reason: UnexpectedAdmissionError, message: no healthy devices`:                                                          {Status: record.Error, Reason: "no healthy devices"},
		`containerStatuses: [{name: a}, {name: rank, state: {terminated: {reason: OOMKilled}}}]`:                                                {Status: record.Failed, Reason: "ran out of memory"},
		`containerStatuses: [{name: rank, state: {waiting: {reason: CreateContainerConfigError, message: no such secret}}}]`:                    {Status: record.Error, Reason: "cannot start: no such secret"},
		`phase: Failed, initContainerStatuses: [{name: warm, state: {terminated: {exitCode: 3}}}]`:                                              {Status: record.Error, Reason: "warm ended with exit code 3"},
	} {
		got := job.Outcome(time.Now(), podWith(t, "p", status).fault())
		expect.Equal(t, status, got.Status, want.Status)
		expect.Contains(t, got.Reason, want.Reason)
	}
}

func TestTheFirstFateInAJobIsItsCause(t *testing.T) {
	g, removed := gang{pods: map[string]pod{}}, podWith(t, "a", "")
	removed.gone = true
	g.note(podWith(t, "a", `conditions: [{type: Ready, status: "False"}, {type: ContainersReady, status: "True"}]`))
	g.note(podWith(t, "a", "")) // its node is back
	g.note(podWith(t, "b", "phase: Failed, reason: Evicted"))
	g.note(removed)
	expect.Error(t, g.settle(t.Context(), time.Minute), "pod b on n1 was evicted")
}
