package plan

import (
	"cmp"
	"maps"
	"regexp"
	"strings"
)

// Env gives the run's facts as variables. Those that are not known are empty.
func (p *Plan) Env(lane Lane) map[string]string {
	env := map[string]string{
		"NIGHTWHEEL_PROJECT":         p.Facts.Project.Name,
		"NIGHTWHEEL_VERSION":         cmp.Or(lane.Version, p.Facts.Version),
		"NIGHTWHEEL_TAG":             p.Facts.Tag,
		"NIGHTWHEEL_DATE":            p.Facts.Date,
		"NIGHTWHEEL_COMMIT":          p.Facts.Commit,
		"NIGHTWHEEL_PREVIOUS_COMMIT": p.Facts.Previous,
		"NIGHTWHEEL_BRANCH":          p.Facts.Branch,
		"NIGHTWHEEL_LANE":            lane.Name,
		"NIGHTWHEEL_PYTHON":          lane.Python,
		"NIGHTWHEEL_VARIANT":         lane.Variant,
		"NIGHTWHEEL_TIER":            p.Tier,
		"NIGHTWHEEL_RUN_ID":          p.Options.CI.RunID,
	}
	maps.Copy(env, lane.AxisVariables())
	return env
}

// AxisVariables give the lane's values of the project's own axes.
func (lane Lane) AxisVariables() map[string]string {
	env := map[string]string{}
	for axis, value := range lane.Axes {
		env["NIGHTWHEEL_MATRIX_"+strings.ToUpper(axis)] = value
	}
	return env
}

var reference = regexp.MustCompile(`\$(\w+|\{\w+\})`)

// Expand gives env with $NAME and ${NAME} replaced, once, where NAME is one of
// the facts or the variable itself, whose earlier value inherited gives (as in
// PATH = "/opt/bin:$PATH"). All other text stays as it is.
func Expand(env, facts map[string]string, inherited func(name string) string) map[string]string {
	expanded := make(map[string]string, len(env))
	for own, value := range env {
		expanded[own] = reference.ReplaceAllStringFunc(value, func(text string) string {
			name := strings.Trim(text, "${}")
			if fact, known := facts[name]; known {
				return fact
			}
			if name == own {
				return inherited(name)
			}
			return text
		})
	}
	return expanded
}
