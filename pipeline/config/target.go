package config

import (
	"reflect"
	"slices"
	"strings"
)

// The kinds of target.
const (
	GitTarget      = "git"
	S3Target       = "s3"
	PyPITarget     = "pypi"
	RegistryTarget = "registry"
)

// Target is a place to publish to.
type Target struct {
	Name string `toml:"-"`

	// The kind: git, s3, pypi or registry.
	Type string `toml:"type" enum:"git,s3,pypi,registry"`
	// Whether its failure fails the run.
	Required bool `toml:"required"`
	// The branches whose builds it promotes, as globs.
	Branches []string `toml:"branches" is:"glob"`
	// The only repository whose runs it takes, as OWNER/NAME.
	Repository string `toml:"repository" is:"owner/name"`
	// git, s3: the public address; default: site.url. pypi: where twine uploads; default: twine's own.
	URL string `toml:"url" for:"git,s3,pypi" is:"url"`
	// git, pypi, registry: the account.
	User string `toml:"user" for:"git,pypi,registry" is:"word"`
	// git, pypi, registry: the secret that holds the token or password.
	Token string `toml:"token" for:"git,pypi,registry" is:"secret"`
	// git, s3: the folder that holds the channel.
	Prefix string `toml:"prefix" for:"git,s3" is:"path"`

	// git: the repository's HTTPS address. Default: the one that GitHub Actions runs in.
	Repo string `toml:"repo" for:"git" is:"url"`
	// git: the branch.
	Branch string `toml:"branch" for:"git" is:"ref"`
	// git: take pruned wheels out of the branch's history, which rewrites it.
	RewriteHistory bool `toml:"rewrite-history" for:"git"`

	// s3: the store's address.
	Endpoint string `toml:"endpoint" for:"s3" is:"url"`
	// s3: the region.
	Region string `toml:"region" for:"s3" is:"word"`
	// s3: the bucket.
	Bucket string `toml:"bucket" for:"s3" is:"name"`
	// s3: how the bucket is addressed: auto, path or virtual.
	Addressing string `toml:"addressing" for:"s3" enum:"auto,path,virtual"`
	// s3: the secret that holds the access key's id.
	AccessKey string `toml:"access-key" for:"s3" is:"secret"`
	// s3: the secret that holds the secret key.
	SecretKey string `toml:"secret-key" for:"s3" is:"secret"`

	// pypi: the name to upload under, a template of {name} and {variant}.
	Package string `toml:"name" for:"pypi" is:"package"`
	// pypi: the index's simple API. Default: simple/ beside url.
	Index string `toml:"index" for:"pypi" is:"url"`
	// pypi: the platform tag for lanes that have none.
	Manylinux string `toml:"manylinux" for:"pypi" is:"manylinux"`
	// pypi, git: the largest file that it takes.
	MaxFileSize Size `toml:"max-file-size" for:"git,pypi"`
	// git: the largest site that it takes.
	MaxSiteSize Size `toml:"max-site-size" for:"git"`

	// registry: the repository.
	Image string `toml:"image" for:"registry" is:"repository"`
	// registry: tags for each staged build; templates of {version}, {commit}, {sha}, {date}, {variant}, {python}, {py} and {lane}.
	Tags []string `toml:"tags" for:"registry" is:"tag"`
	// registry: tags that move on promotion; templates too.
	MovingTags []string `toml:"moving-tags" for:"registry" is:"tag"`
	// pypi, registry: the lanes that it takes. Default: all.
	Lanes []string `toml:"lanes" for:"pypi,registry" is:"glob"`
}

// IsSite is whether the target holds the site's pages and wheels.
func (t Target) IsSite() bool { return t.Type == GitTarget || t.Type == S3Target }

func newTarget(name, kind string, site Site) Target {
	t := Target{Name: name, Required: true, Branches: []string{"main", "master"}}
	switch kind {
	case GitTarget:
		t.URL, t.Branch, t.User, t.Token = site.URL, "gh-pages", "x-access-token", "GITHUB_TOKEN"
		t.MaxFileSize, t.MaxSiteSize = 100<<20, 1<<30
	case S3Target:
		t.URL, t.Addressing, t.AccessKey, t.SecretKey = site.URL, "auto", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
	case PyPITarget:
		t.User, t.Token, t.Package, t.MaxFileSize = "__token__", "PYPI_TOKEN", "{name}", 100<<20
	case RegistryTarget:
		t.Tags = []string{"{version}-py{python}"}
	}
	return t
}

func (d *decoder) targets(tables *node, site Site, lanes []string) []Target {
	var targets []Target
	for _, table := range d.named(tables) {
		t := newTarget(table.key, table.get("type").text, site)
		d.into(table, &t)
		t.Lanes = d.choose(table.get("lanes"), "lane", t.Lanes, lanes)
		if t.Prefix == "." {
			t.Prefix = ""
		}
		switch t.Type {
		case GitTarget, PyPITarget:
		case S3Target:
			d.require(table, "endpoint", "bucket")
		case RegistryTarget:
			d.require(table, "image")
			d.together(table, "user", "token")
		default:
			d.fail(table.get("type"), "is required: git, s3, pypi or registry")
			continue
		}
		for _, key := range keysOf(reflect.TypeFor[Target]()) {
			kinds, limited := key.Tag.Lookup("for")
			if limited && table.has(key.Name) && !slices.Contains(strings.Split(kinds, ","), t.Type) {
				d.fail(table.get(key.Name), "is a key of %s targets, and this one is %s", strings.ReplaceAll(kinds, ",", " and "), t.Type)
			}
		}
		targets = append(targets, t)
	}
	return targets
}
