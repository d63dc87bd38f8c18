package scaffold

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/project"
	"nightwheel/pipeline/wheel"
)

func (s *start) chooseTests(checkout fs.FS, p metadata) {
	for _, dir := range []string{path.Join(s.Dir, "tests"), path.Join(s.Dir, "test"), "tests", "test"} {
		if info, err := fs.Stat(checkout, dir); err == nil && info.IsDir() {
			s.Tests, s.Run, s.Requires = dir, []string{"pytest " + dir + " -q"}, p.testRequirements(checkout, s.Dir)
			break
		}
	}
	if s.Tests != "" && !slices.Contains(project.DefaultTests(s.Dir), s.Tests) {
		s.Sources = withSettings(checkout, s.Dir, s.Tests)
	}
}

// withSettings adds the test tools' files, which only the default sources bring along.
func withSettings(checkout fs.FS, dir string, sources ...string) (all []string) {
	for _, name := range slices.Concat(sources, project.SettingsFiles(dir)) {
		if exists(checkout, name) && !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

// lists are a project's groups or extras: the text of the requirements, by normalised name.
type lists map[string]string

// testRequirements names the project's own list for tests, and pytest if that lacks it.
func (p metadata) testRequirements(checkout fs.FS, dir string) []string {
	groups := lists{}
	for name := range p.Groups {
		lines, _ := config.InlineGroups([]string{"--group " + name}, dir, checkout) // a run reports a faulty group, if it uses it
		groups[wheel.Normalize(name)] = strings.Join(lines, "\n")
	}
	if found := groups.forTests("--group ", ""); found != nil {
		return found
	}
	if found := p.extras().forTests(".[", "]"); found != nil {
		return found
	}
	// pip cannot read Poetry's own groups or its version ranges, so those give only names.
	for _, group := range testLists {
		if names := slices.Sorted(maps.Keys(p.Tool.Poetry.Group[group].Dependencies)); slices.Contains(names, "pytest") {
			return names
		}
	}
	return []string{"pytest"}
}

// testLists are the names that a list for tests may have, the likeliest first.
var testLists = []string{"test", "tests", "testing", "dev"}

var pytest = regexp.MustCompile(`(?i)(^|["'\s;])pytest($|[^\w.-])`)

// forTests asks for the likeliest list, by its name between prefix and suffix.
func (l lists) forTests(prefix, suffix string) []string {
	for _, name := range testLists {
		switch text, found := l[name]; {
		case pytest.MatchString(text):
			return []string{prefix + name + suffix}
		case found && name != "dev":
			return []string{prefix + name + suffix, "pytest"}
		}
	}
	return nil
}

var (
	comment = regexp.MustCompile(`(?m)(^|[ \t])#.*`)

	cfgExtras = regexp.MustCompile(`(?ms)^\[options\.extras_require\](.*?)(?:^\[|\z)`)
	cfgExtra  = regexp.MustCompile(`(?m)^([\w.-]+)[ \t]*[=:](.*(?:\n\s.*)*)`)

	// Of setup.py, only a dictionary that is written out in the call is plain to see.
	pyExtras = regexp.MustCompile(`\bextras_require\s*=\s*\{([^{}]*)\}`)
	pyExtra  = regexp.MustCompile(`["']([\w.-]+)["']\s*:\s*(\[(?:[\s,]|"[^"]*"|'[^']*')*)?`)
)

func (p metadata) extras() lists {
	extras := lists{}
	for name, lines := range p.Project.Extras {
		extras[wheel.Normalize(name)] = strings.Join(lines, "\n")
	}
	if p.Project.Name != "" && !slices.Contains(p.Project.Dynamic, "optional-dependencies") {
		return extras // the build ignores any others
	}
	for name := range p.Tool.Setuptools.Dynamic.Extras {
		extras[wheel.Normalize(name)] = ""
	}
	extras.scan(p.setupCfg, cfgExtras, cfgExtra)
	extras.scan(p.setupPy, pyExtras, pyExtra)
	return extras
}

// scan adds the entries in a section of a file.
func (l lists) scan(file []byte, section, entry *regexp.Regexp) {
	if within := section.FindSubmatch(comment.ReplaceAll(file, nil)); within != nil {
		for _, found := range entry.FindAllStringSubmatch(string(within[1]), -1) {
			l[wheel.Normalize(found[1])] = found[2]
		}
	}
}
