package github

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan/version"
)

// GitHub's limits on a release. A file must be smaller than MaxSize.
const (
	MaxSize   = 2 << 30
	MaxAssets = 1000
)

type asset struct {
	ID                  int64
	Name, State, Digest string
}

func (a asset) path() string { return fmt.Sprint("/releases/assets/", a.ID) }

// Link is where anyone gets an asset, once the release of that tag is published.
func (r *Repo) Link(tag, name string) string {
	return r.Web + "/releases/download/" + escapeTag(tag) + "/" + url.QueryEscape(name)
}

// Upload gives a release the files that it lacks. It replaces what an upload has left half
// finished, and other bytes in a draft, but nothing that people may have downloaded.
func (r *Repo) Upload(ctx context.Context, release Release, files []wheel.Dist) error {
	held, err := r.assets(ctx, release)
	if err == nil && release.Draft {
		err = r.dropLeftovers(ctx, held, files)
	}
	for _, f := range files {
		if err != nil {
			break
		}
		failed := false
		err = r.persist(ctx, func() (err error) {
			if failed {
				if held, err = r.assets(ctx, release); err != nil {
					return err
				}
			}
			failed = true
			return r.provide(ctx, release, f, held[f.File])
		})
	}
	return err
}

// IsOfPackages reports whether an asset is a wheel or an sdist of one of the files' packages.
func IsOfPackages(asset string, files []wheel.Dist) bool {
	project, number := wheel.SplitFileName(asset)
	return version.Valid(number) &&
		slices.ContainsFunc(files, func(f wheel.Dist) bool { return wheel.Normalize(f.Name) == project })
}

// Hashes maps a release's finished assets to their SHA-256, or to "" if GitHub gives none.
func (r *Repo) Hashes(ctx context.Context, release Release) (map[string]string, error) {
	held, err := r.assets(ctx, release)
	hashes := map[string]string{}
	for name, a := range held {
		if a.State == "uploaded" {
			hashes[name] = strings.TrimPrefix(a.Digest, "sha256:")
		}
	}
	return hashes, err
}

// dropLeftovers deletes the other files of these packages, which an attempt at another commit may have left.
func (r *Repo) dropLeftovers(ctx context.Context, held map[string]asset, files []wheel.Dist) error {
	for name, a := range held {
		if IsOfPackages(name, files) && !slices.ContainsFunc(files, func(f wheel.Dist) bool { return f.File == name }) {
			if err := r.delete(ctx, a.path()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Repo) provide(ctx context.Context, release Release, f wheel.Dist, old asset) error {
	switch whole := old.State == "uploaded"; {
	case whole && old.Digest == "sha256:"+f.SHA256:
		return nil
	case whole && !release.Draft:
		return refusal{text: fmt.Sprintf("the release %s has a %s that is not known to be this run's: "+
			"publish the run that made it (rerun --from), or delete it there", release.Tag, f.File)}
	case old.ID != 0:
		if err := r.delete(ctx, old.path()); err != nil {
			return err
		}
	}
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	var made asset
	address, _, _ := strings.Cut(release.UploadURL, "{")
	if _, err := r.send(ctx, http.MethodPost, address+"?name="+url.QueryEscape(f.File),
		io.NewSectionReader(file, 0, f.Size), "application/octet-stream", &made); err != nil {
		return fmt.Errorf("upload %s: %w", f.File, err)
	}
	if made.Name != f.File {
		return refusal{text: fmt.Sprintf("GitHub has renamed %s to %s, which pip cannot read: "+
			"use a version with no epoch", f.File, made.Name)}
	}
	return nil
}

func (r *Repo) assets(ctx context.Context, release Release) (map[string]asset, error) {
	all, err := list[asset](ctx, r, release.path()+"/assets")
	if err != nil {
		return nil, err
	}
	held := map[string]asset{}
	for _, a := range all {
		held[a.Name] = a
	}
	return held, nil
}
