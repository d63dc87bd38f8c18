package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"nightwheel/images"
)

// withPip installs requirements. "-r FILE" stands for the lines of that file
// of the project, so that the layer depends on them and not on the checkout.
func (p *Pipeline) withPip(image images.Image, cache images.Cache, requirements []string) (images.Image, error) {
	lines, err := p.requirementLines(".", requirements, 0)
	return image.WithPip(cache, lines), err
}

func (p *Pipeline) requirementLines(dir string, requirements []string, depth int) (lines []string, err error) {
	for _, line := range requirements {
		name, isFile := strings.CutPrefix(strings.TrimSpace(line), "-r ")
		if !isFile {
			lines = append(lines, line)
			continue
		}
		name = filepath.Join(dir, strings.TrimSpace(name))
		if !filepath.IsLocal(name) || depth > 8 {
			return nil, fmt.Errorf("%q leads out of the project, or in a circle", line)
		}
		text, err := os.ReadFile(filepath.Join(p.holder(name).Dir, name))
		if err != nil {
			return nil, fmt.Errorf("%q names no file of the project", line)
		}
		more, err := p.requirementLines(filepath.Dir(name), strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n"), depth+1)
		if err != nil {
			return nil, err
		}
		lines = append(lines, more...)
	}
	return lines, nil
}

// holder is the tree that has a path: the one that is built, else the one with the config.
func (p *Pipeline) holder(path string) *tree {
	if exists(filepath.Join(p.built.Dir, path)) {
		return p.built
	}
	return p.home
}

// withDependencies is the runtime image with all that the lane's wheels require, but not the wheels.
func (l *lane) withDependencies() images.Image {
	var requirements []string
	for _, w := range l.wheels {
		requirements = append(requirements, w.Dependencies(l.wheels)...)
	}
	// A requirement of an extra is never installed, and its marker would only make pip talk.
	requirements = slices.DeleteFunc(requirements, func(r string) bool { return strings.Contains(r, "extra ==") })
	return l.runtime.WithPip(l.cache, requirements)
}
