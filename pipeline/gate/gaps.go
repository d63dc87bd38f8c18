package gate

import (
	"slices"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target/site"
)

// gaps are the optional lanes that have not earned a promotion.
type gaps struct {
	lanes   []site.Gap
	reasons map[string]string
	// all is what stands against the night if that leaves no lane,
	// and unproven the part of it that needs no install to tell.
	all, unproven []string
	failed        bool
}

// gaps holds each optional lane to all that is asked of a required one.
func (e Evidence) gaps() (g gaps) {
	g.reasons = map[string]string{}
	for _, lane := range e.Plan.Lanes {
		if lane.Required {
			continue
		}
		own := e.of(func(name string) bool { return name == lane.Name })
		own.Errors = nil
		proof := own.prove()
		hooks := e.hooksAgainst(append([]string{lane.Name}, lane.Companions...))
		if reasons := slices.Concat(own.failedInstalls(), proof.against(e.Plan), hooks); len(reasons) > 0 {
			gap := site.Gap{Lane: lane.Name, Variant: lane.Variant, Python: words.When(lane.Wheel, lane.Python), Arch: lane.Arch}
			g.lanes, g.all = append(g.lanes, gap), append(g.all, reasons[0])
			g.reasons[lane.Name], g.failed = reasons[0], g.failed || proof.failed
		}
		if reasons := slices.Concat(proof.broken, proof.missing); len(reasons) > 0 {
			g.unproven = append(g.unproven, reasons[0])
		}
	}
	if len(g.all) < len(e.Plan.Lanes) {
		g.all, g.failed = nil, false
	}
	if len(g.unproven) < len(e.Plan.Lanes) {
		g.unproven = nil
	}
	return g
}

// of is the evidence as if the config had only some of its lanes.
func (e Evidence) of(keep func(lane string) bool) Evidence {
	narrow := *e.Plan
	narrow.Lanes = lists.Filter(narrow.Lanes, func(l plan.Lane) bool { return keep(l.Name) })
	narrow.Required = lists.Filter(narrow.Required, func(r plan.Required) bool { return keep(r.Lane) })
	e.Plan, e.Builds = &narrow, lists.Filter(e.Builds, func(b record.Build) bool { return keep(b.Lane) })
	e.Installs = lists.Filter(e.Installs, func(j record.Job) bool { return keep(j.Lane) })
	return e
}
