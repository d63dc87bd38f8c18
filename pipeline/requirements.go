package pipeline

import (
	"os"
	"slices"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/config"
)

// withPip installs requirements. "-r FILE" stands for the lines of that file
// of the project, so that the layer depends on them and not on the checkout.
func (p *Pipeline) withPip(image images.Image, cache images.Cache, lines []string) (images.Image, error) {
	requirements, constraints, err := p.requirements(lines)
	return image.WithPip(cache, requirements, constraints...), err
}

// requirements looks for files in the tree that is built, then in the one with the config.
func (p *Pipeline) requirements(lines []string) (requirements, constraints []string, err error) {
	return config.InlineRequirements(lines, os.DirFS(p.built.Dir), os.DirFS(p.home.Dir))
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
