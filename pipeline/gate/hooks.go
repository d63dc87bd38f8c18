package gate

import (
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
)

// HookCounts reports whether the run fails with a hook after a build or a job of that lane.
func HookCounts(hook config.Hook, lane plan.Lane) bool { return hook.Required && lane.Required }

// unrecordedHooks stand in for the calls that are due after a build or a job, and of which there is no record.
func (e Evidence) unrecordedHooks() (missing []record.Hook) {
	recorded := map[[2]string]bool{}
	for _, hook := range e.Hooks {
		recorded[[2]string{hook.Name, hook.After}] = true
	}
	expect := func(kind, laneName, subject string) {
		for _, hook := range e.Plan.Hooks {
			lane, planned := e.Plan.Lane(laneName)
			if planned && slices.Contains(hook.After, kind) && !recorded[[2]string{hook.Name, subject}] {
				missing = append(missing, record.Hook{Name: hook.Name, After: subject, Required: HookCounts(hook, lane)})
			}
		}
	}
	for _, build := range e.Builds {
		if build.Status != record.Skipped {
			expect("build", build.Lane, build.Lane)
		}
	}
	for _, job := range e.Jobs {
		expect("job", job.Lane, job.String())
	}
	return missing
}

func (e Evidence) failedHooks() (reasons []string) {
	for _, hook := range e.Hooks {
		if hook.Required && hook.Status != record.Passed {
			reasons = append(reasons, hookFailed(hook))
		}
	}
	return reasons
}

func hookFailed(hook record.Hook) string {
	return fmt.Sprintf("the required hook %s did not pass after %s", hook.Name, hook.After)
}

// hooksAgainst names the required hooks that failed after a build or a job of those optional lanes.
func (e Evidence) hooksAgainst(lanes []string) (reasons []string) {
	for _, hook := range e.Hooks {
		subject, _, _ := strings.Cut(hook.After, "/")
		for _, planned := range e.Plan.Hooks {
			if slices.Contains(lanes, subject) && planned.Name == hook.Name && planned.Required && hook.Status != record.Passed {
				reasons = append(reasons, hookFailed(hook))
			}
		}
	}
	return reasons
}
