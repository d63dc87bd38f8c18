package pipeline

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/lists"
)

// audit has the gate judge what was read from a lane's wheels. Those that it holds back stay among the artifacts.
func (p Pipeline) audit(ctx context.Context, s state, l lane) lane {
	if !l.ok() || !l.Wheel || s.stopped() || p.Terminal != nil || p.SkipsAudit {
		return l
	}
	verdict, last := p.judgeAudit(ctx, s, l)
	for _, name := range l.Companions {
		if companion := s.compiled[name](); companion.ok() {
			var installed []record.Audit
			if companion.Variant == l.Variant { // one that serves every variant only inherits their lists
				installed = l.WheelAudits()
			}
			own, _ := p.judgeAudit(ctx, s, companion, installed...)
			verdict.Reasons = append(verdict.Reasons, own.Reasons...)
		}
	}
	l.Audits = l.WheelAudits()
	for i, a := range l.Audits {
		if k := slices.IndexFunc(last, func(then inventory.Audit) bool { return then.Name == a.Name }); k >= 0 {
			l.Audits[i].LastSize = last[k].Size
		}
	}
	l.warnings = slices.Concat(l.warnings, verdict.Warnings)
	if l.accepted = verdict.Accepted; len(verdict.Reasons) > 0 {
		return l.then(outcomeOf(job.Failed("%s", strings.Join(verdict.Reasons, "\n"))))
	}
	return l
}

// judgeAudit also gives the audits of the last promoted night. A release may be a backport, and is not held to those.
// For a companion, installed are the wheels of a lane that it goes with.
func (p Pipeline) judgeAudit(
	ctx context.Context, s state, l lane, installed ...record.Audit,
) (gate.AuditVerdict, []inventory.Audit) {
	// A record may have no audit of a companion, which has no image to make one. Its lanes read its wheels as theirs.
	if l.IsCompanion && len(l.WheelAudits()) == 0 {
		return gate.AuditVerdict{}, nil
	}
	a := gate.Audited{
		Lane: l.Name, IsCompanion: l.IsCompanion, Asked: l.Asked(), Companions: installed,
		Accept: cmp.Or(strings.TrimSpace(p.Plan.Options.AcceptRegression), l.work.Stored.Accepted),
	}
	for _, w := range l.WheelAudits() {
		if w.Companion == l.IsCompanion {
			a.Wheels, a.Native = append(a.Wheels, w), lists.AppendNew(a.Native, w.Native...)
		} else {
			a.Companions = append(a.Companions, w)
		}
	}
	if !p.Plan.Facts.IsRelease() {
		last, _ := s.history().LastPromoted(ctx, l.Name, p.Git)
		a.Last = last.Audits
	}
	return gate.JudgeAudit(a), a.Last
}
