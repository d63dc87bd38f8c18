package scaffold

import (
	"regexp"
	"strings"
)

// sourceLink is how Dagger links to a file of a module that is a whole repository.
var sourceLink = regexp.MustCompile(
	`^https?://([\w.:-]+)/([\w.-]+/[\w.-]+?)(?:\.git)?/(?:tree|src)/([0-9a-f]{40,64})/\w+\.go`,
)

// WithOrigin names, in place of OWNER, the repository and the commit of a link to nightwheel's source.
// With the commit, a repository of that name on another host can only have the same code.
func WithOrigin(files map[string]string, link string) map[string]string {
	found := sourceLink.FindStringSubmatch(link)
	if found == nil {
		return files
	}
	host, repository, commit := found[1], found[2], found[3]
	advice := "This is the commit of nightwheel that wrote this file."
	var links []string
	if host == "github.com" {
		links = []string{
			"OWNER/nightwheel/main/", repository + "/" + commit + "/",
			"OWNER/nightwheel/blob/main/", repository + "/blob/" + commit + "/",
		}
	} else {
		advice += " It came from " + host + "; the GitHub that runs this must have it too."
	}
	replacer := strings.NewReplacer(append(links,
		"Replace OWNER with the GitHub user or organisation that hosts nightwheel.", advice,
		"OWNER/nightwheel@main", repository+"@"+commit,
		"OWNER/nightwheel/.github/workflows/spread.yml@main", repository+"/.github/workflows/spread.yml@"+commit,
	)...)
	named := map[string]string{}
	for path, text := range files {
		named[path] = replacer.Replace(text)
	}
	return named
}
