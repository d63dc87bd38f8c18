// Package sitetest makes builds for tests of a site, and reads its pages as a client does.
package sitetest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target/site"
)

// Now is the time of the calls that Run makes.
var Now = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

// Promote is the verdict on a build that is to be promoted.
var Promote = site.Verdict{
	Passed: true, Promote: true,
	Results: []site.Result{{Platform: "box", Python: "3.12", Status: "passed"}},
}

// Program returns the path of a program, and skips the test if there is none.
func Program(t testing.TB, name string) string {
	t.Helper()
	found, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("this test needs %s on PATH", name)
	}
	return found
}

// Exec starts a program with no settings of this machine for pip or uv, and so no index but those it is given.
func Exec(t testing.TB, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	isSetting := func(v string) bool { return strings.HasPrefix(v, "PIP_") || strings.HasPrefix(v, "UV_") }
	cmd.Dir = dir
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), isSetting), []string{
		"PIP_CONFIG_FILE=" + os.DevNull, "PIP_NO_CACHE_DIR=1", "PIP_DISABLE_PIP_VERSION_CHECK=1",
		"UV_NO_CONFIG=1", "UV_NO_CACHE=1", "UV_PYTHON_DOWNLOADS=never", "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1",
	}, env)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// Wheel writes a pure wheel whose module prints text. Headers are added to its METADATA.
func Wheel(t testing.TB, name, ver, text string, headers ...string) *wheel.Wheel {
	t.Helper()
	module := strings.ReplaceAll(wheel.Normalize(name), "-", "_")
	info := module + "-" + ver + ".dist-info/"
	headers = append([]string{
		"Metadata-Version: 2.1", "Name: " + name, "Version: " + ver, "Requires-Python: >=3.8",
	}, headers...)

	var content, record bytes.Buffer
	archive := zip.NewWriter(&content)
	add := func(name, text string) {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate})
		expect.NoError(t, err)
		_, err = entry.Write([]byte(text))
		expect.NoError(t, err)
		sum := sha256.Sum256([]byte(text))
		fmt.Fprintf(&record, "%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(sum[:]), len(text))
	}
	add(module+".py", fmt.Sprintf("print(%q)\n", text))
	add(info+"METADATA", strings.Join(headers, "\n")+"\n")
	add(info+"WHEEL", "Wheel-Version: 1.0\nGenerator: sitetest\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
	add(info+"RECORD", record.String()+info+"RECORD,,\n")
	expect.NoError(t, archive.Close())

	file := filepath.Join(t.TempDir(), module+"-"+ver+"-py3-none-any.whl")
	expect.NoError(t, os.WriteFile(file, content.Bytes(), 0o644))
	w, err := wheel.Open(file)
	expect.NoError(t, err)
	return w
}

// Sdist writes one that has only its PKG-INFO. No two have the same bytes.
func Sdist(t testing.TB, name, ver string) wheel.Dist {
	t.Helper()
	stem := strings.ReplaceAll(wheel.Normalize(name), "-", "_") + "-" + ver
	info := "Metadata-Version: 2.2\nName: " + name + "\nVersion: " + ver + "\nSummary: " + rand.Text() + "\n"
	var content bytes.Buffer
	packer := gzip.NewWriter(&content)
	archive := tar.NewWriter(packer)
	expect.NoError(t, errors.Join(
		archive.AddFS(fstest.MapFS{stem + "/PKG-INFO": {Data: []byte(info)}}),
		archive.Close(), packer.Close(),
	))

	file := filepath.Join(t.TempDir(), stem+wheel.SdistSuffix)
	expect.NoError(t, os.WriteFile(file, content.Bytes(), 0o644))
	d, err := wheel.OpenSdist(file)
	expect.NoError(t, err)
	return d
}

// Run is a build with its wheels.
type Run struct {
	site.Build
	Files []site.File
}

// NewRun builds a commit of Demo.Lib on main, in each variant or else in none. Its module prints text.
func NewRun(t testing.TB, date, sha, text string, variants ...string) Run {
	t.Helper()
	r := Run{Build: site.Build{
		Run: rand.Text(), Project: "Demo.Lib", Version: "1.2.dev" + strings.ReplaceAll(date, "-", "") + "+g" + sha,
		Date: date, Commit: sha + strings.Repeat("0", 40-len(sha)), CommitTime: Now, Branch: "main",
	}}
	if len(variants) == 0 {
		variants = []string{""}
	}
	for _, variant := range variants {
		ver, err := version.WithVariant(r.Version, variant)
		expect.NoError(t, err)
		r.Files = append(r.Files, site.File{Dist: Wheel(t, r.Project, ver, text).Dist, Variant: variant, Python: "3.12"})
	}
	return r
}

