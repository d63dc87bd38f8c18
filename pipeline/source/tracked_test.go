package source

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// tracked gives Tracked a copy of the project that has its IndexFiles alone.
func (p project) tracked() []string {
	p.Helper()
	globs := strings.NewReplacer("**/", "(.*/)?", "*", "[^/]*", ".", `\.`).Replace(strings.Join(IndexFiles, "|"))
	wanted := regexp.MustCompile("^(" + globs + ")$")
	indexes := project{p.T, p.TempDir()}
	p.must(fs.WalkDir(os.DirFS(p.dir), ".", func(name string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && wanted.MatchString(name) {
			indexes.write(name, p.read(name))
		}
		return err
	}))
	files, err := Tracked(p.Context(), indexes.dir)
	p.must(err)
	return files
}

func TestTrackedFilesOfSubmodules(t *testing.T) {
	p := newSuperproject(t)
	p.git("clone", newProject(t).dir, "embedded")
	p.git("add", "embedded")
	p.git("clone", newProject(t).dir, "untracked")
	p.git("submodule", "deinit", "docs")
	p.in("third/log").git("branch", "index")
	p.in("third/log").git("update-index", "--split-index")
	expect.List(t, p.tracked(), ".gitmodules", "embedded/lib.py", "lib.py", "third/log/.gitmodules", "third/log/fmt/lib.py", "third/log/lib.py")
}

func TestTrackedFilesInEveryKindOfIndex(t *testing.T) {
	for _, command := range []string{"update-index --split-index", "update-index --index-version=4", "sparse-checkout set --sparse-index src"} {
		t.Run(command, func(t *testing.T) {
			p := newProject(t, "--object-format=sha256")
			p.write("src/é [1].dat", "")
			p.write("zoo/a.py", "")
			p.commit("third")
			p.git(strings.Fields(command)...)
			want := []string{"lib.py", "src/é [1].dat", "zoo/a.py"}
			if strings.HasPrefix(command, "sparse") {
				want = want[:2]
			}
			expect.List(t, p.tracked(), want...)
		})
	}
}

func TestNothingIsTrackedWithoutAnIndex(t *testing.T) {
	if files, err := Tracked(t.Context(), t.TempDir()); files != nil || err != nil {
		t.Errorf("got %q, %v", files, err)
	}
}
