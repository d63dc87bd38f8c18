package scripts_test

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/expect"
)

func entryPoints(text string) map[string]string { return map[string]string{"entry_points.txt": text} }

var wheelCases = map[string]struct {
	sample
	want report
}{
	"sound": {sample{
		platform: "manylinux_2_17_x86_64.manylinux2014_x86_64",
		fields: "Summary: " + strings.Repeat("é", 512) + "\nAuthor-email: \"Doe, J.\" <j@example.com>\nMaintainer-email: a@example.com, b@example.com\n" +
			"Project-URL: " + strings.Repeat("x", 32) + ", https://example.com/a b?c#d\nClassifier: Typing :: Typed\nDynamic: license-file\n" +
			"Requires-Dist: numpy>=2; extra == 'a'\nLicense-Expression: MIT\nLicense-File: a/COPYING\n\nTitle\n=====\n\nText.\n",
		distInfo: map[string]string{"licenses/a/COPYING": "", "entry_points.txt": "[console_scripts]\na-b = a:b\nA-B = a:b\n[plugins]\nany name = a:b\n"},
	}, report{}},
	"old backend": {sample{format: "2.1", fields: "Home-page: UNKNOWN\nAuthor-email: \nLicense-File: COPYING\n\nUNKNOWN\n\n"}, report{}},
	"markdown":    {sample{fields: "Description-Content-Type: text/markdown\n\n`open\n"}, report{}},
	"no bomb":     {sample{header: func(h *zip.FileHeader) { h.UncompressedSize64 = 63 << 20 }}, report{}},

	"bad requirement": {sample{fields: "Requires-Dist: numpy>=>2\n"}, refused("twine would refuse")},
	"two lines":       {sample{fields: "Summary: one\n two\n"}, refused("twine would refuse")},
	"dynamic version": {sample{fields: "Dynamic: Version\n"}, refused("twine would refuse")},
	"unknown format":  {sample{format: "9.9"}, refused("twine would refuse")},
	"no metadata":     {sample{distInfo: map[string]string{"METADATA": ""}}, refused("twine would refuse")},
	"new format":      {sample{format: "2.6"}, remarked("Metadata-Version 2.6")},

	"direct URL":     {sample{fields: "Requires-Dist: core @ https://example.com/core.zip\n"}, refused("dependency core is a direct URL")},
	"provides":       {sample{fields: "Provides-Dist: a b\n"}, refused("'a b' is not a requirement")},
	"classifiers":    {sample{fields: "Classifier: Topic :: Nightly\nClassifier: Private :: No\nClassifier: Topic :: Communications :: Chat :: AOL Instant Messenger\n"}, refused("is unknown", "forbids an upload", "is deprecated")},
	"long summary":   {sample{fields: "Summary: " + strings.Repeat("x", 513) + "\n"}, refused("513 characters")},
	"address":        {sample{fields: "Author-email: J <j@localhost>\n"}, refused("'j@localhost' is not an e-mail address")},
	"addresses":      {sample{fields: "Maintainer-email: a@example.com, b@localhost\n"}, remarked("'b@localhost'")},
	"URLs":           {sample{fields: "Home-page: example.com\nDownload-URL: ftp://example.com\nProject-URL: Docs, https://example.com:99999\n"}, refused("'example.com'", "ftp:", ":99999")},
	"label":          {sample{fields: "Project-URL: " + strings.Repeat("x", 33) + ", https://example.com\n"}, refused("33 characters")},
	"description":    {sample{fields: "\nText.\n\n`open\n"}, refused("does not render as reStructuredText (line 3")},
	"two licences":   {sample{fields: "License: MIT\nLicense-Expression: MIT\n"}, refused("both License and")},
	"licence file":   {sample{fields: "License-File: COPYING\n", distInfo: map[string]string{"COPYING": ""}}, refused("License-File COPYING")},
	"dynamic itself": {sample{fields: "Dynamic: Dynamic\n"}, refused("lists itself")},

	"local version": {sample{version: "1+cpu"}, refused("local part +cpu")},
	"long version":  {sample{version: "1" + strings.Repeat(".1", 64)}, refused("version is over 128")},
	"long name":     {sample{project: strings.Repeat("x", 226)}, refused("name is over 246")},
	"spelling":      {sample{project: "Demo.Kit"}, refused("'demo_kit-'")},
	"platform":      {sample{platform: "linux_x86_64.musllinux_1_2_aarch64.macosx_14_2_arm64"}, refused("linux_x86_64;", "macosx_14_2_arm64;")},
	"stdlib":        {sample{project: "asyncio"}, refused("standard library")},

	"command":       {sample{distInfo: entryPoints("[gui_scripts]\nbin/tool = a:b\n")}, refused("'bin/tool'")},
	"command twice": {sample{distInfo: entryPoints("[console_scripts]\na = a:b\na = a:c\n")}, refused("entry points cannot be read")},

	"no RECORD":     {sample{header: func(h *zip.FileHeader) { h.Name = "RECORD" }}, refused(".dist-info/RECORD")},
	"bzip2":         {sample{header: func(h *zip.FileHeader) { h.Method = 12 }}, refused("other than deflate")},
	"descriptor":    {sample{header: func(h *zip.FileHeader) { h.Flags = 0x8 }}, refused("data descriptors")},
	"entry comment": {sample{header: func(h *zip.FileHeader) { h.Comment = "x" }}, refused("zip comments")},
	"last comment":  {sample{comment: "x"}, remarked("zip comment")},
	"bomb":          {sample{header: func(h *zip.FileHeader) { h.UncompressedSize64 = 65 << 20 }}, refused("times its size")},
}

