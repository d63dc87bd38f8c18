package bisect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
)

// findPackage is for a good commit that today is bad too, or skipped since something stops it sooner.
// Only a pass with older packages clears the code: without one, the test may just be newer than the commit.
func (s *search) findPackage(ctx context.Context, today inventory.Lane, v verdict) (answer summary.Bisection, _ error) {
	finding, otherwise := fmt.Sprintf("The good commit %.7s fails with today's packages too", s.Good), skipped
	answer.Lead = finding + ", so the code since then is not at fault."
	if v == skipped {
		finding, otherwise = fmt.Sprintf("The good commit %.7s is stopped sooner today, by %s", s.Good, s.aim), bad
		answer.Lead = finding + ". This is the cause of that, and bisect cannot tell what makes the bad commit fail."
	}
	changes, err := s.narrowPackages(ctx, today, otherwise)
	if err != nil {
		return summary.Bisection{}, fmt.Errorf("%s, and bisect cannot tell why. %w. "+
			"If the test or its set-up is newer than that commit, look at the commit that added it", finding, err)
	}
	answer.Headline, answer.Facts = "The cause is one of these changes, which could not be tried apart", changes
	if len(changes) == 1 {
		answer.Headline, answer.Facts = "The cause is not a commit: "+changes[0], nil
	}
	return answer, nil
}

// sentence is an error that stands between others in the answer.
type sentence string

func (s sentence) Error() string { return string(s) }

// narrowPackages gives the changes that may have broken the good commit, of all since a night on which the job passed.
// It counts another way of failing as otherwise.
func (s *search) narrowPackages(ctx context.Context, today inventory.Lane, otherwise verdict) ([]string, error) {
	const elsewhere = ": look at the config, the hosts, a Dockerfile or a flake"
	night, known := s.lastPackages()
	if !known {
		return nil, sentence("No night's packages are known to compare with: " +
			"give a site, the artifacts of a good night with --from, or an older --good")
	}
	stops := night.Towards(today)
	last := len(stops) - 1
	if last == 0 {
		return nil, sentence("No image or package has moved since " + night.Date + elsewhere)
	}

	try := func(i int) (verdict, error) {
		role := "the packages of " + night.Date
		if i > 0 {
			role = fmt.Sprintf("with %d of %d changes, up to %s", i, last, stops[i].Change)
		}
		lock := stops[i].Lane
		lock.Steps = today.Steps
		probe := Probe{Commit: s.Good, Lock: inventory.Lanes{lock}, Night: s.onSite(s.Good, lock.BuiltAlike)}
		v, _, err := s.try(ctx, probe, role)
		return v.or(otherwise), err
	}
	if v, err := try(0); err != nil || v != good {
		return nil, cmp.Or[error](err, sentence("Nor does it pass with the packages of "+night.Date+elsewhere))
	}
	suspects, err := course[int]{between: inLine, try: try}.narrow([]int{0}, last)
	var changes []string
	for _, i := range slices.Sorted(slices.Values(suspects)) {
		changes = append(changes, stops[i].Change)
	}
	return changes, err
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
