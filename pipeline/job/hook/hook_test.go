package hook

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/expect"
)

func TestAHookGetsWhatTheJobsOfItsEventHaveKept(t *testing.T) {
	var c Caller
	c.Launcher.Artifacts.Dir = t.TempDir()
	const unit, ring, other = "py/box/unit/rank0/a", "py/box/ring/rank1/b", "py2/box/unit/rank0/c"
	for _, name := range []string{unit, ring, other} {
		path := c.Launcher.Artifacts.Path("kept/" + name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(t, os.WriteFile(path, nil, 0o644))
	}
	for _, e := range []struct {
		Event
		after string
		want  []string
	}{
		{Event{Kind: "job", Subject: "py/box/unit"}, "py/box/unit", []string{unit}},
		{Event{Kind: "job", Subject: "py/box/none"}, "py/box/none", nil},
		{Event{Kind: "build", Subject: "py"}, "py", []string{ring, unit}},
		{Event{Kind: "run"}, "run", []string{ring, unit, other}},
	} {
		files, err := c.files(config.Hook{}, e.Event)
		expect.NoError(t, err)
		for i, name := range e.want {
			e.want[i] = keptDir + "/" + name
		}
		expect.List(t, slices.Sorted(maps.Keys(files)), e.want...)
		expect.Same(t, e.After(), e.after)
	}
}
