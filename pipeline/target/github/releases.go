package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

// Release is one of a repository's. Only those who may push see a draft.
type Release struct {
	ID         int64  `json:"id,omitempty"`
	Tag        string `json:"tag_name"`
	Name       string `json:"name"`
	Body       string `json:"body"`
	Draft      bool   `json:"draft"`
	Prerelease bool   `json:"prerelease"`
	// Immutable is set once it can take no more assets.
	Immutable bool   `json:"immutable,omitempty"`
	UploadURL string `json:"upload_url,omitempty"`
}

func (r Release) path() string { return fmt.Sprint("/releases/", r.ID) }

// IsPrivate reads the repository, which also proves the token.
func (r *Repo) IsPrivate(ctx context.Context) (bool, error) {
	var repo struct{ Private bool }
	if err := r.call(ctx, http.MethodGet, "", nil, &repo); err != nil {
		return false, fmt.Errorf("cannot read %s; check the target's repo and token: %w", r.Web, err)
	}
	return repo.Private, nil
}

// CommitOf gives the commit that a tag names there, or "" if there is no such tag.
func (r *Repo) CommitOf(ctx context.Context, tag string) (string, error) {
	var commit struct{ SHA string }
	err := r.call(ctx, http.MethodGet, "/commits/tags/"+escapeTag(tag), nil, &commit)
	if refusedWith(err, http.StatusNotFound) || refusedWith(err, http.StatusUnprocessableEntity) {
		return "", nil
	}
	return commit.SHA, err
}

// escapeTag keeps the slashes.
func escapeTag(tag string) string { return (&url.URL{Path: tag}).EscapedPath() }

// Releases lists all, drafts too.
func (r *Repo) Releases(ctx context.Context) ([]Release, error) {
	return list[Release](ctx, r, "/releases")
}

// Draft gives the release that has the wanted one's tag, or else makes that as a draft.
// Asking by the tag would find no draft.
func (r *Repo) Draft(ctx context.Context, wanted Release) (release Release, _ error) {
	wanted.Draft = true
	err := r.persist(ctx, func() error {
		all, err := r.Releases(ctx)
		if err != nil {
			return err
		}
		// Several drafts can have one tag, beside the one release that is published.
		for _, draft := range []bool{false, true} {
			if i := slices.IndexFunc(all, func(o Release) bool { return o.Tag == wanted.Tag && o.Draft == draft }); i >= 0 {
				release = all[i]
				return nil
			}
		}
		return r.callOnce(ctx, http.MethodPost, "/releases", wanted, &release)
	})
	return release, err
}

// Publish shows a draft to all. If the repository lacks its tag, that is made at the tip of the branch.
func (r *Repo) Publish(ctx context.Context, release Release, branch string) error {
	change := map[string]any{"draft": false, "prerelease": release.Prerelease, "make_latest": "false"}
	if branch != "" {
		change["target_commitish"] = branch
	}
	return r.change(ctx, release, change)
}

// Hide makes a release a draft again.
func (r *Repo) Hide(ctx context.Context, release Release) error {
	return r.change(ctx, release, map[string]any{"draft": true})
}

// MakeLatest puts a release on the repository's front page.
func (r *Repo) MakeLatest(ctx context.Context, release Release) error {
	return r.change(ctx, release, map[string]any{"make_latest": "true"})
}

// change names the tag again, which a draft may otherwise lose.
func (r *Repo) change(ctx context.Context, release Release, fields map[string]any) error {
	fields["tag_name"] = release.Tag
	return r.call(ctx, http.MethodPatch, release.path(), fields, nil)
}

// Remove deletes a release, and then its tag, which an immutable release would hold on to.
func (r *Repo) Remove(ctx context.Context, release Release) error {
	if err := r.delete(ctx, release.path()); err != nil {
		return err
	}
	err := r.delete(ctx, "/git/refs/tags/"+escapeTag(release.Tag))
	if refusedWith(err, http.StatusUnprocessableEntity) {
		return nil // a draft has none
	}
	return err
}

func (r *Repo) delete(ctx context.Context, path string) error {
	if err := r.call(ctx, http.MethodDelete, path, nil, nil); !refusedWith(err, http.StatusNotFound) {
		return err
	}
	return nil
}
