package pages

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/github"
)

// GitHub holds the keys of a site on a branch whose files are the assets of the repository's releases.
type GitHub struct{ Git }

// GitHubDefaults are those of a git target.
func GitHubDefaults(s config.Site, ci config.CI) *GitHub { return &GitHub{*GitDefaults(s, ci)} }

// Vet refuses a site that another target writes in the same run, since each would take the other's files for its own.
func (g *GitHub) Vet(t plan.Target, v plan.Vetting) {
	g.Git.Vet(t, v)
	for _, other := range v.Targets {
		if theirs, onGit := other.Keys.(interface{ place() string }); onGit && other.Name != t.Name &&
			theirs.place() == g.place() && slices.Contains(other.Takes, v.Facts.Kind()) {
			v.Refuse("", "writes its %s to the same site as target %s; "+
				"give it another branch or prefix, or leave one of them out", v.Facts.Kind(), other.Name)
		}
	}
}

func (g *Git) place() string {
	return fmt.Sprintf("%q", []string{strings.TrimSuffix(g.Repo, ".git"), g.Branch, g.Prefix})
}

// Describe names the repository.
func (g *GitHub) Describe(t plan.Target, p *plan.Plan) []plan.Field {
	release := cmp.Or(words.Prefixed("the release ", p.Facts.Tag), "a dated pre-release")
	return append(g.Git.Describe(t, p), plan.Field{Label: "files", Text: "the assets of " + release})
}

// Open gives the target.
func (g *GitHub) Open(t plan.Target, m target.Means) (target.Target, error) {
	b, err := g.open(t, m)
	if err != nil {
		return nil, err
	}
	repo, err := github.Open(g.Repo, m.Secrets.Token(g.Token))
	if err != nil {
		return nil, err
	}
	owner := fmt.Sprintf("<!-- nightwheel: %.8x -->",
		sha256.Sum256(fmt.Appendf(nil, "%q", []string{g.Branch, g.Prefix, b.settings.Channel, wheel.Normalize(m.Identity)})))
	return assets{b, repo, owner}, nil
}
