package artifacts

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

func TestFinishedArtifactsHaveNamesThatGitHubTakes(t *testing.T) {
	folder := Folder{Dir: t.TempDir(), Redactor: secret.NewRedactor()}
	long := strings.Repeat("é:", 80) + ".txt"
	kept := []string{"12:30/a|b?.log", "a:b", "a%3Ab", "***.txt", "new\nline\r", `"<\>"`, "latin\xe9", "données [1].txt", long, ":" + long}
	for _, name := range kept {
		expect.NoError(t, folder.Write("kept/"+name, name))
	}
	_, err := folder.Finish(record.Run{}, nil)
	expect.NoError(t, err)

	names := map[string]string{}
	files := os.DirFS(folder.Path("kept"))
	expect.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := fs.ReadFile(files, name)
			names[string(content)] = name
			expect.Equal(t, name+" is refused", strings.ContainsAny(name, "\":<>|*?\r\n"), false)
		}
		return err
	}))
	expect.Equal(t, "files", len(names), len(kept))
	expect.List(t, []string{names[kept[0]], names["a%3Ab"], names["latin\xe9"], names["données [1].txt"]}, "12%3A30/a%7Cb%3F.log", "a%3Ab", "latin%E9", "données [1].txt")
	expect.Contains(t, names[long], "%3A.txt")
}
