package site

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan/version"
)

// simpleAPI is the version of the simple repository API that PEP 700 defines.
const simpleAPI = "1.1"

var simpleMeta = map[string]string{"api-version": simpleAPI, "_generator": generator}

type jsonFile struct {
	Filename       string            `json:"filename"`
	URL            string            `json:"url"`
	Hashes         map[string]string `json:"hashes"`
	RequiresPython string            `json:"requires-python,omitempty"`
	CoreMetadata   map[string]string `json:"core-metadata,omitempty"`
	Size           int64             `json:"size"`
	UploadTime     string            `json:"upload-time"`
	Yanked         string            `json:"yanked,omitempty"`
}

func (f file) uploadTime() string { return f.Uploaded.UTC().Format(time.RFC3339) }

// simpleListings decides what the projects of simple/ list: every yanked promotion, and
// the newest other of each public version, since pip would choose among those by their hashes.
func (st *state) simpleListings() listings {
	public := func(h holding) string {
		if _, present := st.link(h); !present || h.record.Kind != promoted {
			return ""
		}
		return variantDir(h.Variant) + version.Public(h.record.Build.Version)
	}
	simple, newest := listings{}, st.newest(public)
	for h := range st.holdings() {
		offered := slices.ContainsFunc(newest[public(h)], func(n holding) bool {
			return n.sameProject(h) && (h.yanked != "" || n.record.Build.Version == h.record.Build.Version)
		})
		if l, _ := st.link(h); offered {
			simple.add(variantDir(h.Variant)+simpleDir+wheel.Normalize(h.Project)+"/", l)
		}
	}
	return simple
}

// simplePages returns the pages of each variant's simple/, as HTML and as JSON.
func simplePages(projects listings) ([]page, error) {
	var pages []page
	add := func(dir string, asHTML []byte, document map[string]any) error {
		document["meta"] = simpleMeta
		asJSON, err := json.Marshal(document)
		pages = append(pages, page{path: dir + htmlIndex, content: asHTML}, page{path: dir + jsonIndex, content: asJSON})
		return err
	}

	roots := map[string][]string{}
	for _, dir := range slices.Sorted(maps.Keys(projects)) {
		root, name := path.Split(path.Clean(dir))
		roots[root] = append(roots[root], name)
		links := projects.sorted(dir)
		if err := add(dir, linkPage(dir, links), projectJSON(dir, name, links)); err != nil {
			return nil, err
		}
	}
	for root, names := range roots {
		var body []byte
		var listed []map[string]string
		for _, name := range names {
			body = fmt.Appendf(body, "<a href=\"%s/\">%[1]s</a><br>\n", name)
			listed = append(listed, map[string]string{"name": name})
		}
		if err := add(root, plainPage(root, body), map[string]any{"projects": listed}); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

func projectJSON(dir, name string, links []link) map[string]any {
	var files []jsonFile
	versions := map[string]bool{}
	for _, l := range links {
		versions[l.Version] = true
		f := jsonFile{
			Filename: l.Name, URL: l.href(dir), Hashes: map[string]string{"sha256": l.SHA256},
			RequiresPython: l.RequiresPython, Size: l.Size, UploadTime: l.uploadTime(), Yanked: l.yanked,
		}
		if l.hasMetadata() {
			f.CoreMetadata = map[string]string{"sha256": l.MetadataSHA256}
		}
		files = append(files, f)
	}
	return map[string]any{"name": name, "versions": slices.Sorted(maps.Keys(versions)), "files": files}
}
