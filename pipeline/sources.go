package pipeline

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
)

// sources maps the paths that a suite's containers get of the checkout to local files.
// Taking the whole checkout leaves out the packages, which would hide the installed ones.
func (p *Pipeline) sources(suite config.Suite, packages []string) (map[string]string, error) {
	patterns := suite.Sources
	if patterns == nil {
		patterns = []string{"tests", path.Join(p.Plan.Config.Source.Dir, "tests")}
	}
	files := map[string]string{}
	for _, pattern := range patterns {
		found, err := p.built.addFiles(files, pattern, packages)
		if err == nil && !found {
			found, err = p.home.addFiles(files, pattern, packages)
		}
		if err != nil {
			return nil, err
		}
		if !found && suite.Sources != nil {
			return nil, fmt.Errorf("suite %s: git tracks no %s; commit it, or take it out of sources", suite.Name, pattern)
		}
	}
	return files, nil
}

// addFiles adds the tracked files at or below what a glob matches.
func (t *tree) addFiles(files map[string]string, pattern string, packages []string) (found bool, err error) {
	dir, err := t.snapshot()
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
