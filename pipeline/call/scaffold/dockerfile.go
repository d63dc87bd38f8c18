package scaffold

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"

	"nightwheel/pipeline/sys/words"
)

// dockerfile is a recipe of the project's own.
type dockerfile struct {
	path string
	// vendor is the one whose toolkit it has, if any.
	vendor *vendor
}

var (
	dockerfileName = regexp.MustCompile(`(?i)^(docker|container)file([._-]|$)|\.dockerfile$`)
	dockerArgument = regexp.MustCompile(`(?mi)^\s*ARG\s+(\w+)=["']?([^\s"']*)`)
	dockerBase     = regexp.MustCompile(`(?mi)^\s*FROM\s+(?:--\S+\s+)*(\S+)`)
	installsKit    = regexp.MustCompile(`(?i)cuda-(toolkit|nvcc)|amdgpu-install|rocm-(dev|hip)`)
	forBuilding    = regexp.MustCompile(`(?i)(^|[._-])(dev|devel|ci|build|builder|manylinux\w*)([._-]|$)`)
)

// readDockerfiles looks in the usual folders. Those whose names say that they are for building come first.
func readDockerfiles(checkout fs.FS, dir string) (all []dockerfile) {
	for _, top := range slices.Compact([]string{dir, "."}) {
		for _, folder := range []string{".", "docker", "dockerfiles", "ci", "ci/docker", ".ci/docker", ".devcontainer"} {
			entries, _ := fs.ReadDir(checkout, path.Join(top, folder)) // most do not exist
			for _, entry := range entries {
				name := path.Join(top, folder, entry.Name())
				if !entry.IsDir() && dockerfileName.MatchString(entry.Name()) && path.Ext(name) != ".dockerignore" {
					all = append(all, dockerfile{name, toolkitOf(readCode(checkout, ".", name))})
				}
			}
		}
	}
	rank := func(d dockerfile) int { return -len(forBuilding.FindAllString(path.Base(d.path), 1)) }
	slices.SortStableFunc(all, func(a, b dockerfile) int { return rank(a) - rank(b) })
	return all
}

// toolkitOf goes by the base images, with the arguments' defaults filled in, and else by what is installed.
func toolkitOf(code string) *vendor {
	defaults := map[string]string{}
	for _, found := range dockerArgument.FindAllStringSubmatch(code, -1) {
		defaults[found[1]] = os.Expand(found[2], func(name string) string { return defaults[name] })
	}
	var bases []string
	for _, found := range dockerBase.FindAllStringSubmatch(code, -1) {
		bases = append(bases, os.Expand(found[1], func(name string) string { return defaults[name] }))
	}
	return cmp.Or(vendorIn(bases...), vendorIn(installsKit.FindAllString(code, -1)...))
}

// offerDockerfile does not take it, since a Dockerfile may as well be one that installs or deploys the project.
func (s *start) offerDockerfile(t toolchain) {
	var paths []string
	for _, d := range t.dockerfiles {
		if d.vendor == t.vendor {
			paths = append(paths, d.path)
		}
	}
	if len(paths) == 0 {
		return
	}
	s.Dockerfile = paths[0]
	s.guess("Its own %s has %s, and may have libraries that the build needs. "+
		"To build in it, take the lane's dockerfile line in place of image%s.%s",
		s.Dockerfile, t.vendor.toolkit,
		words.When(t.buildsWithTorch && t.vendor == nvidia, ", and let pip's torch fit that toolkit"),
		words.When(len(paths) > 1, " It also has "+words.Few(3, paths[1:])+"."))
}