// Of returns the run as one of another project, whose lanes give its wheel and the named helpers.
func (r Run) Of(t testing.TB, project string, helpers ...string) Run {
	t.Helper()
	lanes := r.Files
	r.Project, r.Files = project, nil
	for _, f := range lanes {
		for _, name := range append([]string{project}, helpers...) {
			r.Files = append(r.Files, site.File{
				Dist: Wheel(t, name, f.Version, f.SHA256).Dist, Variant: f.Variant, Python: f.Python,
			})
		}
	}
	return r
}

// Publish stages the run and concludes it.
func (r Run) Publish(t testing.TB, s site.Site, v site.Verdict) error {
	if _, err := s.Stage(t.Context(), r.Build, r.Files, Now); err != nil {
		return err
	}
	_, _, err := s.Conclude(t.Context(), r.Build, v, Now)
	return err
}

// Path is where the run's first wheel lies in the channel nightly.
func (r Run) Path() string { return "nightly/files/" + r.Files[0].SHA256 + "/" + r.Files[0].File }

var hrefs = regexp.MustCompile(`<a href="([^"]*)"`)

// Links returns the paths in the store of the files that the page of a folder lists.
func Links(t testing.TB, files store.Store, dir string) []string {
	t.Helper()
	return slices.DeleteFunc(AllLinks(t, files, dir), func(link string) bool { return path.Ext(link) == ".html" })
}

// AllLinks also has the pages that it links to.
func AllLinks(t testing.TB, files store.Store, dir string) []string {
	t.Helper()
	page, err := files.Get(t.Context(), dir+"index.html")
	expect.NoError(t, err)
	var links []string
	for _, match := range hrefs.FindAllSubmatch(page, -1) {
		link, err := url.Parse(html.UnescapeString(string(match[1])))
		expect.NoError(t, err)
		if link.Path == "" || strings.HasSuffix(link.Path, "/") {
			link.Path += "index.html"
		}
		links = append(links, path.Join(dir, link.Path))
	}
	return links
}

// Paths returns the set of files in a store.
func Paths(t testing.TB, files store.Store) map[string]bool {
	t.Helper()
	entries, err := files.List(t.Context(), "")
	expect.NoError(t, err)
	paths := map[string]bool{}
	for _, entry := range entries {
		paths[entry.Path] = true
	}
	return paths
}

// CheckLinks ends the test unless every link resolves and no page lists a wheel's name twice.
func CheckLinks(t testing.TB, files store.Store) {
	t.Helper()
	paths := Paths(t, files)
	for page := range paths {
		dir, isPage := strings.CutSuffix(page, "index.html")
		if !isPage || paths[dir+site.Badge] { // a health page lists no file
			continue
		}
		names := map[string]bool{}
		channel, _, _ := strings.Cut(dir, "/")
		for _, link := range AllLinks(t, files, dir) {
			if link == channel+"/index.html" && !paths[channel+"/cache.json"] {
				continue // the channel's first writer was killed before its last page
			}
			if !paths[link] || site.IsWheelFile(link) && strings.HasSuffix(link, ".whl") && !paths[link+".metadata"] {
				t.Fatalf("%s links to %s, which is not all there", page, link)
			}
			if name := path.Base(link); names[name] {
				t.Fatalf("%s lists %s twice", page, name)
			} else if strings.HasSuffix(name, ".whl") {
				names[name] = true
			}
		}
	}
}

// Fill gives a site a promoted build on each of the nights before Now. To be quick it
// publishes each to a site of its own, and lets one last run make the pages for all.
func Fill(t testing.TB, s site.Site, nights int) {
	t.Helper()
	for ago := nights; ago > 0; ago-- {
		r := NewRun(t, Now.AddDate(0, 0, -ago).Format(time.DateOnly), fmt.Sprintf("a%06d", ago), "")
		if ago == 1 {
			expect.NoError(t, r.Publish(t, s, Promote))
			return
		}
		dir := t.TempDir()
		alone := site.Site{Store: store.Folder(dir), Channel: s.Channel}
		expect.NoError(t, r.Publish(t, alone, Promote))
		for name := range Paths(t, alone.Store) {
			if site.IsWheelFile(name) || strings.Contains(name, "/records/") {
				content, err := os.ReadFile(filepath.Join(dir, name))
				expect.NoError(t, err)
				expect.NoError(t, s.Store.Put(t.Context(), name, bytes.NewReader(content), int64(len(content))))
			}
		}
	}
}
