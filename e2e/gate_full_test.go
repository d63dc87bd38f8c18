//go:build full

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestARemoteThatStallsIsNamedInBoundedTime(t *testing.T) {
	shareLab(t)
	stalled := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	})
	host := strings.TrimPrefix(stalled, "http://")
	for name, config := range map[string]string{
		"git":    fmt.Sprintf("[publish.stalled]\ntype = \"git\"\nrepo = \"%s/site.git\"\ntoken = \"PASSWORD\"\n", stalled),
		"index":  strings.Replace(indexTarget(unique()), index, stalled, 1),
		"source": fmt.Sprintf("[source]\nrepo = \"%s/source.git\"\n", stalled),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			said := sample(t, py311+config).logIn(password).fails("nightly", "--publish")
			expect.Contains(t, said[strings.LastIndex(said, "Error: "):], host, "60")
		})
	}
}

// warehouse is the lab's index under the path at which PyPI takes uploads.
func warehouse(t *testing.T, name string) string {
	upstream, err := url.Parse(index)
	expect.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = strings.TrimPrefix(r.URL.Path, "/legacy")
		proxy.ServeHTTP(w, r)
	})
	return strings.Replace(indexTarget(name), index, address+"/legacy/", 1)
}

func TestWhatPyPIWouldRefuseIsFoundBeforeAnyUpload(t *testing.T) {
	shareLab(t)
	name := unique()
	files := func() int { return strings.Count(get(t, index+"/simple/"+name+"/"), "</a>") }
	const private = `classifiers = ["Private :: Do Not Upload"]`

	// Only the second lane's wheel shows it.
	p := sample(t, py311+py313+`before = ['''sed -i '/^\[project\]/a `+private+`' pyproject.toml''']`+"\n"+warehouse(t, name)).logIn(password)
	r := p.run(record.Failed, "run", "--publish")
	expect.Contains(t, r.Publishes[0].Reason, "PyPI would refuse", "cp313", "Private :: Do Not Upload")
	expect.Equal(t, "files", files(), 0)

	p.commit("pyproject.toml", strings.Replace(readFile(t, p.dir+"/pyproject.toml"), "[project]\n", "[project]\n"+private+"\n", 1))
	p.configure(py311 + warehouse(t, name))
	r = p.run(record.Error, "run", "--publish")
	expect.Contains(t, strings.Join(r.Errors, "\n"), "PyPI would refuse", "pyproject.toml")
	expect.Equal(t, "compiled", r.has("dist/*.whl"), false)

	// A private index takes it, as it always has.
	p.configure(py311 + indexTarget(name))
	expect.Contains(t, p.run(record.Passed, "run", "--publish").read("summary.md"), "PyPI would refuse")
	expect.Equal(t, "files", files(), 1)
}

func TestADockerfileShowsNoFormOfASecret(t *testing.T) {
	shareLab(t)
	const secret = "docker-secret-3a9f"
	p := newProject(t, "[lanes.own]\nwheel = false\ndockerfile = \"Dockerfile\"\nsecrets = [\"KEY\"]\n", ".dockerignore", ".git\n", "Dockerfile",
		"FROM debian:12\nCOPY Dockerfile /\nRUN ! grep -q nightwhee[l] /Dockerfile\nRUN --mount=type=secret,id=KEY echo "+unique()+" encoded: $(base64 /run/secrets/KEY); exit 3\n")
	p.secret("KEY", secret)
	r := p.run(record.Failed, "run")
	expect.Contains(t, r.progress, "encoded: ***")
	r.keepsSecret(base64.StdEncoding.EncodeToString([]byte(secret)))
}

func TestAnOptionalLaneThatFailsIsLeftOutEverywhere(t *testing.T) {
	shareLab(t)
	b := newBucket(t)
	p := sample(t, py311+py313+"variant = \"next\"\nrequired = false\n"+b.target()+"[suites.unit]\nrun = ['[ $NIGHTWHEEL_LANE = py311 ]']\n").logIn(password)
	r := p.run(record.Passed, "run", "--publish")
	expect.Contains(t, r.read("summary.md"), "promoted without 1 optional lane", "py313/local/unit did not pass")
	expect.Same(t, []bool{r.Publishes[0].Promoted, r.has("site/nightly/latest"), r.has("site/nightly/next/latest"), r.has("site/nightly/next/" + today)}, []bool{true, true, false, true})
	expect.Contains(t, r.read("site/nightly/index.html"), "left out: Python 3.13, next")
	expect.Lacks(t, strings.Join(r.Install, "\n"), "next")

	// The same holds for runs that were made apart.
	apart := p.run(record.Passed, "publish", "--runs="+r.dir)
	expect.Same(t, []any{apart.Promoted, len(apart.Gaps)}, []any{true, 1})
}
