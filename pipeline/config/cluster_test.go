package config

import (
	"fmt"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestAClusterIsReadFromSccachesOwnFile(t *testing.T) {
	const named, dist = "cache.sccache-config = 'ci/sccache'", "[dist]\nscheduler_url = 'https://ci.example.com'\n"
	const whole = dist + "toolchains = []\n[dist.auth]\ntype = 'token'\ntoken = 'open'\n[cache.disk]\ndir = '/x'"
	cfg, err := Load(checkout(configFile, named, "ci/sccache", whole), nil, Options{})
	expect.NoError(t, err)
	expect.Same(t, cfg.Cache.Cluster, Cluster{"https://ci.example.com", "open"})

	for text, why := range map[string]string{
		"[cache.disk]":                          "names no cluster",
		"dist.scheduler_url = 'ci:10600'":       "want a URL",
		dist + "auth.type = 'oauth2_implicit'":  ClusterSecret,
		dist + "auth = { token = sesame-1234 }": "line 3 of ci/sccache",
	} {
		_, err := Load(checkout(configFile, named, "ci/sccache", text), nil, Options{})
		mentions(t, err, "cache.sccache-config", why)
		expect.Lacks(t, fmt.Sprint(err), "sesame")
	}
	_, err = Load(checkout(configFile, named), nil, Options{})
	mentions(t, err, "is not in the repository")
}
