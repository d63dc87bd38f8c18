package version

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"testing"

	"pgregory.net/rapid"
)

func TestNightlySortsBetweenReleasesForPython(t *testing.T) {
	// Few numbers, so that tags often differ in their suffixes alone.
	tag := rapid.StringMatching(`v(1!)?[01](\.(0|1|9|10)){0,3}([-.]?(a|b|rc|RC|alpha|pre)\.?[019]?)?(\.post[01]|-1)?(\.dev[01]?)?(\+cu_?0?1)?`)
	type example struct {
		Tags    []string
		Nightly string
	}
	generator := rapid.Custom(func(t *rapid.T) example {
		in := Inputs{
			Tags:   rapid.SliceOfN(tag, 1, 5).Draw(t, "tags"),
			Date:   christmas.AddDate(0, 0, rapid.IntRange(0, 5000).Draw(t, "days")),
			Commit: rapid.StringMatching(`[0-9a-f]{40}`).Draw(t, "commit"),
			Dirty:  rapid.Bool().Draw(t, "dirty"),
		}
		nightly, err := Nightly(in)
		if err != nil {
			nightly = err.Error()
		}
		return example{in.Tags, nightly}
	})
	examples := make([]example, 3000)
	for seed := range examples {
		examples[seed] = generator.Example(seed)
	}
	batch, err := json.Marshal(examples)
	if err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), "python3", "testdata/order.py")
	python.Stdin = bytes.NewReader(batch)
	if complaints, err := python.CombinedOutput(); err != nil || len(complaints) > 0 {
		t.Errorf("%v\n%s", err, complaints)
	}
}
