//go:build full

package e2e

import (
	"os/exec"
	"strconv"
	"sync"
	"testing"

	"nightwheel/pipeline/record"
)

// An engine whose cache is full collects its garbage once a minute. Here it never rests.
func TestNightsPassWhileTheEngineCollectsGarbage(t *testing.T) {
	needLab(t)
	p := sample(t, py311+suite)
	p.run(record.Passed, "run")

	var collector sync.WaitGroup
	t.Cleanup(collector.Wait)
	collector.Go(func() {
		for t.Context().Err() == nil {
			if err := evictOldest(); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for range 10 {
		p.run(record.Passed, "run")
	}
}

// evictOldest makes the engine drop a little of its cache, after which it collects all that nothing holds.
func evictOldest() error {
	cache := func(args ...string) *exec.Cmd {
		return exec.Command("dagger", append([]string{"--silent", "core", "engine", "local-cache"}, args...)...)
	}
	said, err := cache("entry-set", "disk-space-bytes").Output()
	if err != nil {
		return err
	}
	used, err := strconv.ParseFloat(string(said), 64)
	if err != nil {
		return err
	}
	return cache("prune", "--max-used-space", strconv.Itoa(int(used)-20<<20)).Run()
}
