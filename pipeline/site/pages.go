package site

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"maps"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/version"
	"nightwheel/pipeline/wheel"
)

// generator stands in every page, so that others' pages are never deleted.
const generator = "nightwheel-site"

// page is a file that the records call for.
type page struct {
	path    string
	content []byte
	// yields is set if a page that someone else wrote stays in its place.
	yields bool
}

// link is a wheel on a page. One that lies beside the page, from before the
// site had records, has only a name.
type link struct {
	file
	// yanked is the reason, if the wheel was withdrawn.
	yanked string
}

// listings maps folders to their links, by file name.
type listings map[string]map[string]link

// add keeps the first link of each name.
func (ls listings) add(dir string, l link) {
	if ls[dir] == nil {
		ls[dir] = map[string]link{}
	}
	if _, taken := ls[dir][l.Name]; !taken {
		ls[dir][l.Name] = l
	}
}

func (ls listings) sorted(dir string) []link {
	return slices.SortedFunc(maps.Values(ls[dir]), func(a, b link) int { return cmp.Compare(a.Name, b.Name) })
}

// render returns every page, each after those that it links to.
func (st *state) render() ([]page, error) {
	flat, simple := st.listings()
	legacy := st.legacyWheels()
	var pages []page
	for dir, names := range legacy {
		recorded := flat[dir] != nil
		for _, name := range names {
			flat.add(dir, link{file: file{Name: name}})
		}
		if !recorded {
			pages = append(pages, page{path: dir + htmlIndex, content: linkPage(dir, flat.sorted(dir)), yields: true})
			delete(flat, dir)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(flat)) {
		pages = append(pages, page{path: dir + htmlIndex, content: linkPage(dir, flat.sorted(dir))})
	}
	indexes, err := simplePages(simple)
	if err != nil {
		return nil, err
	}
	fronts, err := st.frontPages(flat, slices.Sorted(maps.Keys(legacy)))
	return slices.Concat(pages, indexes, fronts), err
}

// listings decides what the --find-links pages and the projects of simple/ list.
func (st *state) listings() (flat, simple listings) {
	flat, simple = listings{}, listings{}
	latest := st.latest()
	refs := map[string]*record{}
	offered := map[[2]string]string{} // a variant and a public version, to the build's version

	for h := range st.holdings() {
		r, top := h.record, variantDir(h.Variant)
		l := link{file: st.listed(h.file), yanked: st.yanked(r.Build, h.Variant)}
		if !st.holds(l.file) {
			continue
		}

		if r.Kind == staged {
			flat.add(top+r.Build.Date+"/", l)
			flat.add(top+commitDir+r.Build.Commit+"/", l)
		}
		if r.Passed && r.Build.Branch != "" && l.yanked == "" {
			dir := top + branchDir(r.Build.Branch)
			if refs[dir] = cmp.Or(refs[dir], r); refs[dir] == r {
				flat.add(dir, l)
			}
		}
		if r == latest[h.Variant] {
			flat.add(top+latestDir, l)
		}
		if r.Kind == promoted {
			// pip would choose between two builds of a public version by their hashes.
			public := [2]string{h.Variant, version.Public(r.Build.Version)}
			if l.yanked == "" {
				offered[public] = cmp.Or(offered[public], r.Build.Version)
			}
			if l.yanked != "" || offered[public] == r.Build.Version {
				simple.add(top+simpleDir+wheel.Normalize(h.Project)+"/", l)
			}
		}
	}
	return flat, simple
}

// legacyWheels maps dated folders to the wheels that lie in them.
func (st *state) legacyWheels() map[string][]string {
	legacy := map[string][]string{}
	for name := range st.present {
		if dir, base := path.Split(name); strings.HasSuffix(base, ".whl") && datedFolder.MatchString(dir) {
			legacy[dir] = append(legacy[dir], base)
		}
	}
	return legacy
}

// linkPage writes wheels as PEP 503 has them, which --find-links reads too.
func linkPage(dir string, links []link) []byte {
	var body bytes.Buffer
	attribute := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&body, ` %s="%s"`, name, html.EscapeString(value))
		}
	}
	for _, l := range links {
		body.WriteString("<a")
		if l.SHA256 == "" {
			attribute("href", href("", l.Name))
		} else {
			attribute("href", href(dir, l.path())+"#sha256="+l.SHA256)
			attribute("data-requires-python", l.RequiresPython)
			attribute("data-core-metadata", "sha256="+l.MetadataSHA256)
			attribute("data-dist-info-metadata", "sha256="+l.MetadataSHA256)
			attribute("data-upload-time", l.uploadTime())
			attribute("data-yanked", l.yanked)
		}
		fmt.Fprintf(&body, ">%s</a><br>\n", html.EscapeString(l.Name))
	}
	return plainPage(dir, body.Bytes())
}

func plainPage(title string, body []byte) []byte {
	return fmt.Appendf(nil, `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta name="generator" content="%s">
<meta name="pypi:repository-version" content="%s">
<title>%s</title>
</head>
<body style="font: 1rem/1.8 system-ui, sans-serif; overflow-wrap: anywhere">
%s</body>
</html>
`, generator, simpleAPI, html.EscapeString(title), body)
}
