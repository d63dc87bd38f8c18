package source

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/git"
)

// CopySuffix follows the checkout's folder in the name of its copy.
const CopySuffix = "-history"

var (
	// historyFiles are all that is taken from a repository's folder. Its logs, hooks and FETCH_HEAD may hold a login.
	historyFiles = regexp.MustCompile(`^(HEAD|objects|refs|reftable|packed-refs|shallow|index|sharedindex\..*|info)$`)
	// historySettings are those that git needs to read the history, and to know its branches and submodules.
	historySettings = regexp.MustCompile(`^(extensions\.\w+|submodule\.(.*\.)?(url|active)|branch\..*\.(remote|merge)|` +
		`remote\..*\.(url|fetch|promisor|partialclonefilter)|` +
		`core\.(repositoryformatversion|bare|worktree|filemode|symlinks|ignorecase|autocrlf|eol))$`)
	// loginFiles are what tools and CI's steps leave in a checkout.
	loginFiles = regexp.MustCompile(`^(\.git-credentials|git-credentials-.*|\.netrc|\.pypirc|gha-creds-.*\.json)$`)
	// loginInURL matches what comes before the host, and a query.
	loginInURL = regexp.MustCompile(`(://)[^/]*@|\?.*`)
)

// WithoutCredentials gives a copy of the checkout, as hard links, with all its history but no means to log in.
// It is made on first use.
func (c *Checkout) WithoutCredentials(ctx context.Context) (string, error) {
	dest := c.Dir + CopySuffix
	c.copying.Do(func() { c.copying.err = c.copyFolder(ctx, ".", dest) })
	if c.copying.err != nil {
		return "", fmt.Errorf("copy the checkout without its credentials: %w", c.copying.err)
	}
	return dest, nil
}

// copyFolder takes a path from the top. It finds the repositories by their content, as a submodule's has any name.
func (c *Checkout) copyFolder(ctx context.Context, folder, dest string) error {
	from, to := filepath.Join(c.Dir, folder), filepath.Join(dest, folder)
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	isRepository := has("HEAD") && has("objects") && !c.Tracks(filepath.Join(folder, "HEAD"))
	for _, e := range entries {
		name, path := e.Name(), filepath.Join(folder, e.Name())
		switch {
		case isRepository && name == "config":
			err = copySettings(ctx, filepath.Join(from, name), filepath.Join(to, name))
		case isRepository && name != "modules" && !historyFiles.MatchString(name):
		case loginFiles.MatchString(name) && !c.Tracks(path):
		case e.IsDir():
			err = c.copyFolder(ctx, path, dest)
		default:
			err = link(filepath.Join(from, name), filepath.Join(to, name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copySettings(ctx context.Context, from, to string) error {
	repo := git.Repo{Dir: "/"} // outside any repository, as one that is damaged would stop git
	listing, err := repo.Run(ctx, "config", "--file", from, "--no-includes", "--null", "--list")
	if err != nil {
		return err
	}
	var text strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for _, setting := range split(listing, "\x00") {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !historySettings.MatchString(key) {
			continue
		}
		dot := strings.LastIndex(key, ".")
		section, subsection, hasSubsection := strings.Cut(key[:dot], ".")
		if hasSubsection {
			section += ` "` + quote(loginInURL.ReplaceAllString(subsection, "$1")) + `"`
		}
		if !hasValue {
			value = "true"
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, key[dot+1:], quote(loginInURL.ReplaceAllString(value, "$1")))
	}
	return os.WriteFile(to, []byte(text.String()), 0o644)
}
