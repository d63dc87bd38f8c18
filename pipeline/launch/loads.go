package launch

import (
	"maps"
	"os"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/report"
)

// loadVariables tell a suite's import check what to load, and with which packages.
func (j Job) loadVariables() map[string]string {
	var pins []string
	for _, name := range slices.Sorted(maps.Keys(j.UserPackages)) {
		version, _, _ := strings.Cut(j.UserPackages[name], " ") // a URL may follow
		pins = append(pins, name+"=="+version)
	}
	env := map[string]string{"NIGHTWHEEL_USER_PACKAGES": strings.Join(pins, " ")}
	if j.Deferred != nil {
		env["NIGHTWHEEL_DEFERRED"] = strings.Join(j.Deferred, "\n")
	}
	return env
}

// loaded reads what a suite's import check has loaded on any rank. A log that is lost proves nothing.
func (l Launcher) loaded(result report.Job) (names []string) {
	for _, command := range result.Commands {
		if !command.Setup || command.Name != job.ImportCheck || command.Status != report.Passed {
			continue
		}
		for _, exit := range command.Ranks {
			log, _ := os.ReadFile(l.Artifacts.Path(exit.Log))
			for _, line := range images.LoadLine.FindAllSubmatch(log, -1) {
				names = append(names, string(line[1]))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
