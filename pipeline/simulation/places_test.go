package simulation

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/sys/words"
)

// place is a site or the index.
type place struct {
	name     string
	branches []string
	releases bool

	// A site has content, and the index has uploads.
	content map[string][]byte
	uploads map[string]*file

	// before and now are what users got before the last call, and get after it.
	before, now view
	// earned has the files that a call which may promote here has seen pass.
	earned map[*file]bool
	// fallback is, for each lane, the other build that latest/ offered before its present one.
	fallback map[string]*file
	// reports are the nights that were written to its health page.
	reports []report
}

type report struct {
	*call
	red bool
}

func newPlace(name string, branches ...string) *place {
	return &place{
		name: name, branches: branches, content: map[string][]byte{}, uploads: map[string]*file{},
		earned: map[*file]bool{}, fallback: map[string]*file{},
	}
}

func (p *place) isIndex() bool { return p.name == "index" }

// view is what a user finds at a place.
type view struct {
	// listed are the files on the simple pages, of which some are marked as yanked.
	listed []*file
	yanked map[*file]bool
	// latest has each lane's nightly.
	latest map[string]*file
	// nights are the dates on the health page.
	nights map[string]bool
}

// offers reports whether pip could pick such a file.
func (v view) offers(wanted func(*file) bool) bool {
	return slices.ContainsFunc(v.listed, func(f *file) bool { return !v.yanked[f] && wanted(f) })
}

// holds reports whether a file can be downloaded.
func (p *place) holds(f *file) bool {
	if p.isIndex() {
		return slices.Contains(p.now.listed, f)
	}
	channel := cmp.Or(words.When(f.isRelease(), "release"), "nightly")
	return p.content[path.Join(channel, "files", f.sha, f.name)] != nil
}

// gives reports whether users can get such a file. Of one date's builds, a simple page lists only the newest.
func (w *world) gives(p *place, wanted func(*file) bool) bool {
	for _, f := range w.files {
		newer := func(other *file) bool { return other.date == f.date && other.compare(f.night) > 0 }
		if wanted(f) && p.earned[f] && p.holds(f) && p.now.offers(newer) {
			return true
		}
	}
	return p.now.offers(wanted)
}

func (w *world) look(p *place) view {
	v := view{yanked: map[*file]bool{}, latest: map[string]*file{}, nights: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(p.uploads)) {
		v.listed = append(v.listed, p.uploads[name])
	}
	for _, lane := range w.lanes {
		variant := words.When(lane == next, "next/")
		for _, channel := range []string{"nightly/", "release/"} {
			w.eachLink(p, channel+variant+"simple/kern/index.html", func(f *file, yanked bool) {
				v.listed, v.yanked[f] = append(v.listed, f), yanked
			})
		}
		w.eachLink(p, "nightly/"+variant+"latest/index.html", func(f *file, _ bool) { v.latest[lane] = f })
	}
	for name := range p.content {
		if strings.Contains(name, "/nights/") {
			v.nights[path.Base(name)[:len("2026-01-05")]] = true
		}
	}
	return v
}

// eachLink yields the files that a page links to, and that can be downloaded.
func (w *world) eachLink(p *place, page string, yield func(f *file, yanked bool)) {
	for line := range strings.Lines(string(p.content[page])) {
		if _, rest, isLink := strings.Cut(line, "#sha256="); isLink {
			if f := w.files[rest[:64]]; p.holds(f) {
				yield(f, strings.Contains(line, "data-yanked"))
			}
		}
	}
}

// bucket is a site's content, as one call can reach it.
type bucket struct {
	c *call
	p *place
}

func (b bucket) List(_ context.Context, prefix string) (entries []store.Entry, err error) {
	err = b.c.read(b.p.name, func() error {
		for name := range b.p.content {
			if strings.HasPrefix(name, prefix) {
				entries = append(entries, store.Entry{Path: name})
			}
		}
		return nil
	})
	return entries, err
}

func (b bucket) Get(_ context.Context, name string) (content []byte, err error) {
	err = b.c.read(b.p.name, func() error {
		if content = b.p.content[name]; content == nil {
			return fs.ErrNotExist
		}
		return nil
	})
	return content, err
}

func (b bucket) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	content, err := b.Get(ctx, name)
	return io.NopCloser(bytes.NewReader(content)), err
}

func (b bucket) Put(_ context.Context, name string, from io.Reader, size int64) error {
	return b.c.use(b.p.name, func() error {
		content := make([]byte, size)
		_, err := io.ReadFull(from, content)
		if b.p.content[name] = content; strings.Contains(name, "/nights/") {
			b.p.reports = append(b.p.reports, report{b.c, !bytes.Contains(content, []byte(`"status":"passed"`))})
		}
		return err
	})
}

func (b bucket) Delete(_ context.Context, name string) error {
	return b.c.use(b.p.name, func() error {
		delete(b.p.content, name)
		return nil
	})
}
