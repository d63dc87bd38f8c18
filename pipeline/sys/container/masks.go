package container

import (
	"regexp"
	"strings"
)

// secretRun matches a Dockerfile's RUN, and its options up to one that mounts a secret.
var secretRun = regexp.MustCompile(`(?im)^([ \t]*RUN)((?:\s|\\\s|--\S+\s)+--mount=["']?(?:\S*,)?type=secret\b)`)

// MountBeside gives a Dockerfile in which each RUN that mounts a secret also mounts these, in dir.
// The engine masks only what is mounted, so they hold the other forms that a secret can be printed in.
func MountBeside(dockerfile, dir string, ids []string) string {
	var options strings.Builder
	for _, id := range ids {
		options.WriteString(" --mount=type=secret,id=" + id + ",target=" + dir + id)
	}
	return secretRun.ReplaceAllString(dockerfile, "${1}"+options.String()+"${2}")
}
