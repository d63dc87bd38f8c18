//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site/sitetest"
)

// onEmptyEngine has the next call find no cache of its own and no build to reuse, which is all that these tests need of a new runner.
func (p *project) onEmptyEngine() {
	p.Helper()
	p.nextDay()
	p.succeeds("--clear-cache", "image", "--lane", "py311", "sync")
}

func calls(r *run) [2]bool { return [2]bool{r.Builds[0].CacheHits > 0, r.Builds[0].CacheMisses > 0} }

var hits, misses = [2]bool{true, false}, [2]bool{false, true}

// own is the sample under a name of its own, and so with caches of its own.
func own(t *testing.T, config string) *project { return sample(t, config, ownName(t)...) }

func ownName(t *testing.T) []string {
	name := `name = "` + unique() + `"`
	return []string{"pyproject.toml", regexp.MustCompile(`(?m)^name = .*`).ReplaceAllString(readFile(t, module+"/testdata/sample/pyproject.toml"), name)}
}

func TestABucketCarriesTheCachesAndNeverCostsTheNight(t *testing.T) {
	shareLab(t)
	b, lane := newBucket(t), py311+"pip = [\"termcolor==1.1.0\"]\nenv.PIP_USE_PEP517 = 1\n" // it has no wheel
	p := own(t, lane+b.cache()).logIn(password)
	pullRequest := "--env-file=" + tempFile(t, "env", "GITHUB_EVENT_NAME=pull_request")
	expect.Same(t, calls(p.run(record.Passed, pullRequest, "run")), misses)
	p.onEmptyEngine()
	expect.Same(t, calls(p.run(record.Passed, "run")), misses) // the pull request has left nothing

	p.onEmptyEngine()
	r := p.run(record.Passed, pullRequest, "run")
	expect.Same(t, calls(r), hits)
	expect.List(t, r.Warnings)
	r.keepsSecret(password)
	expect.Contains(t, strings.Join(b.list(t), " "),
		"/all/compiler-3/", "/py311/compiler-3-uses/", "/py311/wheels-3/", "/py311/memory/")

	down := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	p.configure(lane + strings.Replace(b.cache(), "http://"+hub+":9000", down, 1))
	p.nextDay()
	r = p.run(record.Passed, "run")
	expect.List(t, r.Warnings, "the run went on without the cache: it gave no answer within 20s")
	expect.Equal(t, "promoted", r.Promoted, true)
}

func TestADamagedCacheFolderIsLeftOutAndMended(t *testing.T) {
	shareLab(t)
	p, folder := own(t, py311), t.TempDir()
	night := func() *run {
		p.onEmptyEngine()
		expect.NoError(t, os.MkdirAll(p.dir+"/.nightwheel-ci", 0o755))
		expect.NoError(t, os.Rename(folder, p.dir+"/.nightwheel-ci/cache"))
		r, outputs, _ := p.actionStep("INPUT_CACHE=true")
		expect.Equal(t, "exit code: "+r.String(), r.code, 0)
		expect.NoError(t, os.Rename(p.dir+"/.nightwheel-ci/cache", folder))
		ended := readRun(t, regexp.MustCompile(`artifacts=(.*)`).FindStringSubmatch(outputs)[1])
		expect.Equal(t, "GitHub is to save the compiler cache", strings.Contains(outputs, "new-lanes"), calls(ended) == misses)
		return ended
	}
	expect.Same(t, calls(night()), misses)
	items, _ := filepath.Glob(folder + "/lanes/*/all/compiler-3/*")
	for _, pack := range items {
		expect.NoError(t, os.Truncate(pack, 70))
	}
	r := night()
	expect.Equal(t, "warnings", len(r.Warnings), 1)
	expect.Contains(t, r.Warnings[0], "/all/compiler-3/ of the cache was left out: it is damaged")
	expect.Same(t, calls(night()), hits)
}

func TestARustProjectHasACompilerCache(t *testing.T) {
	shareLab(t)
	name := unique()
	p := newProject(t, "[version]\nrestamp = true\n"+py313+"apt = [\"cargo\"]\n[suites.unit]\nimports = []\nrun = [\""+name+" | grep 42\"]\n",
		"pyproject.toml", "[build-system]\nrequires = [\"maturin\"]\nbuild-backend = \"maturin\"\n[project]\nname = \""+name+"\"\nversion = \"1.1.1\"\n[tool.maturin]\nbindings = \"bin\"\n",
		"Cargo.toml", "[package]\nname = \""+name+"\"\nversion = \"1.1.1\"\nedition = \"2021\"\n[dependencies]\nkern = { path = \"kern\" }\n",
		"src/main.rs", `fn main() { println!("{}", kern::answer()) }`,
		"kern/Cargo.toml", "[package]\nname = \"kern\"\nversion = \"1.0.0\"\nedition = \"2021\"\n",
		"kern/src/lib.rs", "pub fn answer() -> u8 { 42 }")
	expect.Same(t, calls(p.run(record.Passed, "run")), misses)
	p.nextDay()
	p.commit("src/main.rs", `fn main() { println!("= {}", kern::answer()) }`)
	expect.Same(t, calls(p.run(record.Passed, "run")), hits)
}

func TestANightIsSkippedUntilAPackageMoves(t *testing.T) {
	shareLab(t)
	var version atomic.Value
	version.Store("1.0")
	links := serve(t, func(w http.ResponseWriter, r *http.Request) {
		file := sitetest.Wheel(t, "helper", version.Load().(string), "")
		if r.URL.Path == "/" {
			w.Header().Set("Content-Type", "text/html")
			_, _ = fmt.Fprintf(w, `<a href="%s">%[1]s</a>`, file.File)
		} else {
			http.ServeFile(w, r, file.Path)
		}
	})
	p := own(t, py311+newPages(t).target()+"[suites.unit]\nrun = [\"python -m helper\"]\nrequires = [\"--no-index\", \"--trusted-host "+hub+"\", \"-f "+links+"/\", \"helper\"]\n").logIn(password)
	night := func() *run { defer p.nextDay(); return p.run(record.Passed, "--skip-unchanged", "run", "--publish") }
	first, second := night(), night()
	expect.Same(t, []any{first.Promoted, second.Unchanged, second.Version, len(second.Builds)}, []any{true, today, first.Version, 0})
	version.Store("1.1")
	expect.List(t, night().Moved, "helper 1.0 → 1.1 (py311)")
}

func (b bucket) list(t *testing.T) (keys []string) {
	for object := range s3Client(t).ListObjectsIter(t.Context(), b.name, minio.ListObjectsOptions{Recursive: true}) {
		keys = append(keys, object.Key)
	}
	return keys
}
