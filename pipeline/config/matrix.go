package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"nightwheel/pipeline/sys/words"
)

// matrix gives a lane for each combination of its axes' values.
type matrix struct {
	// The Python versions, in quotes.
	Python []string `toml:"python" is:"python"`
	// The variants, such as `"rocm7.2"`.
	Variant []string `toml:"variant" is:"variant"`
	// The processors, of `"x86_64"` and `"aarch64"`.
	Arch []string `toml:"arch" enum:"x86_64,aarch64"`
	// The combinations to leave out. An axis that a combination does not name matches every value.
	Exclude []cell `toml:"exclude"`
	// The lane settings for one value of an axis.
	// Each table is named by that value, or by `AXIS=VALUE` where two axes share it.
	With map[string]Lane `toml:"with"`
	// Own are the project's own axes.
	Own map[string][]string `toml:"-" others:"true"`
}

// cell has a value for each of some axes.
type cell map[string]string

func (c cell) within(other cell) bool {
	for name, value := range c {
		if other[name] != value {
			return false
		}
	}
	return true
}

type axis struct {
	name   string
	values []string
}

// ownAxes names the keys of a matrix that are none of nightwheel's, in the file's order.
func ownAxes(table *node) (own []string) {
	for _, item := range table.items {
		if !hasKey(&matrix{}, item.key) {
			own = append(own, item.key)
		}
	}
	return own
}

// axes are in the order in which they make a lane's name.
func (d *decoder) axesOf(m matrix) []axis {
	axes := []axis{{"variant", m.Variant}}
	for _, name := range d.axes {
		axes = append(axes, axis{name, m.Own[name]})
	}
	return slices.DeleteFunc(append(axes, axis{"python", m.Python}, axis{"arch", m.Arch}),
		func(a axis) bool { return len(a.values) == 0 })
}

func (d *decoder) expand(table *node, m matrix, base draft) (drafts []draft) {
	axes, cells := d.axesOf(m), []cell{{}}
	for _, a := range axes {
		// Exclusions may bring a larger product below the limit.
		if size := len(cells) * len(a.values); size > 16*MaxNames || size > MaxNames && len(m.Exclude) == 0 {
			d.fail(table, "%d lanes are more than the limit of %d", size, MaxNames)
			return nil
		}
		cells = a.times(cells)
	}
	d.checkAxes(table, m, axes)
	for i, c := range m.Exclude {
		d.checkCell(table.get("exclude").items[i], c, axes)
	}
	withs := make([]cell, len(table.get("with").items))
	for i, with := range table.get("with").items {
		withs[i] = d.cellOf(with, axes)
	}
	if len(axes) == 0 {
		return nil
	}
	base.layers = base.with(table)

	for _, c := range cells {
		if slices.ContainsFunc(m.Exclude, func(excluded cell) bool { return excluded.within(c) }) {
			continue
		}
		lane := base.at(c, d.axes)
		for i, with := range table.get("with").items {
			if withs[i] != nil && withs[i].within(c) {
				lane = d.refine(lane, with)
			}
		}
		drafts = append(drafts, lane)
	}
	if len(drafts) == 0 {
		d.fail(table.get("exclude"), "leaves out every lane of the matrix")
	}
	return drafts
}

func (a axis) times(cells []cell) (product []cell) {
	for _, c := range cells {
		for _, value := range a.values {
			next := maps.Clone(c)
			next[a.name] = value
			product = append(product, next)
		}
	}
	return product
}

var (
	axisName  = pattern(`[a-z][a-z0-9_]{0,15}`, "an axis's name, in up to 16 lower-case letters, digits and underscores")
	axisValue = pattern(`[A-Za-z0-9]+([._-][A-Za-z0-9]+)*`,
		`letters and digits, as in "2.9", since it becomes part of a lane's name; put longer text in matrix.with`)
)

func (d *decoder) checkAxes(table *node, m matrix, axes []axis) {
	t := Table{d, table}
	for _, name := range d.axes {
		// Otherwise a slip of the finger would be an axis.
		if keys := keyNames(&m); name == "py" || levenshtein.Distance(name, nearest(name, keys), nil) <= len(name)/3 {
			d.unknown(table.get(name), "key", name, keys)
		}
		if t.Get(name).Check(axisName(name)); len(m.Own[name]) == 0 {
			t.Get(name).Fail(`want a list of the axis's values, as in ["2.8", "2.9"]; settings for every lane go in [build]`)
		}
		for _, value := range m.Own[name] {
			t.Get(name).Check(axisValue(value))
		}
	}
	for _, a := range axes {
		for i, value := range a.values {
			if slices.Contains(a.values[:i], value) {
				d.fail(table, "lists %q twice", value)
			}
		}
	}
	if len(axes) == 1 && slices.Contains(m.Variant, "") {
		d.fail(table.get("variant"), "an empty variant needs matrix.python, to give its lane a name")
	}
}

func (d *decoder) checkCell(entry *node, c cell, axes []axis) {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if i := slices.IndexFunc(axes, func(a axis) bool { return a.name == name }); i < 0 {
			d.unknown(entry.get(name), "axis", name, names(axes, func(a axis) string { return a.name }))
		} else if !slices.Contains(axes[i].values, c[name]) {
			d.unknown(entry.get(name), name, c[name], axes[i].values)
		}
	}
}

// cellOf reads the key of a with table. It is nil if that is wrong.
func (d *decoder) cellOf(with *node, axes []axis) cell {
	var all, meant []string
	for _, a := range axes {
		for _, value := range a.values {
			if all = append(all, value); with.key == value || with.key == a.name+"="+value {
				meant = append(meant, a.name+"="+value)
			}
		}
	}
	switch len(meant) {
	case 0:
		d.unknown(with, "matrix value", with.key, all)
	case 1:
		name, value, _ := strings.Cut(meant[0], "=")
		return cell{name: value}
	default:
		d.fail(with, "is a value of several axes; write %q or %q", meant[0], meant[1])
	}
	return nil
}

// at gives the lane of a cell, and names it after that. Its own axes set its variant apart, unless a template does.
func (lane draft) at(c cell, own []string) draft {
	var parts []string
	for _, name := range own {
		parts = append(parts, name+c[name])
	}
	if c["variant"] != "" {
		lane.Variant = c["variant"]
	}
	if len(own) > 0 {
		lane.Axes = maps.Clone(c)
		maps.DeleteFunc(lane.Axes, func(name, _ string) bool { return !slices.Contains(own, name) })
		if !strings.Contains(lane.Variant, "{") {
			lane.Variant = words.Join(".", lane.Variant, strings.ToLower(strings.Join(parts, "")))
		}
	}
	if c["python"] != "" {
		lane.Python = c["python"]
		parts = append(parts, "py"+lane.Py())
	}
	lane.Arch = cmp.Or(c["arch"], lane.Arch)
	lane.Name = words.Join("-", c["variant"], strings.Join(parts, "-"), c["arch"])
	return lane
}
