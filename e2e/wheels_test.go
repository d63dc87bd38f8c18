package e2e

import (
	"archive/zip"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// pure is the pyproject.toml of a pure project named flat. Its license needs a current setuptools, and it does not say so.
const pure = `
[build-system]
requires = ["setuptools", "setuptools-scm>=8"]
build-backend = "setuptools.build_meta"
[project]
name = "flat"
license = "MIT"
dynamic = ["version"]
[tool.setuptools_scm]
[tool.setuptools]
packages = ["flat"]
`

// entries lists the files in a lane's first wheel.
func (r *run) entries(lane int) (names string) {
	archive, err := zip.OpenReader(r.dir + "/dist/" + r.Builds[lane].Wheels[0].File)
	expect.NoError(r.t, err)
	defer archive.Close()
	for _, file := range archive.File {
		names += file.Name + "\n"
	}
	return names
}

func TestWhatIsBuiltIsWhatGitTracks(t *testing.T) {
	shareLab(t)
	library := newProject(t, "", "library.h", "#define ANSWER 42\n")
	p := newProject(t, py311+`
[source]
dir = "py thön"

[build]
before = ['git describe --tags >flat/described.txt', 'cp ../vendor/library.h flat/', 'echo "$SOURCE_DATE_EPOCH $GREETING" >flat/env.txt']
env = { GREETING = "lane $NIGHTWHEEL_LANE costs $5" }

[suites.unit]
sources = ["py thön"]
run = ['cd "$(python -c "import flat; print(flat.__path__[0])")"; cat described.txt library.h env.txt ignored.dat']
`,
		".gitignore", "*.dat\nbuild/\nlogs/\n*.pack\n",
		"py thön/pyproject.toml", pure+"[tool.setuptools.package-data]\nflat = [\"*\"]\n",
		"py thön/flat/__init__.py", "",
		"py thön/flat/ignored.dat", "tracked all the same\n")
	p.git("add", "--force", "py thön/flat/ignored.dat")
	p.git("submodule", "--quiet", "add", library.dir, "vendor")
	p.commit()
	p.git("gc", "--quiet")
	p.write("py thön/build/lib/flat/stale.py", "", "py thön/dist/flat-0.1-py3-none-any.whl", "old", "py thön/flat/untracked.py", "")

	r := p.run(record.Passed, "run")
	expect.Equal(t, "version", r.Version, p.version())
	expect.Contains(t, r.log(r.Jobs[0], 0), "v1.1.1-1-g", "ANSWER 42", "1796126400 lane py311 costs $5", "tracked all the same")
	expect.Lacks(t, r.entries(0), "stale", "untracked")
	expect.Equal(t, "the old wheel", r.has("dist/flat-0.1*"), false)
	expect.Contains(t, strings.Join(r.Warnings, "\n"), "untracked.py")

	p.write("py thön/flat/__init__.py", "# edited\n")
	dirty := p.run(record.Passed, "run", "--site", r.dir+"/site")
	expect.Equal(t, "version", dirty.Version, p.version()+".dirty")
	expect.Equal(t, "promoted", dirty.Promoted, false)
	expect.Equal(t, "the dirty wheel on the site", dirty.has("site/nightly/files/*/*dirty*"), false)
	expect.Contains(t, dirty.read("site/nightly/latest/index.html"), p.version())
}

func TestLanesShareAPureWheelAndTestTheInstalledPackage(t *testing.T) {
	shareLab(t)
	p := newProject(t, py311+py313+`
[suites.whole]
sources = ["."]
run = ["test -e pyproject.toml; python -c 'import flat; print(flat.__file__)'"]

[suites.shadowed]
sources = ["flat"]
required = false
`, "pyproject.toml", pure, "flat/__init__.py", "")
	r := p.run(record.Passed, "run")
	expect.Equal(t, "the lanes' wheels", r.Builds[1].Wheels, r.Builds[0].Wheels)
	for _, lane := range []string{"py311", "py313"} {
		whole := r.job(lane+"/local/whole", record.Passed)
		expect.Equal(t, "tested", whole.Tested, []string{r.Builds[0].Wheels[0].SHA256})
		expect.Contains(t, r.log(whole, 0), "site-packages/flat/__init__.py")
		r.job(lane+"/local/shadowed", record.Failed, "imports")
	}
	expect.Contains(t, r.read("summary.md"), "comes from the checkout")
}

func TestProjectThatIgnoresThePretendVersion(t *testing.T) {
	shareLab(t)
	static := strings.NewReplacer(`dynamic = ["version"]`, `version = "0.5"`, "[tool.setuptools_scm]", "").Replace(pure)
	p := newProject(t, py311, "pyproject.toml", static, "flat/__init__.py", "__version__ = '0.5'")
	expect.Contains(t, p.fails("wheels"), "0.5", p.version(), "version.restamp = true")

	p.configure(py311 + "[version]\nrestamp = true\n[suites.unit]\nrun = [\"pip show flat\"]\n")
	r := p.run(record.Passed, "run")
	expect.Contains(t, r.log(r.Jobs[0], 0), "Version: "+p.version())
	expect.Contains(t, r.read("summary.md"), "flat.__version__ is 0.5", "importlib.metadata")

	p.commit("pyproject.toml", strings.Replace(static, "0.5", "1.2.0.dev0", 1), "version.txt", "2.0\n")
	expect.Contains(t, p.succeeds("version").stdout, "1.2.0.dev20261225")
	p.configure(`[version]
file = "version.txt"
restamp = true
[matrix]
torch = ["2.9"]
python = ["3.11"]
[build]
image = "debian:12"
before = ['echo "__version__ = \"$NIGHTWHEEL_VERSION\"; torch = $NIGHTWHEEL_MATRIX_TORCH" >flat/__init__.py']
[suites.unit]
run = ['python -c "import flat; assert flat.torch == $NIGHTWHEEL_MATRIX_TORCH == 2.9"']
`)
	r = p.run(record.Passed, "run")
	expect.Equal(t, "the wheel has the file's version and the axis", r.has("dist/flat-2.0.dev20261225+torch2.9.g*.whl"), true)
	expect.Lacks(t, r.read("summary.md"), "__version__ is")
}

func TestDependencyBuiltFromSourceKeepsItsVersion(t *testing.T) {
	shareLab(t)
	p := sample(t, py311+`
pip = ["setuptools>=77", "setuptools-scm>=8"]
isolation = false
config-settings = { "--build-option" = "--build-number=7" }
before = ["pip install --no-build-isolation ./dependency", "pip show flat"]
`, "dependency/pyproject.toml", strings.Replace(pure, "[tool.setuptools_scm]", "[tool.setuptools_scm]\nfallback_version = \"9.9\"", 1),
		"dependency/flat/__init__.py", "")
	r := p.run(record.Passed, "run")
	expect.Contains(t, r.read(r.Builds[0].Log), "Version: 9.9\n")
	expect.Contains(t, r.Builds[0].Wheels[0].File, p.version()+"-7-")
}
