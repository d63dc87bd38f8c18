package scaffold

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/words"
)

// chooseVersion gives the nightly a release to count from, since a config without one cannot be planned.
func (s *start) chooseVersion(checkout fs.FS, p metadata, repo Repository) {
	globs := version.TagGlobs(repo.Tags)
	tagged, byGit := slices.Contains(globs, ""), p.versionedByGit()
	glob := ownTags(globs, p.name())

	var file string
	if !byGit && p.Project.Version == "" {
		files := []string{p.Tool.Hatch.Version.Path, "version.txt", "VERSION"}
		if !tagged && glob == "" {
			files = append(files, p.versionFiles()...)
		}
		file = firstVersionFile(checkout, repo, s.Dir, files)
	}

	switch {
	case file != "":
		s.Version["file"] = file
		s.guess("The version follows %s.", file)
	case glob != "" && p.Project.Version == "":
		s.Version["tags"] = glob
		s.guess("The version follows the highest tag that matches %s.", glob)
	case !tagged && repo.Incomplete:
		s.guess("This clone shows no version tag, and may not have them all. " +
			"Run git fetch --unshallow --tags, or take a full clone, and run init again.")
	case p.Project.Version != "":
		s.guess("The version follows pyproject.toml.")
	case tagged:
		s.guess("The version follows the highest tag.")
	default:
		base, from := p.statedVersion(checkout, s.Dir)
		s.Version["base"] = base
		s.guess("No tag names a version, so nightlies count from %s%s. Remove version.base once a release is tagged.",
			base, words.Prefixed(", as in ", from))
	}
	if !byGit {
		s.Version["restamp"] = true
		s.guess("The build does not ask git for its version, so restamp writes it into the wheels.")
	}
}

// ownTags picks the glob of the tags that have the project's name, or a word such as "release", before the version.
// Others are those of another package, or of a toolkit.
func ownTags(globs []string, name string) string {
	for _, glob := range globs {
		prefix := moduleName(strings.TrimRight(glob, "-_/@*"))
		if prefix != "" && slices.Contains([]string{moduleName(name), "release", "releases", "rel", "version"}, prefix) {
			return glob
		}
	}
	return ""
}

func moduleName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "_")) }

func firstVersionFile(checkout fs.FS, repo Repository, dir string, names []string) string {
	for _, name := range names {
		file := path.Join(dir, name)
		if _, err := config.ReadVersion(checkout, file); err == nil && !repo.ignores(file) {
			return file
		}
	}
	return ""
}

// versionFiles are the paths at which the project may assign __version__, the likeliest first.
func (p metadata) versionFiles() []string {
	dynamic := p.Tool.Setuptools.Dynamic.Version
	files := append(texts(dynamic.File), firstMatch(`^file:\s*(\S+)`, p.cfgValue("version")), "setup.py")

	attr := cmp.Or(dynamic.Attr, firstMatch(`^attr:\s*(\S+)`, p.cfgValue("version")))
	modules := []string{path.Dir(strings.ReplaceAll(attr, ".", "/")), moduleName(p.name())}
	for _, module := range slices.DeleteFunc(modules, func(m string) bool { return m == "." || m == "" }) {
		for _, root := range []string{".", "src", "python"} {
			for _, file := range []string{".py", "/__init__.py", "/version.py", "/_version.py", "/__about__.py"} {
				files = append(files, path.Join(root, module+file))
			}
		}
	}
	return files
}

// statedVersion finds a version in a file that version.file cannot read. A project with none starts from nothing.
func (p metadata) statedVersion(checkout fs.FS, dir string) (stated, file string) {
	in := func(file, pattern string) [2]string {
		return [2]string{firstMatch(pattern, readCode(checkout, dir, file)), file}
	}
	for _, found := range [][2]string{
		{p.Tool.Poetry.Version, "pyproject.toml"},
		{p.setupText("version"), "setup.py"},
		{strings.Trim(p.cfgValue("version"), `"'`), "setup.cfg"},
		in("PKG-INFO", `(?m)^Version: *(\S+)`),
		in("Cargo.toml", `(?m)^\[(?:workspace\.)?package\]\s*(?:\n[^\[].*)*?\s*^version\s*=\s*"(.+?)"`),
		in("meson.build", `\bproject\s*\([^)]*?\bversion\s*:\s*'(.+?)'`),
		in("CMakeLists.txt", `(?i)\bproject\s*\([^)]*?\sVERSION\s+"?([\d.]+)`),
		in("pyproject.toml", `(?m)^\s*fallback[-_]version\s*=\s*["'](.+?)["']`),
	} {
		if version.Valid(found[0]) {
			return version.Public(found[0]), found[1]
		}
	}
	return "0.0.0", ""
}
