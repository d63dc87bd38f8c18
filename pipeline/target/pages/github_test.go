package pages_test

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/github"
	"nightwheel/pipeline/target/github/githubtest"
	"nightwheel/pipeline/target/site/sitetest"
)

type hub struct {
	*githubtest.Server
	t   *testing.T
	url string
	// broken makes pip fail.
	broken bool
	// expects is the hash that pip wants, if not the run's own, and nightlyCommit that of nights.
	expects, nightlyCommit string
}

func newHub(t *testing.T) *hub {
	t.Parallel()
	h := &hub{Server: githubtest.New(t, "token"), t: t}
	server := httptest.NewServer(h.Server)
	t.Cleanup(server.Close)
	h.url = server.URL
	return h
}

func (h *hub) git(args ...string) string {
	out, err := h.Git.Run(h.t.Context(), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	expect.NoError(h.t, err)
	return out
}

func (h *hub) get(address string) (body []byte) {
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, address, nil))
	return answer.Body.Bytes()
}

// serves counts the links of a page, and wants each to give the bytes of its hash.
func (h *hub) serves(page string) int {
	links := regexp.MustCompile(`href="(.*?)#sha256=(\w+)"`).FindAllStringSubmatch(string(h.get(githubtest.Pages+"/"+page)), -1)
	for _, link := range links {
		expect.Equal(h.t, link[1], fmt.Sprintf("%x", sha256.Sum256(h.get(link[1]))), link[2])
	}
	return len(links)
}

// publish takes a night of that date, or the release of a commit, to its verdict. No two runs have the same bytes.
func (h *hub) publish(date, version, commit string, v gate.Verdict) (done target.Concluded, _ error) {
	call := plantest.Nightly(project + fmt.Sprintf("site = { tries = 1, url = '%s' }\npublish.hub = { type = 'github', repo = '%s.git', takes = ['nightlies', 'releases'] }", h.url+githubtest.Pages, h.url+githubtest.Path))
	call.Facts.Commit = cmp.Or(h.nightlyCommit, call.Facts.Commit)
	if call.Facts.Date, call.Facts.Version = date, version; commit != "" {
		call.Facts.Tag, call.Facts.Commit, call.Facts.Branch = "v"+version, commit, ""
	}
	p := call.Plan(h.t)
	x, err := target.Means{RunID: rand.Text(), Identity: "kern", Plan: p, Scratch: h.t.TempDir(), Secrets: config.Secrets{"GITHUB_TOKEN": "token"}}.Open(p.Targets[0], nil)
	expect.NoError(h.t, err)
	if _, err := x.Check(h.t.Context()); err != nil {
		return done, err
	}
	w := sitetest.Wheel(h.t, "kern", version, rand.Text())
	image := pip{hosting: &hosting{}, hash: cmp.Or(h.expects, w.SHA256)}
	if h.broken {
		image.hash = "another"
	}
	lane := build.Lane{Request: build.Request{Lane: p.Lanes[0]}, Runtime: images.Image{Container: image}, Sdists: []wheel.Dist{sitetest.Sdist(h.t, "kern", version)}}
	staged, err := x.Stage(h.t.Context(), build.Result{Lane: lane, Wheels: []*wheel.Wheel{w}})
	expect.NoError(h.t, err)
	return x.Conclude(h.t.Context(), []target.Staged{staged}, v)
}

func (h *hub) promotes(date, version, commit string) {
	h.t.Helper()
	done, err := h.publish(date, version, commit, passed)
	expect.NoError(h.t, err)
	expect.Same(h.t, []any{done.Promoted, len(done.Warnings)}, []any{true, 0})
}

var passed = gate.Verdict{Verdict: sitetest.Promote}

func TestANightIsAPreReleaseThatIsPrunedWithTheSite(t *testing.T) {
	h := newHub(t)
	h.Releases = append(h.Releases, &githubtest.Release{Release: github.Release{ID: -1, Tag: "nightly-2020-01-01-by-hand", Prerelease: true}})
	h.promotes("2026-10-01", "1.2.dev1+g1a2b3c4", "")
	h.promotes("2026-12-24", "1.2.dev2+g1a2b3c4", "")
	shown := strings.Join(h.Shown(), ", ")
	expect.Equal(t, shown, regexp.MustCompile(`^nightly-2020-01-01-by-hand 0, nightly-2026-12-24-\w{8} 2$`).MatchString(shown), true)
	expect.Same(t, []any{h.git("tag"), h.Releases[1].Prerelease, h.Latest}, []any{h.Releases[1].Tag, true, ""})
	expect.Same(t, []int{h.serves("nightly/latest/"), h.serves("nightly/simple/kern/")}, []int{2, 2})
	expect.Lacks(t, h.git("ls-tree", "-r", "gh-pages")+string(h.get("/pages/nightly/latest/")), "files/", "core-metadata")
}

