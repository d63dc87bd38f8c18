package spread

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

const (
	// turns is how many jobs for tests the workflow has, each of which waits for the one before.
	turns = 3
	// maxMatrix is GitHub's limit.
	maxMatrix = 256
)

// Companions is the matrix of the builds that the other builds wait for.
const Companions = "companions"

// Parts has a matrix for each job of the workflow: companions, build, test1 to test3, and publish.
// One that would be empty is left out.
type Parts map[string][]Part

// Divide gives a plan's parts.
func Divide(p *plan.Plan, night Facts) (Parts, error) {
	parts := Report(p, night)
	var errs []error
	for _, lane := range p.Lanes {
		if group := builtWith(p, lane.Name); group[0] == lane.Name {
			matrix := cmp.Or(words.When(lane.IsCompanion, Companions), Build)
			var takes []string
			for _, other := range p.OfLanes(func(plan.JobID) bool { return false }, group...).Lanes {
				takes = lists.AppendNew(takes, buildOf(p, other.Name))
			}
			glob := cmp.Or(words.When(len(takes) > 1, "{"+strings.Join(takes, ",")+"}"), takes[0])
			parts[matrix] = append(parts[matrix], Part{
				Name: buildOf(p, lane.Name), Title: "build " + words.Commas(group...),
				RunsOn: lane.RunsOn, Takes: glob, Night: night,
			})
		}
		if !lane.Wheel && lane.Registry == nil && p.UsesBuilds() {
			errs = append(errs, fmt.Errorf("lane %s has no wheel, so its image must reach the other jobs through a registry: "+
				"set lanes.%[1]s.registry", lane.Name))
		}
	}
	seats := seat(p.Jobs)
	for _, job := range p.Jobs {
		s := seats[job.ID]
		if s.turn > turns {
			return nil, fmt.Errorf("suite %s ends a chain of needs that changes its CI job more than %d times, "+
				"as it does at each other platform and around each sharded suite: shorten the chain", job.ID.Suite, turns-1)
		}
		if matrix := fmt.Sprint(Test, s.turn); !slices.ContainsFunc(parts[matrix], func(other Part) bool {
			return other.Name == s.name()
		}) {
			parts[matrix] = append(parts[matrix], Part{
				Name: s.name(), Title: s.title(), RunsOn: runnerOf(job.Platform, p.Config), Night: night,
				Takes: fmt.Sprintf("{%s,%s+*%s,%s+%s}", buildOf(p, s.lane), Build, SharedMark, Test, s.lane),
			})
			if len(parts[matrix]) > maxMatrix {
				return nil, fmt.Errorf("lanes, platforms and shards give more than GitHub's limit of %d jobs in a matrix: "+
					"use fewer shards, or list lanes in a platform", maxMatrix)
			}
		}
	}
	return parts, errors.Join(errs...)
}

// builtWith names the lanes that one job builds together with that one, so that they compile each object, and an abi3
// wheel, only once. The job is named after the first, which has the oldest Python.
func builtWith(p *plan.Plan, name string) (group []string) {
	lane, _ := p.Lane(name)
	byPython := func(a, b plan.Lane) int { return version.ComparePythons(a.Python, b.Python) }
	for _, other := range slices.SortedStableFunc(slices.Values(p.Lanes), byPython) {
		shares := lane.Wheel && lane.Ccache && lane.BuildsLike(other) && slices.Equal(lane.RunsOn, other.RunsOn)
		if shares || other.Name == name {
			group = append(group, other.Name)
		}
	}
	return group
}

func buildOf(p *plan.Plan, lane string) string { return Build + "+" + builtWith(p, lane)[0] }

// Lanes names those that a build or a test is for.
func (p Part) Lanes(whole *plan.Plan) []string {
	if p.Kind() == Build {
		return builtWith(whole, p.Lane())
	}
	return []string{p.Lane()}
}

// Report gives the last part alone, which is all that a night has if its plan finds a fault.
func Report(p *plan.Plan, night Facts) Parts {
	return Parts{Publish: {{Name: Publish, Title: Publish, RunsOn: p.CommonRunner(), Takes: "*", Night: night}}}
}

func runnerOf(platform config.Platform, cfg *config.Config) []string {
	if len(platform.RunsOn) > 0 {
		return platform.RunsOn
	}
	return cfg.RunsOn
}

// Narrow gives the plan of a build or a test.
func (p Part) Narrow(whole *plan.Plan) (*plan.Plan, error) {
	seats := seat(whole.Jobs)
	own := whole.OfLanes(func(id plan.JobID) bool { return seats[id].name() == p.Name }, p.Lanes(whole)...)
	if len(own.Lanes) == 0 || p.Kind() == Test && len(own.Jobs) == 0 {
		return nil, fmt.Errorf("this call's plan has no part %s: "+
			"give every part the config and the options that the plan had", p.Name)
	}
	return own, nil
}

// place is where a job runs. A platform's suites share a part, and so do the shards of one number.
type place struct {
	lane, platform string
	turn, shard    int
}

func (s place) name() string {
	return words.Join("+", Test, s.lane, s.platform,
		words.When(s.turn > 1, fmt.Sprint("turn", s.turn)), words.When(s.shard > 0, fmt.Sprint("shard", s.shard)))
}

func (s place) title() string {
	return words.Commas("test "+s.lane+" on "+s.platform,
		words.When(s.turn > 1, fmt.Sprint("turn ", s.turn)), words.When(s.shard > 0, fmt.Sprint("shard ", s.shard)))
}

// seat puts each job into the first turn in which all that it needs has ended, or runs in its own part.
func seat(jobs []plan.Job) map[plan.JobID]place {
	seats, needs := map[plan.JobID]place{}, map[plan.JobID][]plan.JobID{}
	for _, job := range jobs {
		needs[job.ID] = job.Needs
	}
	var turnOf func(id plan.JobID) int
	turnOf = func(id plan.JobID) int {
		if s, seated := seats[id]; seated {
			return s.turn
		}
		turn := 1
		for _, needed := range needs[id] {
			if together := needed.Platform == id.Platform && cmp.Or(needed.Shard, id.Shard) == 0; together {
				turn = max(turn, turnOf(needed))
			} else {
				turn = max(turn, turnOf(needed)+1)
			}
		}
		seats[id] = place{id.Lane, id.Platform, turn, id.Shard}
		return turn
	}
	for _, job := range jobs {
		turnOf(job.ID)
	}
	return seats
}
