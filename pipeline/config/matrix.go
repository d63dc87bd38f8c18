package config

import (
	"slices"
	"strings"
)

// matrix gives a lane for each variant and Python.
type matrix struct {
	// The Python versions, in quotes.
	Python []string `toml:"python" is:"python"`
	// The variants, such as rocm7.2.
	Variant []string `toml:"variant" is:"variant"`
	// The combinations to leave out.
	Exclude []cell `toml:"exclude"`
	// Lane settings for one variant or Python, by its value.
	With map[string]Lane `toml:"with"`
}

// cell names combinations of the matrix; a key that is left out matches all.
type cell struct {
	// A variant of the matrix.
	Variant *string `toml:"variant"`
	// A Python version of the matrix.
	Python *string `toml:"python" is:"python"`
}

func (c cell) matches(variant, python string) bool {
	return (c.Variant == nil || *c.Variant == variant) && (c.Python == nil || *c.Python == python)
}

func (d *decoder) expand(table *node, m matrix, base draft) []draft {
	variants, pythons := axis(m.Variant), axis(m.Python)
	if size := len(variants) * len(pythons); size > MaxNames {
		d.fail(table, "%d lanes are more than the limit of %d", size, MaxNames)
		return nil
	}
	d.checkMatrix(table, m)
	if len(m.Variant)+len(m.Python) == 0 {
		return nil
	}
	base.layers = base.with(table)

	var drafts []draft
	for _, variant := range variants {
		for _, python := range pythons {
			if slices.ContainsFunc(m.Exclude, func(c cell) bool { return c.matches(variant, python) }) {
				continue
			}
			lane := base.at(variant, python)
			for _, with := range table.get("with").items {
				if with.key == variant || with.key == python {
					lane = d.refine(lane, with)
				}
			}
			drafts = append(drafts, lane)
		}
	}
	if len(drafts) == 0 {
		d.fail(table.get("exclude"), "leaves out every lane of the matrix")
	}
	return drafts
}

// axis lets a list that is left out multiply by one.
func axis(values []string) []string {
	if len(values) == 0 {
		return []string{""}
	}
	return values
}

func (d *decoder) checkMatrix(table *node, m matrix) {
	values := slices.Concat(m.Variant, m.Python)
	for i, value := range values {
		if slices.Contains(values[:i], value) {
			d.fail(table, "lists %q twice", value)
		}
	}
	if len(m.Python) == 0 && slices.Contains(m.Variant, "") {
		d.fail(table.get("variant"), "an empty variant needs matrix.python, to give its lane a name")
	}
	for _, with := range table.get("with").items {
		if !slices.Contains(values, with.key) {
			d.unknown(with, "matrix value", with.key, values)
		}
	}
	for i, c := range m.Exclude {
		entry := table.get("exclude").items[i]
		if c.Variant != nil && !slices.Contains(m.Variant, *c.Variant) {
			d.unknown(entry.get("variant"), "variant", *c.Variant, m.Variant)
		}
		if c.Python != nil && !slices.Contains(m.Python, *c.Python) {
			d.unknown(entry.get("python"), "Python", *c.Python, m.Python)
		}
	}
}

// at gives the lane for a variant and a Python, either of which may be empty, and names it after them.
func (lane draft) at(variant, python string) draft {
	var name []string
	if variant != "" {
		lane.Variant = variant
		name = append(name, variant)
	}
	if python != "" {
		lane.Python = python
		name = append(name, "py"+lane.Py())
	}
	lane.Name = strings.Join(name, "-")
	return lane
}
