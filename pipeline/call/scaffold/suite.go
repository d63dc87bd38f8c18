package scaffold

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/source/project"
)

func (s *start) chooseTests(checkout fs.FS, p metadata) {
	named := path.Join(s.Dir, moduleName(p.name())+"_tests")
	for _, dir := range []string{path.Join(s.Dir, "tests"), path.Join(s.Dir, "test"), "tests", "test", named} {
		if len(pythonFiles(checkout, dir)) > 0 { // pytest fails in a folder that has only tests of C++
			s.Tests, s.Run, s.Requires = dir, []string{"pytest " + dir + " -q"}, p.testRequirements(checkout, s.Dir)
			break
		}
	}
	if s.Tests != "" && !slices.Contains(project.DefaultTests(s.Dir), s.Tests) {
		s.Sources = withSettings(checkout, s.Dir, s.Tests)
	}
}

// pythonFiles are those at any depth of a folder. One that is not there has none.
func pythonFiles(checkout fs.FS, dir string) (names []string) {
	_ = fs.WalkDir(checkout, dir, func(name string, _ fs.DirEntry, _ error) error {
		if path.Ext(name) == ".py" {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// importedByTests gives the modules that any file in the folder of tests imports unconditionally.
func importedByTests(checkout fs.FS, dir string) map[string]bool {
	modules := map[string]bool{}
	for _, found := range topImport.FindAllStringSubmatch(readCode(checkout, ".", pythonFiles(checkout, dir)...), -1) {
		modules[found[1]] = true
	}
	return modules
}

var topImport = regexp.MustCompile(`(?m)^(?:import|from)\s+(\w+)`)

// undeclaredByTests gives the packages that tests of kernels often take for granted, and that nothing else brings.
func (t toolchain) undeclaredByTests(requires []string) (missing []string) {
	declared := slices.Concat(t.runRequires, parseRequirements(requires...))
	for _, name := range []string{"einops", "numpy", "scipy", "torch"} {
		inLane := name == "torch" && t.laneHasTorch()
		if t.testImports[name] && !inLane && len(declared.named(name)) == 0 {
			missing = append(missing, name)
		}
	}
	return missing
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
		// a run reports a faulty group, if it uses it
		lines, _ := config.InlineGroups([]string{"--group " + name}, dir, checkout)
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
func (l lists) scan(file string, section, entry *regexp.Regexp) {
	if within := section.FindStringSubmatch(file); within != nil {
		for _, found := range entry.FindAllStringSubmatch(within[1], -1) {
			l[wheel.Normalize(found[1])] = found[2]
		}
	}
}
