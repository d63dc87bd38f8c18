package bisect

import (
	"context"
	"fmt"
	"slices"

	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/record/summary"
)

// findCommit looks for the first commit that fails as the bad end does, given the verdict on the good end.
// That commit is sure to be the culprit only if those before it pass.
func (s *search) findCommit(ctx context.Context, goodEnd verdict) (answer summary.Bisection, _ error) {
	verdicts := map[string]verdict{s.Good: goodEnd, s.Bad: bad}
	suspects, err := s.commits(ctx, verdicts, good).narrow([]string{s.Good}, s.Bad)
	if err != nil {
		return answer, err
	}
	first := suspects[slices.IndexFunc(suspects, func(commit string) bool { return verdicts[commit] == bad })]
	var passed []string
	for commit, v := range verdicts {
		if v == good {
			passed = append(passed, commit)
		}
	}
	if len(passed) == 0 {
		answer = s.name(ctx, suspects, "commit that fails in this way")
		answer.Lead = "The earlier commits that were tried fail in another way, as those do that lack the test. " +
			"So bisect cannot tell whether this one brought the failure, or only made it show."
		return answer, nil
	}

	// This tries nothing, unless a commit between the last pass and that one has failed in another way.
	earliest, err := s.commits(ctx, verdicts, bad).narrow(append(passed, s.Good), first)
	if err != nil || slices.Contains(earliest, first) {
		return s.name(ctx, earliest, "bad commit"), err
	}
	answer = s.name(ctx, slices.Concat(earliest, suspects), "bad commit")
	answer.Lead = fmt.Sprintf("%.7s is the first that fails in this way. Commits before it fail in another way, "+
		"and bisect cannot tell whether that has the same cause.", first)
	return answer, nil
}

// commits is the course through the history. It tries a commit once, and counts another way of failing as otherwise.
func (s *search) commits(ctx context.Context, verdicts map[string]verdict, otherwise verdict) course[string] {
	onSite := func(commit string) *inventory.Lane {
		return s.onSite(commit, func(night inventory.Lane) bool {
			return night.Steps[inventory.Build].Config == s.today.Steps[inventory.Build].Config
		})
	}
	return course[string]{
		between: func(good []string, bad string) ([]string, error) { return s.Commits.Between(ctx, good, bad) },
		try: func(commit string) (_ verdict, err error) {
			if verdicts[commit] == "" {
				verdicts[commit], _, err = s.try(ctx, Probe{Commit: commit, Night: onSite(commit)}, "")
			}
			return verdicts[commit].or(otherwise), err
		},
		cheap: func(commit string) bool { return verdicts[commit] != "" || onSite(commit) != nil },
	}
}

// name answers with the first commit of some kind, or with all that may be it.
func (s *search) name(ctx context.Context, suspects []string, kind string) summary.Bisection {
	answer := summary.Bisection{Headline: "The first " + kind + " is one of these"}
	for _, commit := range suspects {
		subject, author := s.Commits.Describe(ctx, commit)
		answer.Facts = append(answer.Facts, fmt.Sprintf("%.12s %s (%s)", commit, subject, author))
		if len(suspects) == 1 {
			answer.Headline = commit + " is the first " + kind
			answer.Facts = []string{"Subject: " + subject, "Author: " + author}
		}
	}
	return answer
}
