package scaffold

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan/version"
)

// init runs none of a project's code, so of setup.py it sees only the values that are written out.

const (
	quoted   = `"[^"\n]*"|'[^'\n]*'`
	textList = `[\[(](?:[\s,]|` + quoted + `)*`
)

var quotedText = regexp.MustCompile(quoted)

// setupLiteral gives the texts in the literal that an argument of setup() has, directly or through one variable.
func (p metadata) setupLiteral(argument, literal string) (found []string) {
	_, call, _ := strings.Cut(p.setupPy, "setup(")
	value := firstMatch(`\b`+argument+`\s*=\s*(`+literal+`|\w+)`, call)
	if plainName.MatchString(value) {
		value = firstMatch(`(?m)^\s*`+value+`\s*=\s*(`+literal+`)`, p.setupPy)
	}
	for _, text := range quotedText.FindAllString(value, -1) {
		found = append(found, text[1:len(text)-1])
	}
	return found
}

func (p metadata) setupText(argument string) string {
	return strings.Join(p.setupLiteral(argument, quoted), "")
}

// cfgValue gives a key of the two sections of setup.cfg that stand for the arguments of setup().
func (p metadata) cfgValue(key string) string {
	var sections string
	for _, name := range []string{"metadata", "options"} {
		sections += firstMatch(`(?ms)^\[`+name+`\](.*?)(?:^\[|\z)`, p.setupCfg)
	}
	key = strings.ReplaceAll(key, "_", "[-_]") // an older spelling, like capitals
	return strings.TrimSpace(firstMatch(`(?mi)^`+key+`[ \t]*[=:](.*(?:\n+[ \t].*)*)`, sections))
}

func (p metadata) setupList(argument string) []string {
	return append(p.setupLiteral(argument, textList), strings.Split(p.cfgValue(argument), "\n")...)
}

func (p metadata) name() string {
	return cmp.Or(p.Project.Name, p.setupText("name"), p.cfgValue("name"))
}

func (p metadata) requiresPython() string {
	older := cmp.Or(p.setupText("python_requires"), p.cfgValue("python_requires"))
	if _, err := version.Allows(older, "3.12"); err != nil {
		older = "" // it may be only a part of an expression
	}
	return cmp.Or(p.Project.RequiresPython, older)
}

// buildRequires is what an isolated build starts with.
func (p metadata) buildRequires() requirements {
	if p.BuildSystem == nil {
		return parseRequirements("setuptools")
	}
	return parseRequirements(p.BuildSystem.Requires...)
}

// setupImports are the modules that a setup.py often imports, by the requirement that brings each.
var setupImports = []struct{ module, requirement string }{
	{"Cython", "Cython"}, {"numpy", "numpy"}, {"packaging", "packaging"}, {"psutil", "psutil"},
	{"pybind11", "pybind11"}, {"wheel", "wheel"},
	{"pkg_resources", "setuptools<81"}, // later ones lack it
}

// setupRequires is what setup.py needs beyond buildRequires. Without isolation, nothing installs it.
func (p metadata) setupRequires() requirements {
	all := parseRequirements(p.setupList("setup_requires")...)
	for _, known := range setupImports {
		if firstMatch(`(?m)^\s*(import|from)\s+`+known.module+`\b`, p.setupPy) != "" {
			all = append(all, parseRequirements(known.requirement)...)
		}
	}
	return all
}

var requirementsFile = regexp.MustCompile(`["']([\w./-]*requirements(?:/(?:runtime|common|base))?\.txt)["']`)

// runRequires is what the wheel will depend on.
func (p metadata) runRequires(checkout fs.FS, dir string) requirements {
	lines := slices.Concat(p.Project.Dependencies, p.setupList("install_requires"))
	files := texts(p.Tool.Setuptools.Dynamic.Dependencies.File)
	for _, found := range requirementsFile.FindAllStringSubmatch(p.setupPy, -1) {
		files = append(files, found[1])
	}
	for _, file := range files {
		more, _, _ := config.InlineRequirements([]string{"-r " + path.Join(dir, file)}, checkout) // the build reports it
		lines = append(lines, more...)
	}
	return parseRequirements(lines...)
}

// texts reads a value of TOML that is a text or a list of them.
func texts(value any) (all []string) {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if text, is := item.(string); is {
			all = append(all, text)
		}
	}
	return all
}
