package backend

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/git"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site/sitetest"
)

// remote is a repository behind git's own HTTP back end. Anyone reads it, and one account writes.
type remote struct {
	t    testing.TB
	bare git.Repo
	url  string
}

func newRemote(t testing.TB) remote {
	root := t.TempDir()
	backend := &cgi.Handler{
		Path: sitetest.Program(t, "git"), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + user},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, token, _ := r.BasicAuth(); strings.Contains(r.RequestURI, "git-receive-pack") && (name != user || token != secret) {
			http.Error(w, "no right to push", http.StatusForbidden)
			return
		}
		r.TransferEncoding = nil // CGI knows no chunks, and the back end reads to the end without a length
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	r := remote{t, git.Repo{Dir: root}, server.URL + "/site.git"}
	r.git("init", "--bare", "--initial-branch=gh-pages", "site.git")
	r.bare.Dir = filepath.Join(root, "site.git")
	r.git("config", "uploadpack.allowFilter", "true")
	r.git("config", "receive.fsckObjects", "true")
	return r
}

func (r remote) git(args ...string) string {
	r.t.Helper()
	output, err := r.bare.Run(r.t.Context(), args...)
	expect.NoError(r.t, err)
	return output
}

func (r remote) host(o GitOptions) store.Host {
	o.Repo, o.Branch, o.User, o.Token, o.Dir = r.url, "gh-pages", user, secret, r.t.TempDir()
	return NewGit(o)
}

// commit is another writer, who pushes one file with plain git.
func (r remote) commit(name, content string) {
	r.t.Helper()
	clone := remote{t: r.t, bare: git.Repo{Dir: r.t.TempDir()}}
	clone.git("clone", r.bare.Dir, ".")
	expect.NoError(r.t, os.WriteFile(filepath.Join(clone.bare.Dir, name), []byte(content), 0o644))
	clone.git("add", name)
	clone.git("-c", "user.name=docs", "-c", "user.email=docs@example.com", "commit", "-m", "Write "+content, "-m", "done\ndata 3")
	clone.git("push", "origin", "HEAD:gh-pages")
}

func (r remote) wantGit(want string, args ...string) {
	r.t.Helper()
	if got := r.git(args...); got != want {
		r.t.Fatalf("git %s gives\n%s\nwant\n%s", strings.Join(args, " "), got, want)
	}
}

func TestGitCreatesTheBranchAndMakesOneCommitAnUpdate(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	host := r.host(GitOptions{Prefix: "/py wheels/"})
	expect.NoError(t, host.View(t.Context(), func(files store.Store) error { _, err := nightly(files).Yanks(t.Context()); return err }))
	first, second := night(t, host, "2026-12-24"), night(t, host, "2026-12-25")
	expect.NoError(t, host.Update(t.Context(), "Nothing", func(store.Store) error { return nil }))

	wantOffered(t, r.host(GitOptions{Prefix: "py wheels"}), first, second)
	r.wantGit("Publish 2026-12-25\nPublish 2026-12-24", "log", "--format=%s")
	r.wantGit(".nojekyll\npy wheels", "ls-tree", "--name-only", "HEAD")
	r.wantGit(r.git("hash-object", second.Files[0].Path), "rev-parse", "HEAD:py wheels/"+second.Path())
}

func TestGitCheckTellsAReaderFromAWriterAndWritesNothing(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	expect.NoError(t, r.host(GitOptions{}).Check(t.Context()))
	reader := NewGit(GitOptions{Repo: r.url, Branch: "gh-pages", User: "reader", Token: secret, Dir: t.TempDir()})
	wantError(t, reader.Check(t.Context()), "403", "the token may write")
	wantError(t, publish(t, reader, sitetest.NewRun(t, "2026-12-25", "1a2b3c4", "")), "cannot push to gh-pages", "403")
	r.wantGit("", "for-each-ref")
}

func TestGitDownloadsNoEarlierWheel(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	var blobs []string
	for _, date := range []string{"2026-11-01", "2026-11-30"} {
		blobs = append(blobs, r.git("rev-parse", "HEAD:"+night(t, r.host(GitOptions{}), date).Path()))
	}
	host := r.host(GitOptions{RewriteHistory: true, MaxSiteSize: 1e9})
	expect.NoError(t, host.Update(t.Context(), "Make the next run read every page", func(files store.Store) error {
		return files.Delete(t.Context(), "nightly/cache.json")
	}))
	night(t, host, "2026-12-25")

	local := remote{t: t, bare: host.(*branch).repo}.git("cat-file", "--batch-all-objects", "--batch-check")
	for _, blob := range blobs {
		if strings.Contains(local, blob) {
			t.Errorf("the wheel %s was downloaded", blob)
		}
	}
}

