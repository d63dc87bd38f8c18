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

func TestTheNoteSaysWhereFilesWereCompiled(t *testing.T) {
	c := record.Compiles{CacheMisses: 5, OnCluster: 4, Workers: map[string]int{"10.0.0.6:10501": 2, "10.0.0.5:10501": 3}}
	expect.Same(t, cacheNote(record.Build{Compiles: c}),
		"cache hits 0% (0 of 5); compiled 1 here and 4 on the cluster (3 on 10.0.0.5:10501, 2 on 10.0.0.6:10501)")
}
