package kubernetes

import (
	"testing"
	"time"

	"nightwheel/pipeline/expect"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/report"
)

func podWith(t *testing.T, name, status string) (p pod) {
	fromYAML(t, "{metadata: {name: "+name+", annotations: {"+rankAnnotation+": rank}}, spec: {nodeName: n1, containers: [{name: proxy}, {name: rank}]}, status: {"+status+"}}", &p)
	return p
}

func TestAPodsFateHasItsStatusAndReason(t *testing.T) {
	for status, want := range map[string]job.Halt{
		`phase: Running, conditions: [{type: Ready, status: "False"}, {type: ContainersReady, status: "False"}]`:                                {Status: report.Passed},
		`phase: Running, conditions: [{type: Ready, status: "False", reason: ReadinessGatesNotReady}, {type: ContainersReady, status: "True"}]`: {Status: report.Passed},
		`phase: Succeeded, containerStatuses: [{name: rank, state: {terminated: {reason: Completed}}}]`:                                         {Status: report.Passed},
		`phase: Running, conditions: [{type: Ready, status: "False"}, {type: ContainersReady, status: "True"}]`:                                 {Status: report.Error, Reason: "the node n1 is lost"},
		`phase: Failed, reason: Evicted, message: low on ephemeral-storage`:                                                                     {Status: report.Error, Reason: "was evicted: low on ephemeral-storage"},
		`conditions: [{type: DisruptionTarget, status: "True", reason: PreemptionByScheduler}]`:                                                 {Status: report.Error, Reason: "was preempted"},
		`phase: Failed, reason: UnexpectedAdmissionError, message: no healthy devices`:                                                          {Status: report.Error, Reason: "no healthy devices"},
		`containerStatuses: [{name: a}, {name: rank, state: {terminated: {reason: OOMKilled}}}]`:                                                {Status: report.Failed, Reason: "ran out of memory"},
		`containerStatuses: [{name: rank, state: {waiting: {reason: CreateContainerConfigError, message: no such secret}}}]`:                    {Status: report.Error, Reason: "cannot start: no such secret"},
		`phase: Failed, initContainerStatuses: [{name: warm, state: {terminated: {exitCode: 3}}}]`:                                              {Status: report.Error, Reason: "warm ended with exit code 3"},
	} {
		got := job.Outcome(time.Now(), podWith(t, "p", status).fate())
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