func TestGitWorksWithAServerThatCannotLeaveOutBlobs(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	r.git("config", "uploadpack.allowFilter", "false")
	night(t, r.host(GitOptions{}), "2026-10-01")
	host := r.host(GitOptions{RewriteHistory: true})
	wantOffered(t, host, night(t, host, "2026-12-25"))
}

func TestGitWritersAtOnceAllLand(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	night(t, r.host(GitOptions{}), "2026-10-01")
	publishAtOnce(t, func() store.Host { return r.host(GitOptions{RewriteHistory: true}) })
	r.wantGit("4", "rev-list", "--count", "HEAD")
}

func TestGitRewriteDropsPrunedWheelsAndKeepsAnotherWritersWork(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	r.commit("docs.html", "one")
	root := r.git("rev-parse", "HEAD")
	plain := r.host(GitOptions{})
	prunedBefore := night(t, plain, "2026-10-01")
	r.commit("docs.html", "two")
	pruned, kept := night(t, plain, "2026-11-20"), night(t, plain, "2026-12-01")
	r.commit("docs.html", "three")
	people := []string{"log", "--format=%an %ae %ad %cn %cd %B"}
	before := r.git(people...)
	if !strings.Contains(r.git("rev-list", "--objects", "--all"), prunedBefore.Path()) {
		t.Fatal("history was rewritten without the setting")
	}

	last, calls := sitetest.NewRun(t, "2026-12-25", "1a2b3c4", ""), 0
	expect.NoError(t, r.host(GitOptions{RewriteHistory: true}).Update(t.Context(), "Publish", func(files store.Store) error {
		if calls++; calls == 1 {
			r.commit("late.html", "in the race")
		}
		return last.Publish(t, nightly(files), sitetest.Promote)
	}))

	objects := r.git("rev-list", "--objects", "--all")
	if strings.Contains(objects, prunedBefore.Files[0].File) || strings.Contains(objects, pruned.Files[0].File) {
		t.Errorf("history keeps a pruned wheel:\n%s", objects)
	}
	r.wantGit(before, append(people, "HEAD~2")...)
	r.wantGit("Publish\nWrite in the race", "log", "-2", "--format=%s")
	r.wantGit("onetwothreein the race", "show", root+":docs.html", "HEAD~5:docs.html", "HEAD:docs.html", "HEAD:late.html")
	r.wantGit(root, "rev-list", "--max-parents=0", "HEAD")
	r.wantGit("refs/heads/gh-pages", "for-each-ref", "--format=%(refname)")
	r.git("fsck", "--strict")
	wantOffered(t, plain, kept, last)
}

func TestGitRefusesWhatIsTooLargeBeforeThePush(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	large := func(date string) sitetest.Run {
		noise := make([]byte, 5<<20)
		_, err := rand.Read(noise)
		expect.NoError(t, err)
		return sitetest.NewRun(t, date, "1a2b3c4", string(noise))
	}
	first, second := large("2026-12-24"), large("2026-12-25")
	size := first.Files[0].Size
	expect.NoError(t, publish(t, r.host(GitOptions{}), first))

	wantError(t, publish(t, r.host(GitOptions{MaxFileSize: 500 << 10}), second), second.Files[0].File, "limit of 500KiB", "max-file-size")
	wantError(t, publish(t, r.host(GitOptions{MaxSiteSize: 8 << 20}), second), "limit of 8MiB", "lower site.keep-days", "max-site-size")
	r.wantGit("1", "rev-list", "--count", "HEAD")
	expect.NoError(t, publish(t, r.host(GitOptions{MaxSiteSize: size * 5 / 2}), second))
}

func FuzzBlobsAreWholeOrRefused(f *testing.F) {
	for _, seed := range []string{"", "\n", "1\na\n0\n", "9\nshort", "-1\n", "a missing"} {
		f.Add(seed, "last\n")
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		ids := []string{"a", "b"}
		_, _ = parseBlobs(a, ids) // no text makes it panic
		output := fmt.Sprintf("%d\n%s\n%d\n%s", len(a), a, len(b), b)
		blobs, err := parseBlobs(output, ids)
		expect.NoError(t, err)
		expect.List(t, []string{string(blobs["a"]), string(blobs["b"])}, a, b)
		if b != "" {
			_, err = parseBlobs(output[:len(output)-1], ids)
			expect.Error(t, err, "no whole blob b")
		}
	})
}

func FuzzLogIsWholeCommitsOrRefused(f *testing.F) {
	const commit = "id\x00\x00tree\x00author\x00committer\x00"
	for _, seed := range []string{"", commit, commit + "message\n\x00" + commit} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, log string) {
		commits, err := parseLog(log + "\x00")
		expect.Equal(t, "accepted", err == nil, strings.Count(log, "\x00")%6 == 5)
		var joined []string
		for _, fields := range commits {
			expect.Equal(t, "fields", len(fields), 6)
			joined = append(joined, fields...)
		}
		if err == nil {
			expect.Same(t, strings.Join(joined, "\x00"), log)
		}
	})
}