// One process vets all the wheels, as starting Python takes longer than any rule.
func TestWheelsMeetPyPIsRulesOnlyOnAWarehouse(t *testing.T) {
	t.Parallel()
	args, paths := []string{"wheels"}, map[string]string{}
	for name, c := range wheelCases {
		c.project = cmp.Or(c.project, fmt.Sprint("case", len(args)))
		paths[name] = c.write(t)
		args = append(args, paths[name])
	}
	strict, lenient := warehouse(t, http.NotFound).vet(t, args...), private(t).vet(t, args...)
	for name, c := range wheelCases {
		t.Run(name, func(t *testing.T) {
			strict.about(paths[name]).expect(t, c.want)
			if !slices.Contains(c.want.Refusals, "twine would refuse") {
				c.want = remarked(slices.Concat(c.want.Refusals, c.want.Remarks)...)
			}
			lenient.about(paths[name]).expect(t, c.want)
		})
	}
}

func TestAFindingIsOneSentence(t *testing.T) {
	t.Parallel()
	expect.List(t, private(t).vet(t, "wheels", sample{version: "1+cpu"}.write(t)).Remarks,
		"PyPI would refuse demo-1+cpu-py3-none-any.whl because its version has the local part +cpu; leave that part out.")
}

func TestWhatPyPITookPasses(t *testing.T) {
	t.Parallel()
	x, args := warehouse(t, answer(200, "")), []string{"wheels"}
	folders, err := x.python(t, "-c", `import importlib.metadata as m
for name in "twine requests packaging docutils rich keyring pygments urllib3".split():
    print(m.distribution(name)._path)`)
	expect.NoError(t, err)
	for folder := range strings.Lines(folders) {
		folder = strings.TrimSpace(folder)
		s, installed := sample{distInfo: map[string]string{}}, os.DirFS(folder)
		s.project, s.version, _ = strings.Cut(strings.TrimSuffix(filepath.Base(folder), ".dist-info"), "-")
		expect.NoError(t, fs.WalkDir(installed, ".", func(path string, _ fs.DirEntry, err error) error {
			if content, err := fs.ReadFile(installed, path); err == nil {
				s.distInfo[path] = string(content)
			}
			return err
		}))
		args = append(args, s.write(t))
	}
	x.vet(t, args...).expect(t, report{})
}

func TestARewrittenWheelPasses(t *testing.T) {
	t.Parallel()
	s := sample{project: "Demo.Kit", version: "1+cpu", platform: "linux_x86_64", comment: "x"}
	s.header = func(h *zip.FileHeader) { h.Flags, h.Comment = 0x8, "x" }
	s.distInfo = map[string]string{
		"METADATA":       "Metadata-Version: 2.4\nName: Demo.Kit\nVersion: 1+cpu\nLicense-File: COPYÉ\n",
		"WHEEL":          "Wheel-Version: 1.0\nTag: py3-none-linux_x86_64\n",
		"licenses/COPYÉ": "",
	}
	var record strings.Builder
	for name, content := range s.distInfo {
		sum := sha256.Sum256([]byte(content))
		fmt.Fprintf(&record, "Demo.Kit-1+cpu.dist-info/%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(sum[:]), len(content))
	}
	s.distInfo["RECORD"] = record.String()
	w, err := wheel.Open(s.write(t))
	expect.NoError(t, err)
	w, err = w.Rewrite(t.TempDir(), wheel.Change{Name: w.Name, Version: "1", Platform: "manylinux_2_28_x86_64"})
	expect.NoError(t, err)
	warehouse(t, http.NotFound).vet(t, "wheels", w.Path).expect(t, report{})
}

func TestWhatTheIndexHoldsCanStopAnUpload(t *testing.T) {
	t.Parallel()
	holds := func(file string, size int64, days int) string {
		uploaded := time.Now().UTC().AddDate(0, 0, -days).Format(time.RFC3339Nano)
		return fmt.Sprintf(`{"files": [{"filename": %q, "size": %d, "upload-time": %q}]}`, file, size, uploaded)
	}
	cases := map[string]struct {
		page string
		want report
	}{
		"argparse":    {`{"files": []}`, report{}},
		"archived":    {`{"project-status": {"status": "archived"}}`, refused("is archived")},
		"quarantined": {`{"project-status": {"status": "quarantined"}}`, refused("is quarantined")},
		"full":        {holds("full-0.9.tar.gz", 10<<30, 99), remarked("10.0 GiB")},
		"closed":      {holds("closed-1.0.0.tar.gz", 1, 15), refused("over 14 days old")},
		"open":        {holds("open-1.0-cp313-cp313-win32.whl", 1, 13), report{}},
		"done":        {holds("done-1.0-py3-none-any.whl", 10<<30, 15), report{}},
		"garbled":     {"{", remarked("could not be asked")},
	}
	x := warehouse(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.Header.Get("Accept"))
		answer(200, cases[filepath.Base(r.URL.Path)].page)(w, r)
	})
	args := []string{"wheels"}
	for name := range cases {
		args = append(args, sample{project: name}.write(t))
	}
	got := x.vet(t, args...)
	for name, c := range cases {
		got.about(name+"-1.0-py3-none-any.whl").expect(t, c.want)
	}
}
