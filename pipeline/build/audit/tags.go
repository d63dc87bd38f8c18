package audit

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/words"
)

func hasABI(w *wheel.Wheel, abi *regexp.Regexp) bool {
	return slices.ContainsFunc(w.Tags, abi.MatchString)
}

var (
	abi3Tag         = regexp.MustCompile(`-abi3t?-`)
	freeThreadedTag = regexp.MustCompile(`-cp\d+t-`)
	// versionedModule and libpython give the one minor version that a module is for.
	versionedModule = regexp.MustCompile(`\.cpython-3(\d+t?)[dm]*-[^/]*$`)
	libpython       = regexp.MustCompile(`^libpython3\.(\d+t?)`)
)

// checkProcessors spares a wheel that brings files for several processors, and picks among them as it runs.
func checkProcessors(w *wheel.Wheel, files []file) (findings []record.Finding) {
	present, ownModules := map[string]bool{}, map[string]bool{}
	hasOwn := false
	for _, f := range files {
		if f.processor != "" {
			present[f.processor] = true
			hasOwn = hasOwn || w.RunsOn(f.processor)
			name := path.Base(moduleOf(f))
			ownModules[name] = ownModules[name] || w.RunsOn(f.processor)
		}
	}
	pure := slices.Contains(w.Platforms(), "any")
	for _, f := range files {
		finding := record.Finding{Path: f.path, Detail: f.processor}
		switch {
		case f.processor == "":
			continue
		case pure && len(present) == 1:
			finding.Kind = record.NotPure
		case w.RunsOn(f.processor):
			continue
		case !hasOwn || f.isModule && !ownModules[path.Base(moduleOf(f))]:
			finding.Kind = record.WrongProcessor
		default:
			finding.Kind = record.ExtraProcessor
		}
		findings = append(findings, finding)
	}
	return findings
}

// moduleOf is the path without the suffix.
func moduleOf(f file) string {
	folder, name := path.Split(f.path)
	name, _, _ = strings.Cut(name, ".")
	return folder + name
}

// onlyPython is a version such as 12 or 13t if the module is for that one alone.
func onlyPython(f file) string {
	if m := versionedModule.FindStringSubmatch(f.path); m != nil {
		return m[1]
	}
	for _, library := range f.needs {
		if m := libpython.FindStringSubmatch(library); m != nil {
			return m[1]
		}
	}
	return ""
}

// checkModules wants each module in a form for every Python that would install the wheel.
func checkModules(w *wheel.Wheel, files []file) (findings []record.Finding) {
	// Such a wheel carries a Python of its own, with that one's modules.
	if slices.ContainsFunc(files, func(f file) bool { return slices.Contains(f.exports, "Py_Initialize") }) {
		return nil
	}
	modules := slices.DeleteFunc(slices.Clone(files), func(f file) bool { return !f.isModule })
	if len(modules) == 0 {
		return nil
	}
	forms := map[string][]string{}
	for _, f := range modules {
		forms[moduleOf(f)] = append(forms[moduleOf(f)], onlyPython(f))
	}
	pythons := w.Pythons()
	for _, f := range modules {
		has := forms[moduleOf(f)]
		if slices.Contains(has, "") {
			if len(pythons) > 1 && !hasABI(w, abi3Tag) && !strings.Contains(f.path, ".abi3") && onlyPython(f) == "" {
				findings = append(findings, record.Finding{Kind: record.UntaggedModule, Path: f.path})
			}
			continue
		}
		for _, minor := range pythons {
			python := fmt.Sprint(minor, words.When(hasABI(w, freeThreadedTag), "t"))
			if !slices.Contains(has, python) {
				findings = append(findings, record.Finding{Kind: record.WrongPython, Path: f.path, Detail: "3." + python})
				break
			}
		}
	}
	return findings
}
