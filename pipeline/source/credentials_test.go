package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestTheCopyHasTheHistoryAndNoCredentials(t *testing.T) {
	const token = "x7Kp2mQ9vL4n"
	const address = "https://ci:" + token + "@git.example.com/team/kern.git"
	p := newSuperproject(t)
	p.git("update-ref", "refs/remotes/origin/main", "HEAD~1")
	p.git("init", "tool")
	for _, folder := range []string{".", "third/log", "third/log/fmt", "tool"} {
		for key, value := range map[string]string{
			"http.https://git.example.com/.extraheader": "AUTHORIZATION: basic " + token,
			"url." + address + ".insteadOf":             "https://git.example.com/",
			"remote." + address + ".fetch":              "refs/heads/main",
			"credential.helper":                         "!echo password=" + token,
			"core.sshCommand":                           "sshpass -p " + token + " ssh",
			"remote.origin.url":                         address,
			"submodule.docs.url":                        "https://git.example.com/docs.git?private_token=" + token,
		} {
			p.in(folder).git("config", key, value)
		}
	}
	for _, name := range []string{".git/FETCH_HEAD", ".git/hooks/pre-push", ".git/credentials", ".git-credentials", "gha-creds-1.json"} {
		p.write(name, token)
	}
	p.write("changed.txt", "made by an earlier step")

	dir, err := p.open(nil).WithoutCredentials(t.Context())
	p.must(err)
	p.must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, err := os.ReadFile(path)
			expect.Lacks(t, path+": "+string(text), token)
			return err
		}
		return err
	}))
	copied := project{t, dir}
	for _, command := range [][]string{
		{"diff", "--name-only", "v1.0.0", "HEAD"}, {"log", "--patch", "origin/main.."}, {"branch", "--show-current"},
		{"submodule", "status", "--recursive"}, {"status", "--porcelain", "--untracked-files=no"}, {"-C", "third/log/fmt", "log"},
	} {
		expect.Same(t, copied.git(command...), p.git(command...))
	}
	expect.Same(t, copied.git("remote", "get-url", "origin"), "https://git.example.com/team/kern.git")
	expect.Same(t, copied.read("changed.txt"), "made by an earlier step")
	expect.Contains(t, p.read(".git/config"), token)
}
