package plan

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"nightwheel/pipeline/config"
)

// checkTierNames looks for misspelt tiers, whose commands would never run. Any name can start a tier,
// so only a plain slip that takes commands from a full run's required suite is refused.
func (p *planner) checkTierNames() {
	tiers := append([]string{p.Config.Tier}, p.Config.Tiers()...)
	for _, suite := range p.Config.Suites {
		for _, name := range slices.Sorted(maps.Keys(suite.Tiers)) {
			if name == p.Config.Tier {
				continue
			}
			meant := p.lookAlike(name, tiers)
			key := "suites." + suite.Name + ".tiers." + name
			switch {
			case meant == "":
			case meant == p.Config.Tier && suite.Required && isSlip(name, meant):
				p.refuse(key, "%v; if both are meant, add tiers.%s = [] to this suite",
					config.Unknown("tier", name, []string{meant}), meant)
			default:
				p.warn("%s may be a slip: the nearest tier is %q; if both are meant, add tiers.%[2]s = [] to this suite",
					key, meant)
			}
		}
	}
}

var (
	tierSeparators = strings.NewReplacer("-", "", "_", "", ".", "")
	notDigits      = regexp.MustCompile(`\D`)
)

func bare(tier string) string { return tierSeparators.Replace(strings.ToLower(tier)) }

// lookAlike finds the first of the tiers that is spelt almost like name, and that no suite has beside it.
func (p *planner) lookAlike(name string, tiers []string) string {
	for _, other := range tiers {
		a, b := bare(name), bare(other)
		// Numbers tell tiers apart on purpose, as in p0 and p1.
		if other == name || notDigits.ReplaceAllString(a, "") != notDigits.ReplaceAllString(b, "") {
			continue
		}
		near := isSlip(name, other) || levenshtein.Distance(a, b, nil) <= len(b)/4
		if near && !slices.ContainsFunc(p.Config.Suites, func(s config.Suite) bool {
			return s.Tiers[name] != nil && s.Tiers[other] != nil
		}) {
			return other
		}
	}
	return ""
}

// isSlip is whether two names differ only in case and separators, or by one letter that is dropped, added or
// swapped with its neighbour. The first letter does not count, as gpu and mgpu are both meant.
func isSlip(name, meant string) bool {
	short, long := bare(name), bare(meant)
	if len(short) > len(long) {
		short, long = long, short
	}
	for i := 1; i < len(long) && len(long) > 3; i++ {
		dropped := long[:i] + long[i+1:]
		if short == dropped || i > 1 && short == dropped[:i-1]+long[i:i+1]+dropped[i-1:] {
			return true
		}
	}
	return short == long
}
