package e2e

import (
	"fmt"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/github/githubtest"
)

// gitHub is a repository on a stand-in for GitHub.
type gitHub struct {
	*githubtest.Server
	url string
}

func newGitHub(t *testing.T) gitHub {
	server := githubtest.New(t, password)
	return gitHub{server, serve(t, server.ServeHTTP)}
}

func (g gitHub) repo() string  { return g.url + githubtest.Path + ".git" }
func (g gitHub) pages() string { return g.url + githubtest.Pages }

// renamed gives the sample a name that the lab's index does not have yet.
func (p *project) renamed() (name string) {
	name = unique()
	p.commit("pyproject.toml", strings.Replace(readFile(p.T, p.dir+"/pyproject.toml"), "sample-ext", name, 1))
	return name
}

func TestABackportIsReleasedWithItsSdist(t *testing.T) {
	shareLab(t)
	g := newGitHub(t)
	const both = `takes = ["nightlies", "releases"]` + "\n"
	p := sample(t, py311+suite+indexTarget("{name}_nightly")+both+
		fmt.Sprintf("[publish.hub]\ntype = 'github'\nrepo = %q\nurl = %q\ntoken = 'PASSWORD'\n", g.repo(), g.pages())+both).logIn(password)
	name := p.renamed()
	expect.Contains(t, p.fails("release", "status"), "a release needs a version tag")
	p.git("tag", "--annotate", "--message=The release", "v1.1.2")
	p.commit()
	p.git("tag", "v2.0.0")
	p.git("push", "--quiet", "--tags", g.Git.Dir)
	p.git("checkout", "--quiet", "v1.1.2")

	p.run(record.Passed, "--build-only", "run") // a night leaves the same object in the cache
	r := p.run(record.Passed, "release", "--publish")
	expect.Equal(t, "the release's compiles", hitsAndMisses(r.Builds[0]), record.Compiles{CacheMisses: 1})
	expect.Same(t, []any{r.Version, r.Tag, r.Promoted, r.has("dist/" + name + "-1.1.2.tar.gz"), r.has("site/release/latest")}, []any{"1.1.2", "v1.1.2", true, true, true})
	expect.List(t, g.Shown(), "v1.1.2 2")
	expect.Contains(t, get(t, g.pages()+"/release/simple/"+name+"/"), g.url+githubtest.Path+"/releases/download/v1.1.2/"+name+"-1.1.2.tar.gz#sha256=")
	r.keepsSecret(password)

	for option, got := range map[string]string{"--only-binary": "manylinux_2_28_x86_64.whl", "--no-binary": "-1.1.2.tar.gz"} {
		install := "pip install --index-url " + index + "/simple --trusted-host " + hub + " --no-build-isolation " + option + " " + name + " " + name + "==1.1.2"
		said := p.succeeds("image", "--lane=py311", "without-workdir", "with-exec", "--args", "bash,-ec,pip install -q setuptools-scm -U setuptools; env -u SETUPTOOLS_SCM_PRETEND_VERSION_FOR_"+strings.ToUpper(name)+" "+install+
			"; python -c 'import sample_ext as s; print(s.greeting() + s.__version__)'", "stdout").stdout
		expect.Contains(t, said, got, "hello1.1.2")
	}
}

// hitsAndMisses leaves out what the compiles cost, which differs from run to run.
func hitsAndMisses(b record.Build) record.Compiles {
	b.CPUSeconds, b.PeakMemory, b.Slowest = 0, 0, nil
	return b.Compiles
}
