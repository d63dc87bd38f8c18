//go:build full

package e2e

import (
	"os"
	"regexp"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestTheTutorialsCommands(t *testing.T) {
	shareLab(t)
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readFile(t, module+"/docs/tutorial.md"), -1) {
		script += block[1]
	}
	cmd := command("bash", "-ec", regexp.MustCompile(`(?m)^(.*)  # this fails$`).ReplaceAllString(script, "if $1; then exit 1; fi"))
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "DAGGER_MODULE="+module, "NO_COLOR=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
	r := finish(t, cmd)
	expect.Equal(t, "exit code: "+r.String(), r.code, 0)
	expect.Contains(t, r.stdout, "passed, promoted", "is the first bad commit", "Subject: Save a division")
	expect.Contains(t, r.stderr, "test_the_last_rank_sends_to_the_first", "What changed since the last good night", "To repeat it")
	expect.Contains(t, readFile(t, cmd.Dir+"/wheels/nightly/index.html"), "pip install", "health/ring/")
}