func TestAFailedNightIsNeverARelease(t *testing.T) {
	h := newHub(t)
	done, err := h.publish("2026-12-24", "1.2.dev1", "", gate.Verdict{Failed: true})
	expect.Same(t, []any{done.Promoted, err, len(h.Releases)}, []any{false, nil, 0})

	h.broken = true
	_, err = h.publish("2026-12-25", "1.2.dev2", "", passed)
	expect.Error(t, err, "pip cannot install")
	expect.Same(t, []int{len(h.Shown()), h.serves("nightly/latest/")}, []int{0, 0})
}

func TestAReleaseKeepsItsAssetsAndABackportIsNotTheLatest(t *testing.T) {
	h := newHub(t)
	commit := h.git("commit-tree", "-m", "code", h.git("mktree"))
	_, err := h.publish("2026-01-01", "2.0", commit, passed)
	expect.Error(t, err, "the tag v2.0 does not exist", "push the tag")

	h.git("tag", "v2.0", commit)
	h.git("tag", "v1.9.1", commit)
	h.promotes("2026-01-01", "2.0", commit)
	first := h.Releases[0].Assets[0].Digest
	h.promotes("2026-12-24", "1.9.1", commit)
	h.promotes("2026-12-25", "2.0", commit)
	expect.List(t, h.Shown(), "v2.0 2", "v1.9.1 2")
	expect.Same(t, []any{h.Latest, h.Releases[0].Assets[0].Digest, h.serves("release/simple/kern/"), h.serves("release/latest/")}, []any{"v2.0", first, 4, 2})

	h.git("tag", "v3.0", commit)
	h.git("tag", "v4.0", commit)
	h.broken = true
	_, err = h.publish("2026-12-25", "3.0", commit, passed)
	expect.Same(t, []any{err != nil, h.Latest}, []any{true, "v2.0"})
	h.Releases = append(h.Releases, &githubtest.Release{Release: github.Release{Tag: "v4.0", Immutable: true}})
	_, err = h.publish("2026-12-25", "4.0", commit, passed)
	expect.Error(t, err, "published and immutable")

	h.Private = true
	_, err = h.publish("2026-12-25", "2.0", commit, passed)
	expect.Error(t, err, "is private")
}

func TestAnInterruptedReleaseIsFinishedByItsCommitAndByNoOther(t *testing.T) {
	h := newHub(t)
	first, moved := h.git("commit-tree", "-m", "code", h.git("mktree")), h.git("commit-tree", "-m", "fix", h.git("mktree"))
	h.git("tag", "v2.0", first)
	h.broken = true
	_, err := h.publish("2026-12-24", "2.0", first, passed)
	expect.Error(t, err, "pip cannot install")
	h.broken = false
	wheel := h.Releases[0].Assets[0].Digest

	h.git("tag", "--force", "v2.0", moved)
	_, err = h.publish("2026-12-25", "2.0", moved, passed)
	expect.Error(t, err, "from commit "+first[:7], "tag a new version")

	h.git("tag", "--force", "v2.0", first)
	h.expects = strings.TrimPrefix(wheel, "sha256:")
	h.promotes("2026-12-25", "2.0", first)
	expect.Same(t, []any{h.Releases[0].Assets[0].Digest, h.serves("release/latest/")}, []any{wheel, 2})
}

func TestAReleaseTakesNothingBesideAWheelOfUnknownOrigin(t *testing.T) {
	h := newHub(t)
	commit := h.git("commit-tree", "-m", "code", h.git("mktree"))
	h.git("tag", "v2.0", commit)
	h.Releases = append(h.Releases, &githubtest.Release{
		Release: github.Release{ID: -1, Tag: "v2.0"},
		Assets:  []githubtest.Asset{{ID: -2, Name: "kern-2.0-cp311-cp311-linux_x86_64.whl", State: "uploaded"}},
	})
	_, err := h.publish("2026-12-25", "2.0", commit, passed)
	expect.Error(t, err, "cp311-linux_x86_64.whl that is not known to be of commit")
	expect.List(t, h.Shown(), "v2.0 1")
}

func TestASecondCommitOfANightsVersionMakesNoPreRelease(t *testing.T) {
	h := newHub(t)
	h.promotes("2026-12-25", "1.2.dev1", "")
	h.nightlyCommit = "bbbbbbb"
	done, err := h.publish("2026-12-25", "1.2.dev1", "", passed)
	expect.Same(t, []any{err, done.Promoted, len(h.Releases)}, []any{nil, false, 1})
	expect.Contains(t, done.Notes[0], "users keep getting 1.2.dev1 from commit 1a2b3c4")
}

func TestAFutureDateRemovesNoPreRelease(t *testing.T) {
	h := newHub(t)
	h.promotes(time.Now().Format(time.DateOnly), "1.2.dev1", "")
	h.promotes(time.Now().Format(time.DateOnly), "1.2.dev2", "")
	h.promotes("2272-01-01", "1.2.dev3", "")
	expect.Same(t, len(h.Shown()), 3)
}
