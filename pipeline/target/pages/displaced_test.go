package pages_test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

// overtakenPip lets another run stage just before it first reads the page. It takes a wheel's address on trust.
type overtakenPip struct {
	pip
	overtake     func()
	requirements *string
}

func (p overtakenPip) With(change container.Change) container.Container {
	for _, text := range change.Texts {
		*p.requirements = text
	}
	return p
}

func (p overtakenPip) Run(c container.Command) container.Container {
	p.pip = p.pip.Run(c).(pip)
	return p
}

func (p overtakenPip) Sync(ctx context.Context) error {
	if strings.Contains(*p.requirements, " @ ") {
		return nil
	}
	if p.hosting.tries == 0 {
		p.overtake()
	}
	return p.pip.Sync(ctx)
}

func TestARunThatLosesItsNameOnThePageInstallsItsOwnBytesByAddress(t *testing.T) {
	h := newHosting(t)
	h.switchOn()
	slow, built := h.open("25")
	own, requirements := built.Wheels[0], ""
	built.Runtime = images.Image{Container: overtakenPip{pip{hosting: h, hash: own.SHA256}, func() {
		quick, other := h.open("25")
		w := sitetest.Wheel(t, "kern", own.Version, rand.Text())
		other.Wheels, other.Runtime = []*wheel.Wheel{w}, images.Image{Container: pip{hosting: h, hash: w.SHA256}}
		_, err := quick.Stage(t.Context(), other)
		expect.NoError(t, err)
	}, &requirements}}
	_, err := slow.Stage(t.Context(), built)
	expect.NoError(t, err)
	expect.Contains(t, requirements, "kern @ "+h.url+"/nightly/files/"+own.SHA256+"/", "--hash=sha256:"+own.SHA256)
}

func TestABranchsConfigThatBuildsMainLeavesMainsRef(t *testing.T) {
	h := newHosting(t)
	_, err := h.night("24")
	expect.NoError(t, err)
	h.configBranch = "try"
	guest, built := h.open("25")
	staged, err := guest.Stage(t.Context(), built)
	expect.NoError(t, err)
	_, err = guest.Conclude(t.Context(), []target.Staged{staged}, gate.Verdict{Verdict: site.Verdict{Passed: true}})
	expect.NoError(t, err)
	expect.Contains(t, h.git("show", "gh-pages:nightly/ref/main/index.html"), "dev20261224")
}
