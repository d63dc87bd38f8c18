package summary

import (
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestOnlyALargeCompileShowsItsCost(t *testing.T) {
	const hits = "cache hits 75% (3 of 4)"
	slow := []record.SlowFile{{File: "/src/csrc/attention.cu", Seconds: 200}, {File: "a|b.cu", Seconds: 45}}
	for want, c := range map[string]record.Compiles{
		"":                {CPUSeconds: 59, PeakMemory: 1.9e9},
		"; CPU time 1m1s": {CPUSeconds: 61},
		"; CPU time 20s, peak memory 2.5 GB for one file": {CPUSeconds: 20, PeakMemory: 2.5e9},
		"; CPU time 12m3s, peak memory 0.9 GB for one file; slowest: attention.cu 3m20s, `a|b.cu` 45s": {
			CPUSeconds: 723, PeakMemory: 9e8, Slowest: slow,
		},
	} {
		c.CacheHits, c.CacheMisses = 3, 1
		expect.Same(t, cacheNote(record.Build{Compiles: c}), hits+want)
	}
}
