package pages

import (
	"cmp"
	"fmt"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/backend"
)

// Git holds the keys of a site on a branch.
type Git struct {
	Place
	// The repository's HTTPS address. Default: the one that GitHub Actions runs in.
	Repo string `toml:"repo" is:"url"`
	// The branch that holds the site.
	Branch string `toml:"branch" is:"ref"`
	// The account that pushes.
	User string `toml:"user" is:"word"`
	// The secret that holds the token or password.
	Token string `toml:"token" is:"secret"`
	// Whether pruned wheels are taken out of the branch's history, which rewrites it.
	RewriteHistory bool `toml:"rewrite-history"`
	// The largest file that the branch takes.
	MaxFileSize config.Size `toml:"max-file-size"`
	// The largest site that the branch takes.
	MaxSiteSize config.Size `toml:"max-site-size"`
}

// GitDefaults are those of GitHub Pages.
func GitDefaults(s config.Site, ci config.CI) *Git {
	g := &Git{
		Place:  Place{URL: s.URL, Health: s.Health},
		Branch: "gh-pages", User: "x-access-token", Token: "GITHUB_TOKEN",
		MaxFileSize: 100 << 20, MaxSiteSize: 1 << 30,
	}
	if ci.Server != "" && ci.Repository != "" {
		g.Repo = strings.TrimSuffix(ci.Server, "/") + "/" + ci.Repository + ".git"
	}
	return g
}

// Secrets names the token.
func (g *Git) Secrets() []config.Secret { return []config.Secret{{Name: g.Token}} }

// Vet requires a repository only of a run that writes to it.
func (g *Git) Vet(t plan.Target, v plan.Vetting) {
	if g.Repo == "" && t.Stages {
		v.Refuse("repo", "is required, unless the env file has GITHUB_SERVER_URL and GITHUB_REPOSITORY")
	}
}

// Describe names the branch.
func (g *Git) Describe(t plan.Target, _ *plan.Plan) []plan.Field {
	return g.describe(t, cmp.Or(g.Repo, "the repository that CI runs in"),
		"branch "+g.Branch, words.When(g.RewriteHistory, "history rewritten"))
}

// Open gives the target.
func (g *Git) Open(t plan.Target, m target.Means) (target.Target, error) {
	b, err := g.open(t, m)
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (g *Git) open(t plan.Target, m target.Means) (branch, error) {
	if g.Repo == "" {
		return branch{}, fmt.Errorf("set publish.%s.repo: only in GitHub Actions does it have a default", t.Name)
	}
	host := backend.NewGit(backend.GitOptions{
		Repo: g.Repo, Branch: g.Branch, Prefix: g.Prefix, User: g.User, Token: m.Secrets.Token(g.Token), Dir: m.Scratch,
		RewriteHistory: g.RewriteHistory, MaxFileSize: int64(g.MaxFileSize), MaxSiteSize: int64(g.MaxSiteSize),
	})
	marked := &markedHost{Host: host}
	if g.URL != "" {
		host = marked
	}
	return branch{g.on(host, t, m), marked, g.Branch}, nil
}
