package project

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
)

// Requirements writes out what "-r FILE", "-c FILE" and "--group NAME" name:
// from the tree that is built, else from the config's.
func (p Project) Requirements(lines []string) (requirements, constraints []string, err error) {
	checkouts := []fs.FS{os.DirFS(p.Built.Dir), os.DirFS(p.Config.Dir)}
	if requirements, constraints, err = config.InlineRequirements(lines, checkouts...); err != nil {
		return nil, nil, err
	}
	requirements, err = config.InlineGroups(requirements, p.Dir, checkouts...)
	return requirements, constraints, err
}

// Sources maps the paths that a suite's containers get of the checkout to local files,
// and refuses Git LFS pointers among them.
// Taking the whole checkout leaves out the packages, which would hide the installed ones.
func (p Project) Sources(suite config.Suite, packages []string) (map[string]string, error) {
	files, err := p.gather(suite, packages)
	if onlyImports := suite.Sources == nil && len(suite.Before)+len(commands(suite)) == 0; err != nil || onlyImports {
		return files, err
	}
	if err := cmp.Or(p.Built.refusePointers(files), p.Config.refusePointers(files)); err != nil {
		return nil, fmt.Errorf("suite %s: %w", suite.Name, err)
	}
	return files, nil
}

// DefaultTests are the folders that a suite gets if it names no sources, for the project in dir.
func DefaultTests(dir string) []string { return []string{"tests", path.Join(dir, "tests")} }

func (p Project) gather(suite config.Suite, packages []string) (map[string]string, error) {
	files, patterns := map[string]string{}, suite.Sources
	if patterns == nil {
		patterns = DefaultTests(p.Dir)
		tree, settings := p.settings(patterns)
		for _, name := range settings {
			if _, err := tree.add(files, name, nil); err != nil {
				return nil, err
			}
		}
	}
	for _, pattern := range patterns {
		found, err := p.Built.add(files, pattern, packages)
		if err == nil && !found {
			found, err = p.Config.add(files, pattern, packages)
		}
		if err != nil {
			return nil, err
		}
		isNew := slices.ContainsFunc(p.Built.spared, func(name string) bool {
			return covers([]string{path.Clean(pattern)}, name)
		})
		if !found && !isNew && suite.Sources != nil {
			return nil, fmt.Errorf("suite %s: git tracks no %s; commit it, or take it out of sources", suite.Name, pattern)
		}
	}
	p.withSpared(files, suite)
	return files, nil
}

// AddFiles adds the tracked files at or below what a glob matches, and refuses Git LFS pointers among them.
func (t *Tree) AddFiles(files map[string]string, pattern string, packages []string) (found bool, err error) {
	if found, err = t.add(files, pattern, packages); err != nil {
		return false, err
	}
	return found, t.refusePointers(files)
}

func (t *Tree) add(files map[string]string, pattern string, packages []string) (found bool, err error) {
	dir, err := t.Snapshot()
	if err != nil {
		return false, err
	}
	checkout := os.DirFS(dir)
	matches, err := fs.Glob(checkout, path.Clean(pattern))
	if err != nil {
		return false, fmt.Errorf("sources: %q: %w", pattern, err)
	}
	for _, match := range matches {
		err := fs.WalkDir(checkout, match, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			unwanted := entry.Name() == ".git" || match == "." && slices.Contains(packages, strings.TrimSuffix(name, ".py"))
			if unwanted && entry.IsDir() {
				return fs.SkipDir
			} else if !unwanted && !entry.IsDir() {
				files[name] = filepath.Join(dir, name)
			}
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return len(matches) > 0, nil
}

// Inputs says what a suite takes from files that the built commit does not settle.
// A file that is missing is left out here, and reported if the suite is to run.
func (p Project) Inputs(suite config.Suite) plan.Inputs {
	requirements, constraints, _ := p.Requirements(suite.Requires)
	inputs := plan.Inputs{Requirements: slices.Concat(requirements, constraints)}
	if p.Config == p.Built {
		return inputs
	}
	files, _ := p.gather(suite, nil)
	snapshot, _ := p.Config.Snapshot()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if files[name] == filepath.Join(snapshot, name) {
			content, _ := os.ReadFile(files[name])
			inputs.Sources = append(inputs.Sources, fmt.Sprintf("%s %.8x", name, sha256.Sum256(content)))
		}
	}
	return inputs
}
