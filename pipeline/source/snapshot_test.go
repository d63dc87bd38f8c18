package source

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// contents describes all that a content hash of the folder would cover.
func (p project) contents() []string {
	p.Helper()
	var listing []string
	p.must(fs.WalkDir(os.DirFS(p.dir), ".", func(name string, file fs.DirEntry, err error) error {
		p.must(err)
		info, err := file.Info()
		p.must(err)
		line := fmt.Sprint(name, " ", info.Mode())
		if info.Mode().IsRegular() {
			line += fmt.Sprintf(" %.6x", sha256.Sum256([]byte(p.read(name))))
		}
		listing = append(listing, line)
		return nil
	}))
	return listing
}

func TestSnapshotHasTrackedFilesAsTheyStand(t *testing.T) {
	p := newProject(t)
	p.write(".gitignore", "*.dat\n")
	for _, name := range []string{"table.dat", "run\tmé.sh", "gone.py", "moved/a.py"} {
		p.write(name, name)
	}
	p.must(os.Chmod(p.path("run\tmé.sh"), 0o775))
	p.must(os.Symlink("nowhere", p.path("link")))
	p.git("add", "--force", "table.dat")
	p.commit("third")
	p.write("lib.py", "edited")
	p.write("staged.py", "staged")
	p.git("add", "staged.py")
	p.write("dist/old.whl", "")
	p.must(os.Remove(p.path("gone.py")))
	p.must(os.Rename(p.path("moved"), p.path("elsewhere")))
	p.must(os.Symlink("elsewhere", p.path("moved")))

	s := p.snapshot(nil)
	var files []string
	for _, line := range s.contents() {
		if !strings.HasPrefix(line, ".") {
			files = append(files, strings.Join(strings.Split(line, " ")[:2], " "))
		}
	}
	expect.List(t, files, "lib.py -rw-r--r--", "link Lrwxrwxrwx", "run\tmé.sh -rwxr-xr-x", "staged.py -rw-r--r--", "table.dat -rw-r--r--")
	expect.List(t, []string{s.read("lib.py"), s.git("show", ":staged.py")}, "edited", "staged")
	expect.List(t, strings.Split(s.git("status", "--porcelain"), "\n"), " D gone.py", " M lib.py", " D moved/a.py", "A  staged.py")
	if got := s.git("describe", "--tags", "--dirty"); !strings.HasSuffix(got, "-dirty") {
		t.Errorf("describe = %q", got)
	}
}

func TestBuildsCanAskGit(t *testing.T) {
	for name, create := range map[string]func(*testing.T) project{
		"submodules": newSuperproject,
		"shallow":    func(t *testing.T) project { return newProject(t).clone("--depth=1") },
		"sha256":     func(t *testing.T) project { return newProject(t, "--object-format=sha256") },
		"partial": func(t *testing.T) project {
			p := newProject(t)
			p.git("config", "uploadpack.allowFilter", "true")
			return p.clone("--filter=tree:0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := create(t)
			p.git("checkout", "--detach")
			s := p.snapshot(nil)
			for _, command := range []string{
				"rev-parse HEAD", "describe --tags --dirty --always", "log -1", "rev-list --count HEAD", "status --porcelain",
				"ls-files --recurse-submodules", "archive HEAD", "submodule status --recursive",
				"submodule --quiet update --init --recursive", "submodule status --recursive",
			} {
				if got, want := s.git(strings.Fields(command)...), p.git(strings.Fields(command)...); got != want {
					t.Errorf("git %s: got %q, want %q", command, got, want)
				}
			}
		})
	}
}

func TestBuildsOwnSubmoduleUpdateChangesNothing(t *testing.T) {
	p := newSuperproject(t).clone()
	p.git("submodule", "update", "--init", "docs")
	p.in("docs").git("checkout", "v1.0.0")
	s := p.snapshot([]string{"docs"})
	s.git("submodule", "update", "--init", "--recursive")
	fetched, err := filepath.Glob(s.path("third/log/*"))
	s.must(err)
	expect.List(t, append(fetched, s.read("docs/lib.py")), "one")
}

func TestEverydayGitKeepsTheSnapshotsBytes(t *testing.T) {
	upstream := newSuperproject(t)
	p := upstream.clone("--recurse-submodules")
	want := p.snapshot(nil).contents()

	upstream.git("switch", "--create", "feature")
	upstream.write("feature.py", "")
	upstream.commit("feature")
	upstream.git("switch", "main")
	for _, command := range []string{
		"status", "fetch", "config core.compression 9", "gc --aggressive", "submodule foreach git gc",
		"switch --create topic", "update-index --index-version=4 --split-index",
		"remote set-url origin https://ci:s3cret@example.com/lib", "config http.extraHeader s3cret",
	} {
		p.git(strings.Fields(command)...)
	}
	p.must(os.Chmod(p.path("lib.py"), 0o664))
	expect.List(t, p.snapshot(nil).contents(), want...)
	expect.List(t, upstream.snapshot(nil).contents(), want...)

	p.git("tag", "v1.1.0")
	if slices.Equal(p.snapshot(nil).contents(), want) {
		t.Error("a new tag changed nothing")
	}
}

func TestFetchingIntoAShallowCloneKeepsTheSnapshotsBytes(t *testing.T) {
	upstream := newProject(t)
	p := upstream.clone("--depth=1")
	want := p.snapshot(nil).contents()
	upstream.commit("third")
	upstream.commit("fourth")
	p.git("fetch", "--depth=1")
	expect.List(t, p.snapshot(nil).contents(), want...)
}
