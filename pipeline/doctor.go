package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/runner"
)

// Doctor checks every lane's image, platform and target, and says what to mend. It builds no wheel and writes nothing.
func (p Pipeline) Doctor(ctx context.Context) (string, error) {
	var text strings.Builder
	healthy := true
	say := func(subject string, finding runner.Finding) {
		fmt.Fprintf(&text, "%-8s %s: %s\n", finding.Level, subject, finding.Text)
		healthy = healthy && finding.Level != runner.Problem
	}
	judge := func(subject string, outcome record.Outcome, fine string) {
		if outcome.Status == record.Passed {
			say(subject, runner.OK.Says("%s", fine))
		} else {
			say(subject, runner.Problem.Says("%s", outcome.Reason))
		}
	}

	judge("secrets", outcomeOf(p.Plan.MissingSecrets(plan.ForBuild|plan.ForTest)),
		"all that builds and tests need are there")
	judge("suites", outcomeOf(p.missingFiles()), "their sources and requirements files are there")
	s := p.openTargets(ctx, p.makeImages(ctx, state{}))
	lanes := s.lanes
	for _, lane := range lanes {
		if lane.outcome.Status != record.Passed || lane.Runtime.Exists() {
			judge("lane "+lane.Name, lane.outcome, "Python "+lane.Python+", glibc "+lane.Runtime.Glibc)
		}
		for _, caution := range lane.Cautions {
			say("lane "+lane.Name, runner.Warning.Says("%s", caution))
		}
	}
	for _, finding := range p.checkCaches(ctx, lanes) {
		say("caches", finding)
	}
	for _, check := range p.examinePlatforms(ctx, s) {
		for _, finding := range check.findings {
			say("platform "+check.name, finding)
		}
	}
	for _, t := range s.targets {
		if p.Plan.Options.Local {
			break
		}
		planned, checked := t.planned, p.checkTarget(ctx, t)
		judge("target "+planned.Name, checked.Outcome, "takes the credentials")
		for _, note := range checked.notes {
			say("target "+planned.Name, runner.Warning.Says("%s", note))
		}
	}
	for _, planned := range p.Plan.Listeners {
		if _, err := p.openListener(planned); !p.Plan.Options.Local {
			judge("target "+planned.Name, outcomeOf(err), "has an address, to which nothing was sent")
		}
	}

	if !healthy {
		return "", errors.New("there are problems to mend\n\n" + text.String())
	}
	return text.String(), nil
}

// keptFree is the percentage of its disk that an engine with no settings frees by dropping caches.
const keptFree = 20

// checkCaches goes by Dagger's defaults, since a module may not ask its engine for the real settings.
func (p Pipeline) checkCaches(ctx context.Context, lanes []lane) []runner.Finding {
	var all images.Room
	for _, lane := range lanes {
		if lane.outcome.Status != record.Passed || !lane.Wheel {
			continue
		}
		room, err := p.Builder.Measure(ctx, lane.Lane)
		if err != nil {
			return []runner.Finding{runner.Warning.Says("cannot measure that of lane %s: %v", lane.Name, err)}
		}
		all = images.Room{Held: all.Held + room.Held, Shared: room.Shared, Free: room.Free, Disk: room.Disk}
	}
	if all.Disk == 0 {
		return nil
	}
	free := 100 * all.Free / all.Disk
	level, when := runner.OK, "once they have rested for 48 hours"
	if free < keptFree {
		level, when = runner.Warning, fmt.Sprintf("at once while less than %d%% is free", keptFree)
	}
	return []runner.Finding{level.Says("they hold %s, and %d%% of the engine's disk is free. "+
		"Dagger drops them %s, unless its engine.json has the gc policy that the manual gives under Caches",
		config.Size(all.Held+all.Shared), free, when)}
}
