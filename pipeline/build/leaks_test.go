package build

import (
	"context"
	"os/exec"
	"testing"

	"nightwheel/images"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/source"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

const leaked = "x7Kp2mQ9vL4n"

// leakyImage has the secret in one of its three layers, or in a variable.
type leakyImage struct {
	container.Container
	dir, layer, variable string
}

func (i leakyImage) Environ(context.Context) ([]string, error) { return []string{i.variable}, nil }

func (i leakyImage) Save(ctx context.Context, local string) error {
	const script = `cd "$1"; mkdir -p base built "first$(dirname "$4")"; touch "first$4" base/sh; echo "$3" >"$2/info.py"
for layer in base first built; do tar -C $layer -czf $layer.tgz .; done
echo {} >config; echo '[{"Config": "config", "Layers": ["base.tgz", "first.tgz", "built.tgz"]}]' >manifest.json
tar -cf "$5" *.tgz config manifest.json`
	return exec.CommandContext(ctx, "sh", "-ec", script, "-", i.dir, i.layer, leaked, firstFile, local).Run()
}

func TestAnImageIsSearchedWhereASecretCanHaveReachedIt(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Lane)
		image  leakyImage
		want   string
	}{
		"no wheel":       {func(l *Lane) { l.Wheel = false }, leakyImage{layer: "built"}, "info.py, inside layer 3"},
		"a lane's own":   {func(l *Lane) { l.Secrets = []config.Secret{{Name: "KEY"}} }, leakyImage{layer: "built"}, "layer 3"},
		"a named base":   {func(l *Lane) { l.Wheel = false }, leakyImage{layer: "base"}, ""},
		"a Dockerfile":   {func(l *Lane) { l.Dockerfile = "Dockerfile" }, leakyImage{layer: "base"}, "layer 1"},
		"a variable":     {func(*Lane) {}, leakyImage{variable: "A=" + leaked}, "the image's variable A"},
		"a requirement":  {func(l *Lane) { l.Pip = []string{"a @ https://example.com/" + leaked} }, leakyImage{}, "requirements"},
		"nothing to see": {func(*Lane) {}, leakyImage{variable: "A=1"}, ""},
	} {
		lane := laneWithASecret(t)
		c.image.dir = t.TempDir()
		c.change(&lane)
		if err := (Result{Lane: lane}).CheckImage(t.Context(), images.Image{Container: c.image}); c.want == "" {
			expect.Equal(t, name, err, nil)
		} else {
			expect.Error(t, err, "the secret KEY is in", c.want)
		}
	}
}

func laneWithASecret(t *testing.T) Lane {
	tree := &project.Tree{Checkout: &source.Checkout{Dir: t.TempDir()}}
	lane := Lane{by: Builder{
		Scratch: t.TempDir(), Project: project.Project{Config: tree, Built: tree},
		Artifacts: artifacts.Folder{Scanner: secret.NewScanner(map[string]string{"KEY": leaked}, "")},
	}}
	lane.Wheel = true
	return lane
}

func TestATestImageIsSearchedForWhatItsSuiteAdds(t *testing.T) {
	for want, suite := range map[string]config.Suite{
		"layer 3":      {Secrets: []config.Secret{{Name: "PIP_INDEX_URL"}}},
		"requirements": {Requires: []string{"a @ https://example.com/" + leaked}},
	} {
		image := images.Image{Container: leakyImage{dir: t.TempDir(), layer: "built"}}
		expect.Error(t, laneWithASecret(t).CheckTestImage(t.Context(), suite, image), "the secret KEY is in", want)
	}
}
