package scaffold

import (
	"os"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestTheFilesNameWhereTheModuleCameFrom(t *testing.T) {
	caller, err := os.ReadFile("templates/caller.yml.tmpl")
	expect.NoError(t, err)
	files := map[string]string{workflowFile: workflow, configFile: configText, "caller": string(caller)}
	commit := strings.Repeat("1a2b", 10)

	named := WithOrigin(files, "https://github.com/gpu-team/night.wheel/tree/"+commit+"/main.go#L20")
	for _, text := range named {
		expect.Lacks(t, text, "OWNER")
	}
	expect.Contains(t, named[workflowFile], "uses: gpu-team/night.wheel@"+commit+"\n")
	expect.Contains(t, named["caller"], "uses: gpu-team/night.wheel/.github/workflows/spread.yml@"+commit+"\n")
	expect.Contains(t, named[configFile], "/gpu-team/night.wheel/"+commit+"/nightwheel.schema.json")

	elsewhere := WithOrigin(files, "https://git.example.com/ci/nightwheel.git/src/"+commit+"/main.go")
	expect.Contains(t, elsewhere[workflowFile], "uses: ci/nightwheel@"+commit+"\n", "It came from git.example.com")
	expect.Equal(t, "the config's links to GitHub", elsewhere[configFile], configText)

	for _, link := range []string{"", "https://github.com/gpu-team/all/tree/" + commit + "/tools/nightwheel/main.go"} {
		expect.Same(t, WithOrigin(files, link), files)
	}
}
