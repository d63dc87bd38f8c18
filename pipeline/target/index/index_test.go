package index_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"gopkg.in/macaroon.v2"

	"nightwheel/images"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/source/project"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site/sitetest"
)

// agreeable is an image in which every script passes and finds nothing, as PyPI's check of the credentials does.
type agreeable struct{ container.Container }

func (a agreeable) With(container.Change) container.Container  { return a }
func (a agreeable) Run(container.Command) container.Container  { return a }
func (agreeable) Read(context.Context, string) (string, error) { return "{}", nil }

// open gives the index of a call, with a token that has the caveat, and the lane's build.
func open(t *testing.T, call plantest.Call, caveat string) (target.Target, build.Result) {
	token, err := macaroon.New([]byte("key"), []byte("id"), "index.test", macaroon.V2)
	expect.NoError(t, err)
	expect.NoError(t, token.AddFirstPartyCaveat([]byte(caveat)))
	raw, err := token.MarshalBinary()
	expect.NoError(t, err)

	p := call.Plan(t)
	lane := build.Lane{Request: build.Request{Lane: p.Lanes[0]}, Runtime: images.Image{Container: agreeable{}}}
	x, err := target.Means{
		Plan: p, Scratch: t.TempDir(), Secrets: config.Secrets{"PYPI_TOKEN": "pypi-" + base64.RawURLEncoding.EncodeToString(raw) + "\n"},
		Project: project.Project{Built: &project.Tree{Snapshot: func() (string, error) { return t.TempDir(), nil }}},
	}.Open(p.Targets[0], []build.Lane{lane})
	expect.NoError(t, err)
	return x, build.Result{Lane: lane, Wheels: []*wheel.Wheel{sitetest.Wheel(t, "kern", plantest.Version, "")}}
}

const nightly = `
build = { image = "debian:12", python = "3.12" %s }
test.run = ["true"]
publish.index = { type = "pypi", name = "{name}_nightly" }`

func TestATokenForAnotherProjectIsRefusedAsSoonAsTheNameIsKnown(t *testing.T) {
	const forReleases, refusal = `[1, ["kern"]]`, "is for kern, not for kern-nightly"
	call := plantest.Nightly(fmt.Sprintf(nightly, ""))
	x, _ := open(t, call, forReleases)
	_, err := x.Check(t.Context())
	expect.Error(t, err, refusal)

	x, _ = open(t, call, `[1, ["kern-nightly"]]`)
	notes, err := x.Check(t.Context())
	expect.NoError(t, err)
	expect.List(t, notes)

	feature := call
	feature.Facts.Branch = "feature"
	x, _ = open(t, feature, forReleases)
	_, err = x.Check(t.Context())
	expect.Equal(t, "a run that uploads nothing", err, nil)

	unnamed := call
	unnamed.Facts.Project.Name = ""
	for note, call := range map[string]plantest.Call{"": unnamed, refusal: plantest.Nightly(fmt.Sprintf(nightly, `, command = "make"`))} {
		x, built := open(t, call, forReleases)
		notes, err := x.Check(t.Context())
		expect.NoError(t, err)
		expect.Contains(t, strings.Join(notes, "\n"), note)
		_, err = x.Stage(t.Context(), built)
		expect.Error(t, err, refusal)
	}
}

func TestATokenThatExpiredDuringTheTestsUploadsNothing(t *testing.T) {
	x, built := open(t, plantest.Nightly(fmt.Sprintf(nightly, "")), fmt.Sprintf("[0, %d, 0]", time.Now().Unix()))
	var verdict gate.Verdict
	verdict.Promote = true
	done, err := x.Conclude(t.Context(), []target.Staged{{Result: built, Receipt: wheel.Dists(built.Wheels)}}, verdict)
	expect.Error(t, err, "PYPI_TOKEN expired at", "publish --runs")
	expect.Same(t, done, target.Concluded{})
}
