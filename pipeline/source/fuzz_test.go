package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func expectBelow(t *testing.T, top, name string) {
	t.Helper()
	if !strings.HasPrefix(filepath.Clean(name), top+"/") {
		t.Errorf("%q is not below %s", name, top)
	}
}

func FuzzIndexKeepsEveryPathInsideTheTree(f *testing.F) {
	f.Add("100644 1a2b 0\tsrc/a\tb é.py\x00040000 3c4d 0\tsparse/\x00")
	f.Add("160000 1a2b 0\t.\x00")
	f.Add("100644 1a2b 0\t../a\x00")
	f.Fuzz(func(t *testing.T, listing string) {
		entries, err := parseIndex(listing)
		if err != nil {
			return
		}
		for i, line := range split(listing, "\x00") {
			expect.Contains(t, line, entries[i].object, "\t"+entries[i].path)
			expectBelow(t, "/top", "/top/"+entries[i].path)
		}
	})
}

func FuzzDiffLosesNoPath(f *testing.F) {
	f.Add(":100644 100755 1a2b 0000 M\x00a b.py\x00:100644 000000 1a2b 0000 D\x00:c\x00")
	f.Add(":100644 100644 1a2b 0000 M\x00")
	f.Add("\x00a\x00")
	f.Fuzz(func(t *testing.T, diff string) {
		found, err := parseDiff(diff)
		for i, items := 1, split(diff, "\x00"); err == nil && i <= len(items); i += 2 {
			expect.Equal(t, "has a status", found[items[i]].status != "", true)
			expectBelow(t, "/top", "/top/"+items[i])
		}
	})
}

func FuzzGitDirIsAFolderOfTheSource(f *testing.F) {
	for _, target := range []string{"../.git/modules/sub\r\n", "../..", "/", "../link", ".git"} {
		f.Add("gitdir: " + target)
	}
	top, err := filepath.EvalSymlinks(f.TempDir())
	expect.NoError(f, err)
	expect.NoError(f, os.MkdirAll(filepath.Join(top, ".git/modules/sub"), 0o755))
	expect.NoError(f, os.Mkdir(filepath.Join(top, "sub"), 0o755))
	expect.NoError(f, os.Symlink(f.TempDir(), filepath.Join(top, "link")))
	f.Fuzz(func(t *testing.T, pointer string) {
		project{t, top}.write("sub/.git", pointer)
		gitDir, err := findGitDir(top, "sub")
		if err != nil {
			return
		}
		gitDir, err = filepath.EvalSymlinks(gitDir)
		expect.NoError(t, err)
		expect.Contains(t, gitDir+"/", top+"/")
		_, err = os.ReadDir(gitDir)
		expect.NoError(t, err)
	})
}
