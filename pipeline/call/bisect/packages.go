package bisect

import (
	"context"
	"fmt"
	"slices"

	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
)

// findPackage is for a good commit that fails today. It looks among all that has moved since a night on which the job passed.
func (s *search) findPackage(ctx context.Context, today inventory.Lane) (answer summary.Bisection, _ error) {
	cleared := fmt.Sprintf("The good commit %.7s fails with today's packages too, so the code since then is not at fault.", s.Good)
	night, known := s.lastPackages()
	if !known {
		return answer, fmt.Errorf("%s No night's packages are known to compare with: give a site, or the artifacts of a good night with --from. Or else give an older --good", cleared)
	}
	stops := night.Towards(today)
	last := len(stops) - 1
	if last == 0 {
		return answer, fmt.Errorf("%s No image or package has moved since %s: look at the config, the hosts, a Dockerfile or a flake", cleared, night.Date)
	}

	try := func(i int) (verdict, error) {
		role := "the packages of " + night.Date
		if i > 0 {
			role = fmt.Sprintf("with %d of %d changes, up to %s", i, last, stops[i].Change)
		}
		lock := stops[i].Lane
		lock.Steps = today.Steps
		v, _, err := s.try(ctx, Probe{Commit: s.Good, Lock: inventory.Lanes{lock}, Night: s.onSite(s.Good, lock.BuiltAlike)}, role)
		return v, err
	}
	if v, err := try(0); err != nil {
		return answer, err
	} else if v != good {
		return answer, fmt.Errorf("%s Nor does it pass with the packages of %s: look at the config, the hosts, a Dockerfile or a flake", cleared, night.Date)
	}
	suspects, err := course[int]{between: inLine, try: try}.narrow(0, last)
	if err != nil {
		return answer, err
	}
	answer.Headline, answer.Lead = "The cause is one of these changes, which could not be tried apart", cleared
	for _, i := range slices.Sorted(slices.Values(suspects)) {
		answer.Facts = append(answer.Facts, stops[i].Change)
	}
	if len(suspects) == 1 {
		answer.Headline, answer.Facts = "The cause is not a commit: "+answer.Facts[0], nil
	}
	return answer, nil
}

// lastPackages prefers the good commit's own night.
func (s *search) lastPackages() (inventory.Lane, bool) {
	ofGood := slices.DeleteFunc(slices.Clone(s.History), func(l inventory.Lane) bool { return l.Commit != s.Good })
	for _, nights := range []inventory.Lanes{ofGood, s.History} {
		if passed, _ := nights.Course(s.aim.Lane, s.aim.step()); len(passed.Environments) > 0 {
			return passed, true
		}
	}
	return inventory.Lane{}, false
}
