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

func (l link) href(dir string) string { return cmp.Or(l.URL, href(dir, l.path())) }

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
	flat, notes := st.flatListings()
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
	builds := st.describeBuilds(flat)
	described := buildsByPage(builds)
	for _, dir := range slices.Sorted(maps.Keys(flat)) {
		if described[dir] == nil {
			pages = append(pages, page{path: dir + htmlIndex, content: linkPage(dir, flat.sorted(dir), notes[dir]...)})
			continue
		}
		p, err := st.buildsPage(dir, described[dir], flat.sorted(dir))
		if err != nil {
			return nil, err
		}
		pages = append(pages, p)
	}
	indexes, err := simplePages(st.simpleListings())
	if err != nil {
		return nil, err
	}
	fronts, err := st.frontPages(builds, slices.Sorted(maps.Keys(legacy)))
	return slices.Concat(pages, st.newestFiles(), indexes, fronts), err
}

// link returns what pages show for a holding, and whether that is in the store.
func (st *state) link(h holding) (_ link, present bool) {
	l := link{file: st.listed(h.record, h.file), yanked: h.yanked}
	return l, st.holds(l.file)
}

// flatListings decides what the --find-links pages list. The notes say why a latest/ or
// a ref/ lacks a project. Such a page stays even if it is empty, so that pip can fetch it.
func (st *state) flatListings() (flat listings, notes map[string][]string) {
	flat, notes = st.stagedListings(), map[string][]string{}
	for h := range st.holdings() {
		if l, present := st.link(h); present && h.record.Kind == promoted {
			flat.add(variantDir(h.Variant)+promotedDir, l)
		}
	}
	newest := st.newest(st.refFolder)
	for _, h := range st.latest() {
		dir := variantDir(h.Variant) + latestDir
		newest[dir] = append(newest[dir], h)
	}
	for dir, holdings := range newest {
		flat[dir] = map[string]link{}
		for _, h := range holdings {
			wheels, why := st.offered(h)
			for _, f := range wheels {
				flat.add(dir, link{file: f})
			}
			if why != "" {
				notes[dir] = append(notes[dir], why)
			}
		}
	}
	return flat, notes
}

// refFolder returns the ref/ that a holding may be on, or "".
func (st *state) refFolder(h holding) string {
	if _, present := st.link(h); !present || !h.record.Passed || h.record.Build.Branch == "" {
		return ""
	}
	return variantDir(h.Variant) + branchDir(h.record.Build.Branch)
}

// offered returns the wheels that a latest/ or a ref/ lists for a project's newest, or why it lists none.
func (st *state) offered(h holding) (wheels []file, why string) {
	if h.yanked != "" {
		return nil, fmt.Sprintf("Every build of %s that belongs here is yanked. The reason for the newest: %s",
			h.record.Build.Project, h.yanked)
	}
	for _, f := range filesOf(st.heldWith(h)) {
		if f = st.listed(h.record, f); st.holds(f) {
			wheels = append(wheels, f)
		}
	}
	if len(wheels) == 0 {
		return nil, fmt.Sprintf("The wheels of the newest build of %s are no longer on the site.", h.record.Build.Project)
	}
	return wheels, ""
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
func linkPage(dir string, links []link, notes ...string) []byte {
	var body bytes.Buffer
	for _, note := range notes {
		fmt.Fprintf(&body, "<p>%s</p>\n", html.EscapeString(note))
	}
	body.WriteString(linkList(dir, links))
	return plainPage(dir, body.Bytes())
}

func linkList(dir string, links []link) string {
	var body strings.Builder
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
			attribute("href", l.href(dir)+"#sha256="+l.SHA256)
			attribute("data-requires-python", l.RequiresPython)
			if l.hasMetadata() {
				attribute("data-core-metadata", "sha256="+l.MetadataSHA256)
				attribute("data-dist-info-metadata", "sha256="+l.MetadataSHA256)
			}
			attribute("data-upload-time", l.uploadTime())
			attribute("data-yanked", l.yanked)
		}
		fmt.Fprintf(&body, ">%s</a><br>\n", html.EscapeString(l.Name))
	}
	return body.String()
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
