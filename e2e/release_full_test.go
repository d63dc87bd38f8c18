//go:build full

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func (r *run) compiled() bool {
	return slices.ContainsFunc(r.Stages, func(s record.Stage) bool { return s.Name == "build" })
}

func TestWhatIsNotTheTagsOwnIsNotReleased(t *testing.T) {
	shareLab(t)
	p := newProject(t, "[version]\nrestamp = true\n"+py311, "kern.py", "",
		"setup.py", "from setuptools import setup\nsetup(name='kern', version='1.2.0rc1', py_modules=['kern'])\n")
	r := p.run(record.Error, "release")
	expect.Contains(t, r.read("summary.md"), "the tag is v1.1.1, but kern calls itself 1.2.0rc1")
	expect.Equal(t, "compiled", r.compiled(), false)

	p.git("tag", "v1.2.0-rc1")
	first := p.run(record.Passed, "release")
	expect.Same(t, []any{first.Version, first.Promoted}, []any{"1.2.0rc1", true})
	expect.Contains(t, p.succeeds("--env-file="+tempFile(t, "ci.env", "GITHUB_REF=refs/tags/v1.1.1"), "--release", "plan").stdout, "of the tag v1.1.1")

	p.write("kern.py", "edited = True")
	expect.Contains(t, p.fails("release", "status"), "uncommitted changes")
	p.commit()
	p.git("tag", "--force", "v1.2.0-rc1")
	expect.Contains(t, p.fails("--ref="+first.Commit, "rerun", "--from", first.dir, "status"), "the tag v1.2.0-rc1 has moved since")
	moved := p.run(record.Error, "release", "--site", first.dir+"/site")
	expect.Contains(t, moved.read("summary.md"), "a release is never replaced")
	expect.Equal(t, "compiled", moved.compiled(), false)
}

func TestAnSdistThatLacksSomethingIsNotPromoted(t *testing.T) {
	shareLab(t)
	p := sample(t, "[build]\nsdist = true\n"+py311, "native.h", "", "MANIFEST.in", "exclude native.h\n")
	p.commit("src/sample_ext/native.c", "#include \"../../native.h\"\n"+readFile(t, p.dir+"/src/sample_ext/native.c"))
	expect.Contains(t, p.run(record.Failed, "run").read("summary.md"), "no wheel can be built from sample_ext-", "native.h: No such file", "from-sdist.log")

	expect.NoError(t, os.Remove(p.dir+"/MANIFEST.in"))
	p.commit()
	r := p.run(record.Passed, "run")
	expect.Contains(t, r.read("site/nightly/latest/index.html"), p.version()+".tar.gz")

	p.configure("[build]\nsdist = true\nbefore = ['echo made = 1 > src/sample_ext/made.py']\n" + py311)
	p.commit("setup.py", strings.Replace(readFile(t, p.dir+"/setup.py"), "setup(", "import os\nos.system('echo exclude src/sample_ext/made.py > MANIFEST.in')\nsetup(", 1))
	expect.Contains(t, p.run(record.Failed, "run").read("summary.md"), "alone lacks sample_ext/made.py")
}

func TestAnAarch64LaneByEmulation(t *testing.T) {
	needLab(t)
	addPart(t, "aarch64")
	const arm = "[lanes.arm]\nimage = 'debian:12-arm64'\npython = '3.11'\narch = 'aarch64'\nmanylinux = 'manylinux_2_28'\n"
	p := onNodes(t, py311+arm+suite+"[suites.machine]\nrun = ['uname -m']\n")
	r := p.run(record.Passed, "run")
	expect.Contains(t, r.read("site/nightly/latest/index.html"), "manylinux_2_28_aarch64.whl", "linux_x86_64.whl")
	expect.Contains(t, r.log(r.job("arm/local/machine", record.Passed), 0), "aarch64")
	expect.Contains(t, r.read("summary.md"), "the engine emulates aarch64 for lane arm")

	for config, want := range map[string]string{
		arm + "[platforms.box]\n" + onPodman + firstNode: "it is an x86_64 machine, and lane arm is for aarch64",
		arm + "[platforms.box]\ngpu = 'nvidia'\n":        "which so gets no GPU",
	} {
		p.configure(config)
		refused := p.run(record.Error, "run")
		expect.Contains(t, refused.read("summary.md"), want)
		expect.Equal(t, "compiled", refused.compiled(), false)
	}
	p.configure(strings.Replace(arm, "12-arm64", "12", 1))
	expect.Contains(t, p.fails("nightly"), "but its image is for x86_64")
}
