package config

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"nightwheel/pipeline/build/wheel"
)

var groupOption = regexp.MustCompile(`^--group(?:=|\s|$)\s*["']?(?:(.*):)?(.*?)["']?$`)

// InlineGroups replaces each "--group NAME" by that dependency group (PEP 735) of the pyproject.toml in dir.
// "--group FILE:NAME" names the file as -r would. It is taken from the first checkout that has it.
func InlineGroups(lines []string, dir string, checkouts ...fs.FS) (inlined []string, _ error) {
	for _, line := range lines {
		option := groupOption.FindStringSubmatch(uncommented(line))
		if option == nil {
			inlined = append(inlined, line)
			continue
		}
		file := path.Join(dir, projectFile)
		if option[1] != "" {
			file = path.Clean(option[1])
		}
		group, err := readGroup(checkouts, file, option[2])
		if err != nil {
			return nil, fmt.Errorf("%q: %w", line, err)
		}
		inlined = append(inlined, group...)
	}
	return inlined, nil
}

func readGroup(checkouts []fs.FS, file, name string) ([]string, error) {
	text, err := readFirst(checkouts, file)
	if err != nil {
		return nil, err
	}
	root, err := parse(&File{Name: file, Text: []byte(text)})
	if err != nil {
		return nil, err
	}
	g := groups{table: root.get("dependency-groups"), done: map[*node]bool{}}
	g.add(g.table, name, nil)
	return g.lines, g.err()
}

// groups gathers requirements. As the standard asks, it finds no fault with a group that is not used.
type groups struct {
	decoder
	table *node
	lines []string
	done  map[*node]bool
}

// add takes the group that is named at a node. The chain has the groups that lead to it.
func (g *groups) add(at *node, name string, chain []string) {
	group := g.find(at, name)
	if group == nil || g.done[group] || !g.expect(group, unstable.Array, "a list in [ ]") {
		return
	}
	if slices.Contains(chain, group.key) {
		g.fail(at, "groups include each other in a cycle: %s", strings.Join(append(chain, group.key), " -> "))
		return
	}
	for _, item := range group.items {
		if other := item.get("include-group"); other.kind == unstable.String && len(item.items) == 1 {
			g.add(other, other.text, append(chain, group.key))
		} else if g.expect(item, unstable.String, `a requirement in quotes, or {include-group = "NAME"}`) {
			g.lines = append(g.lines, item.text)
		}
	}
	g.done[group] = true
}

func (g *groups) find(at *node, name string) (found *node) {
	for _, group := range g.table.items {
		if wheel.Normalize(group.key) != wheel.Normalize(name) {
			continue
		}
		if found != nil {
			g.fail(group, "is another spelling of %q; join the two, or rename one", found.key)
		}
		found = group
	}
	if found == nil {
		g.unknown(at, "dependency group", name, names(g.table.items, func(n *node) string { return n.key }))
	}
	return found
}
