package summary

import (
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
)

func TestTheTableOfWheelsTellsTestedOnFromBuiltFor(t *testing.T) {
	a := record.Audit{File: "ring.whl", LastSize: 2_000_000, Compiled: 8_300_000, Debug: 8_240_000, Audit: inventory.Audit{
		Size: 2_200_000,
		GPU: []gpucode.Library{
			{Path: "ring/c.so", Code: gpucode.Set{"sm_80", "sm_90", "compute_90"}, Driver: 525, PTXDriver: 570},
		},
		Torch: inventory.Torch{Interface: inventory.UnstableTorch, Version: "2.9.1", Narrowed: []string{"torch==2.9.*"}},
	}}
	var p page
	tabulateAudits([]auditedWheel{{a, gpucode.Set{"sm_90"}}, {Audit: a}}, &p)
	text := strings.Join(strings.Fields(p.String()), " ")
	expect.Contains(t, text, "| ring.whl | 2.2MB | +10.0% | sm_80 sm_90 compute_90 | sm_90 | 99% of", "| as above | no known GPU |",
		"now requires `torch==2.9.*`", "| ring/c.so | sm_80 sm_90 | compute_90 | 525, 570 for PTX |")
	expect.Same(t, strings.Count(text, "ring/c.so"), 1)

	var plain page
	tabulateAudits([]auditedWheel{{Audit: record.Audit{File: "pure.whl", LastSize: 900, Audit: inventory.Audit{Size: 900}}}}, &plain)
	expect.Contains(t, plain.String(), "900B", "none")
	expect.Lacks(t, plain.String(), "built for", "tested on", "notes", "library")
}
