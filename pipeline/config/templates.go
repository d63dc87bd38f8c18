package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// field leaves out a shell's or pip's ${NAME}.
var field = regexp.MustCompile(`\$?\{\w+\}`)

// fill puts a lane's Python, its variant and its values of the matrix into the keys that are templates.
func (d *decoder) fill(lane *draft) {
	values := map[string]string{}
	maps.Copy(values, lane.Axes)
	if lane.Arch != "" {
		values["arch"] = lane.Arch
	}
	one := func(key, template string) string {
		return field.ReplaceAllStringFunc(template, func(text string) string {
			name := strings.Trim(text, "{}")
			if value, known := values[name]; known {
				return value
			} else if name == "arch" {
				d.fail(lane.origin(key), "lane %s has no arch to fill in; set it, or give the lane its own %s", lane.Name, key)
			} else if slices.Contains(d.axes, name) {
				d.fail(lane.origin(key), "lane %s is not of the matrix, so it has no %s; give it its own %s", lane.Name, text, key)
			}
			return text
		})
	}
	each := func(key string, templates []string) []string {
		filled := slices.Clone(templates)
		for i := range filled {
			filled[i] = one(key, filled[i])
		}
		return filled
	}

	if lane.Variant = strings.ToLower(one("variant", lane.Variant)); len(lane.Axes) > 0 {
		d.check(lane.origin("variant"), lane.Variant, `is:"variant"`)
		d.check(lane.origin("variant"), lane.Name, `is:"name"`)
	}
	values["python"], values["py"], values["variant"] = lane.Python, lane.Py(), lane.Variant
	lane.Image, lane.RuntimeImage = one("image", lane.Image), one("runtime-image", lane.RuntimeImage)
	lane.Interpreter = one("interpreter", lane.Interpreter)
	lane.Apt, lane.Dnf, lane.Pip, lane.Assumes =
		each("apt", lane.Apt), each("dnf", lane.Dnf), each("pip", lane.Pip), each("assumes", lane.Assumes)
	lane.BuildArgs, lane.Indexes = maps.Clone(lane.BuildArgs), slices.Clone(lane.Indexes)
	for name, value := range lane.BuildArgs {
		lane.BuildArgs[name] = one("build-args", value)
	}
	for i, index := range lane.Indexes {
		lane.Indexes[i].URL = one("indexes", index.URL)
	}
}

// withSamples stands a value in for each of the project's own axes,
// so that a template can be held against its key's rule.
func (d *decoder) withSamples(template string) string {
	for _, name := range d.axes {
		template = strings.ReplaceAll(template, "{"+name+"}", "0")
	}
	return template
}
