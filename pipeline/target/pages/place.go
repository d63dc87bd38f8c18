package pages

import (
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/sys/words"
	"nightwheel/pipeline/target"
)

// Place holds the keys that every site has.
type Place struct {
	// The site's public address. Default: `site.url`.
	URL string `toml:"url" is:"url"`
	// The folder that holds the channel.
	Prefix string `toml:"prefix" is:"path"`
	// Whether the site has the health page. Default: `site.health`.
	Health bool `toml:"health"`
	// Whether the health page quotes a line of each failure, which may name a host or an account. For a private site.
	HealthDetails bool `toml:"health-details"`
}

// Complete takes "." for the top.
func (p *Place) Complete(config.Table) {
	if p.Prefix == "." {
		p.Prefix = ""
	}
}

// IsSite is known before the target is opened.
func (*Place) IsSite() {}

func (p *Place) describe(t plan.Target, where ...string) []plan.Field {
	return []plan.Field{
		{Label: t.Type, Text: words.Commas(
			append(where, words.Prefixed("under ", p.Prefix), words.When(!p.Health, "no health page"))...,
		)},
		{Label: "served at", Text: p.URL},
	}
}

func (p *Place) on(host store.Host, t plan.Target, m target.Means) public {
	site := newHosted(host, p.URL, t.Promotes, m)
	site.health, site.details = p.Health, p.HealthDetails
	// Another branch's config may build main, and must not decide what ref/main/ offers.
	if f := site.facts; f.ConfigBranch != "" && f.ConfigBranch != f.Branch && !config.Matches(t.Branches, f.ConfigBranch) {
		site.facts.Branch = ""
	}
	return public{site, m.Plan.Config.Site}
}
