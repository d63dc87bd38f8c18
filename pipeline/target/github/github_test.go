package github_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/github"
	"nightwheel/pipeline/target/github/githubtest"
	"nightwheel/pipeline/target/site/sitetest"
)

type world struct {
	*githubtest.Server
	repo *github.Repo
	// waits are those longer than the pause between writes.
	waits []string
}

func newWorld(t *testing.T, token string) *world {
	w := &world{Server: githubtest.New(t, "token")}
	server := httptest.NewServer(w.Server)
	t.Cleanup(server.Close)
	var err error
	w.repo, err = github.Open(server.URL+githubtest.Path+".git", token)
	expect.NoError(t, err)
	w.repo.Wait = func(_ context.Context, d time.Duration) error {
		if d > time.Second {
			w.waits = append(w.waits, d.String())
		}
		return nil
	}
	return w
}

// answers has the next requests of a method get these, each a status and any headers.
func (w *world) answers(method string, list ...[]any) {
	w.Trouble = func(out http.ResponseWriter, r *http.Request) int {
		if len(list) == 0 || r.Method != method {
			return 0
		}
		answer := list[0]
		for list = list[1:]; len(answer) > 1; answer = answer[:len(answer)-2] {
			out.Header().Set(answer[len(answer)-2].(string), fmt.Sprint(answer[len(answer)-1]))
		}
		return answer[0].(int)
	}
}

func files(t *testing.T, text string, names ...string) (dists []wheel.Dist) {
	for _, name := range names {
		dists = append(dists, sitetest.Wheel(t, name, "1.0+cu12", text).Dist)
	}
	return dists
}

func TestADraftAndItsAssetsAreFoundAgainOnAnyPage(t *testing.T) {
	w := newWorld(t, "token")
	all := files(t, "", "a", "b", "c", "d", "e")
	for _, tag := range []string{"v1", "v2", "v3", "v4", "v5", "v5"} {
		release, err := w.repo.Draft(t.Context(), github.Release{Tag: tag})
		expect.NoError(t, err)
		expect.NoError(t, w.repo.Upload(t.Context(), release, all))
	}
	expect.Same(t, []any{len(w.Releases), len(w.Releases[4].Assets), w.Releases[4].Assets[0].Name, len(w.Shown())}, []any{5, 5, "a-1.0+cu12-py3-none-any.whl", 0})
}

func TestAHalfFinishedUploadIsMadeAnew(t *testing.T) {
	w := newWorld(t, "token")
	release, err := w.repo.Draft(t.Context(), github.Release{Tag: "v1"})
	expect.NoError(t, err)
	all, down := files(t, "", "a"), []any{502}
	w.answers("POST", down, down, down, down, down, down)
	expect.Error(t, w.repo.Upload(t.Context(), release, all), "upload a-1.0", "502")
	expect.List(t, w.waits, "2s", "4s", "8s", "16s")
	expect.NoError(t, w.repo.Upload(t.Context(), release, all))
	expect.Same(t, []any{len(w.Releases[0].Assets), w.Releases[0].Assets[0].Digest}, []any{1, "sha256:" + all[0].SHA256})
}

func TestOnlyADraftGetsOtherBytes(t *testing.T) {
	w := newWorld(t, "token")
	release, err := w.repo.Draft(t.Context(), github.Release{Tag: "v1"})
	expect.NoError(t, err)
	second := files(t, "second", "a")
	expect.NoError(t, w.repo.Upload(t.Context(), release, files(t, "first", "a")))
	expect.NoError(t, w.repo.Upload(t.Context(), release, second))
	release.Draft = false
	expect.Error(t, w.repo.Upload(t.Context(), release, files(t, "third", "a")), "rerun --from")
	expect.Same(t, w.Releases[0].Assets[0].Digest, "sha256:"+second[0].SHA256)
	expect.Error(t, w.repo.Upload(t.Context(), release, []wheel.Dist{sitetest.Wheel(t, "b", "1!2", "").Dist}), "has renamed", "no epoch")
}

func TestRateLimitsAreWaitedOutAsGitHubAsks(t *testing.T) {
	w := newWorld(t, "token")
	then := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	spent := func(wait time.Duration) []any {
		return []any{403, "X-RateLimit-Remaining", 0, "X-RateLimit-Reset", then.Add(wait).Unix(), "Date", then.Format(http.TimeFormat)}
	}
	w.answers("GET", []any{429}, []any{429}, []any{403, "Retry-After", 7}, spent(10*time.Minute))
	_, err := w.repo.Releases(t.Context())
	expect.NoError(t, err)
	expect.List(t, w.waits, "1m0s", "2m0s", "7s", "10m1s")

	for want, answer := range map[string][]any{"run again in 3h": spent(3 * time.Hour), "403 Forbidden": {403, "X-RateLimit-Remaining", 4000}} {
		w.waits = nil
		w.answers("GET", answer)
		_, err = w.repo.Releases(t.Context())
		expect.Error(t, err, want)
		expect.List(t, w.waits)
	}
}

func TestAWrongTokenOrAddressIsNamed(t *testing.T) {
	_, err := newWorld(t, "wrong").repo.IsPrivate(t.Context())
	expect.Error(t, err, "Bad credentials", "check the target's repo and token")
	_, err = github.Open("https://git.example.com/team", "")
	expect.Error(t, err, "OWNER/NAME")
}

func TestADraftLosesTheWheelsOfAnEarlierAttemptAndNothingElse(t *testing.T) {
	w := newWorld(t, "token")
	release, err := w.repo.Draft(t.Context(), github.Release{Tag: "v1"})
	expect.NoError(t, err)
	expect.NoError(t, w.repo.Upload(t.Context(), release, append(files(t, "", "other"), sitetest.Wheel(t, "a", "1.0+cu13", "").Dist,
		sitetest.Sdist(t, "a", "1.0"))))
	expect.NoError(t, w.repo.Upload(t.Context(), release, files(t, "", "a")))
	held := w.Releases[0].Assets
	expect.Same(t, []any{len(held), held[0].Name, held[1].Name}, []any{2, "other-1.0+cu12-py3-none-any.whl", "a-1.0+cu12-py3-none-any.whl"})
}
