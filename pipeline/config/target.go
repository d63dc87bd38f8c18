package config

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// The kinds of run that a target can take.
const (
	Nightlies = "nightlies"
	Releases  = "releases"
)

// Target is a place to publish to.
type Target struct {
	Name string `toml:"-"`
	// Keys are those of its type.
	Keys TargetKeys `toml:"-"`
	// Turn is its type's place in the order of promotion.
	Turn int `toml:"-"`

	// The kind of target: `"git"`, `"s3"`, `"github"`, `"pypi"`, `"registry"` or `"webhook"`. Required.
	Type string `toml:"type"`
	// Whether the target's failure fails the run.
	Required bool `toml:"required"`
	// What the target takes: `"nightlies"`, `"releases"` or a list of both.
	Takes []string `toml:"takes" enum:"nightlies,releases" lone:"true"`
	// The branches whose nightlies it promotes, as globs in which `*` does not cross `/`. Default: `site.branches`.
	Branches []string `toml:"branches" is:"glob"`
	// The only repository whose runs it takes, as `OWNER/NAME`. Default: any.
	Repository string `toml:"repository" is:"owner/name"`
}

func (d *decoder) targets(tables *node, kinds []TargetKind, site Site, ci CI) []Target {
	var targets []Target
	types := names(kinds, func(kind TargetKind) string { return kind.Type })
	for _, table := range d.named(tables) {
		given := table.get("type")
		turn := slices.Index(types, given.text)
		if given.absent() {
			d.fail(given, "is required: one of %s", strings.Join(types, ", "))
		} else if d.expect(given, unstable.String, "text in quotes") {
			d.oneOf(given, given.text, types)
		}
		if turn < 0 {
			continue
		}

		t := Target{
			Name: table.key, Keys: kinds[turn].New(site, ci), Turn: turn,
			Required: true, Takes: []string{Nightlies}, Branches: slices.Clone(site.Branches),
		}
		d.refuseOthersKeys(table, t.Keys, kinds)
		d.intoEach(table, &t, t.Keys)
		if len(t.Takes) == 0 {
			d.fail(table.get("takes"), "is empty, so nothing would be published here; name nightlies, releases or both")
		}
		t.Keys.Complete(Table{d, table})
		targets = append(targets, t)
	}
	return targets
}

// refuseOthersKeys names the types that have a key, which helps more than the nearest name would.
func (d *decoder) refuseOthersKeys(table *node, own TargetKeys, kinds []TargetKind) {
	for _, item := range table.items {
		var types []string
		for _, kind := range kinds {
			if hasKey(kind.New(Site{}, CI{}), item.key) {
				types = append(types, kind.Type)
			}
		}
		if len(types) > 0 && !hasKey(own, item.key) {
			d.fail(item, "is a key of %s targets, and this one is %s", strings.Join(types, " and "), table.get("type").text)
		}
	}
}
