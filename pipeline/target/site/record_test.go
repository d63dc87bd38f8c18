package site

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func FuzzAcceptedRecordStaysInItsFolders(f *testing.F) {
	seeds, _ := filepath.Glob("testdata/format1/nightly/records/*.json")
	for _, seed := range seeds {
		raw, err := os.ReadFile(seed)
		expect.NoError(f, err)
		f.Add(string(raw))
		f.Add(strings.Replace(string(raw), `"sha256":"`, `"sha256":"../../other/files/`, 1))
	}
	f.Fuzz(func(t *testing.T, raw string) {
		r, err := decode("record.json", []byte(raw))
		if err != nil || r.Kind == yanked {
			return
		}
		for _, wheel := range r.Files {
			expect.Equal(t, "the folder above the wheel's", path.Dir(path.Dir(wheel.path()))+"/", filesDir)
			for _, name := range []string{wheel.path(), simpleDir + wheel.Project, variantDir(wheel.Variant) + r.Build.Date, commitDir + r.Build.Commit} {
				expect.Equal(t, name+" is a plain path", fs.ValidPath(name), true)
			}
		}
	})
}

func FuzzBranchGetsASafeFolderOfItsOwn(f *testing.F) {
	long := strings.Repeat("é/", 40)
	for _, seed := range [][2]string{{"main", "main/"}, {"../..", "~2E./~2E."}, {"", "~"}, {"a/index.html", "a b"}, {long + "a", long + "b"}} {
		f.Add(seed[0], seed[1])
	}
	safe := regexp.MustCompile(`^ref/([\w~-][\w~.-]{0,254}/)+$`)
	f.Fuzz(func(t *testing.T, branch, other string) {
		dir := branchDir(branch)
		if !safe.MatchString(dir) || strings.Contains(dir, "/"+htmlIndex+"/") {
			t.Errorf("%q gets the folder %q", branch, dir)
		}
		if branch != other && dir == branchDir(other) {
			t.Errorf("%q and %q share %q", branch, other, dir)
		}
	})
}
