package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"nightwheel/pipeline/sys/words"
)

// Build is the name of a lane's build among its steps. A job goes by PLATFORM/SUITE.
const Build = "build"

// Step is how a lane's build or one of its jobs went, and what could have borne on that.
type Step struct {
	// Broke is set if it was tried and did not pass. A step that was skipped has no entry.
	Broke bool `json:"broke,omitempty"`
	// Flaky is set if it passed only on a later try.
	Flaky bool `json:"flaky,omitempty"`
	// Config and Hosts are digests, as a site's records are public. HostNames is known only for tonight.
	Config    string `json:"config,omitempty"`
	Hosts     string `json:"hosts,omitempty"`
	HostNames string `json:"-"`
	Driver    string `json:"driver,omitempty"`
	// Seconds is how long a job with GPUs ran, for the next night's schedule.
	Seconds float64 `json:"seconds,omitempty"`
	// Times are kept for a shard.
	Times Times `json:"times,omitempty"`
}

// Occasion says which night a lane is of.
type Occasion struct {
	Date     string `json:"date,omitempty"`
	Commit   string `json:"commit,omitempty"`
	Branch   string `json:"branch,omitempty"`
	Tier     string `json:"tier,omitempty"`
	Promoted bool   `json:"promoted,omitempty"`
}

// Merge adds what an engine remembers to what the sites hold. The engine also knows of builds that failed,
// which reach no site, but a promotion that it alone knows of counts only for a lane that no site has.
func (ls Lanes) Merge(remembered Lanes) Lanes {
	onSites := ls.Good()
	all := slices.Clone(ls)
	for _, lane := range remembered {
		if _, known := onSites.Find(lane.Name); !known || !lane.Promoted {
			all = append(all, lane)
		}
	}
	slices.SortStableFunc(all, func(a, b Lane) int { return cmp.Compare(b.Date, a.Date) })
	return all
}

// Before keeps the nights that tonight's can be compared with: the promoted ones, and those of its branch and tier.
func (ls Lanes) Before(tonight Occasion) Lanes {
	return slices.DeleteFunc(slices.Clone(ls), func(l Lane) bool {
		return !l.Promoted && (l.Branch != tonight.Branch || l.Tier != tonight.Tier)
	})
}

// Good has each lane as it was last promoted.
func (ls Lanes) Good() (good Lanes) {
	for _, lane := range ls {
		if _, seen := good.Find(lane.Name); lane.Promoted && !seen {
			good = append(good, lane)
		}
	}
	return good
}

// LastPromoted gives a lane's newest promoted night that is not after tonight: on tonight's branch, or else on any.
func (ls Lanes) LastPromoted(lane string, tonight Occasion) (last Lane, known bool) {
	for _, night := range ls {
		if night.Name != lane || !night.Promoted || night.Date > tonight.Date {
			continue
		}
		own, lastOwn := night.Branch == tonight.Branch, last.Branch == tonight.Branch
		if !known || own && !lastOwn || own == lastOwn && night.Date > last.Date {
			last, known = night, true
		}
	}
	return last, known
}

// Course gives the last night on which a step passed, and the first of those since then, on all of which it broke.
// Either has no date if there is none.
func (ls Lanes) Course(lane, name string) (passed, broke Lane) {
	for _, night := range ls {
		if step, ran := night.Steps[name]; night.Name == lane && ran && !step.Broke {
			return night, broke
		} else if night.Name == lane && ran {
			broke = night
		}
	}
	return passed, broke
}

// ChangedSince gives a line for each step whose config, hosts or driver differ from an earlier night's.
func (ls Lanes) ChangedSince(earlier Lanes) (lines []string) {
	lanes := map[string][]string{}
	for _, lane := range ls {
		before, _ := earlier.Find(lane.Name)
		for name, now := range lane.Steps {
			then, known := before.Steps[name]
			note := func(differs bool, format string, args ...any) {
				if text := fmt.Sprintf(format, args...); known && differs {
					lanes[text] = append(lanes[text], lane.Name)
				}
			}
			note(then.Config != now.Config, "the config of %s", cmp.Or(words.When(name == Build, "the build"), name))
			note(then.Hosts != now.Hosts && now.Hosts != "", "the hosts of %s, or their kernels: now %s", name, now.HostNames)
			note(then.Driver != now.Driver && now.Hosts != "",
				"the driver of %s: %s → %s", name, cmp.Or(then.Driver, "none"), cmp.Or(now.Driver, "none"))
		}
	}
	for _, text := range slices.Sorted(maps.Keys(lanes)) {
		lines = append(lines, fmt.Sprintf("%s (%s)", text, words.Few(4, lanes[text])))
	}
	return lines
}
