package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"nightwheel/pipeline/config"
)

// metadata is what a folder's pyproject.toml, setup.py and setup.cfg say; any may be absent.
type metadata struct {
	BuildSystem *struct{ Requires []string } `toml:"build-system"`
	Project     struct {
		Name, Version  string
		RequiresPython string `toml:"requires-python"`
		Dynamic        []string
		Extras         map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string]any `toml:"dependency-groups"`
	Tool   struct {
		Nightwheel    *struct{}
		SetuptoolsSCM *struct{} `toml:"setuptools_scm"`
		Setuptools    struct {
			Dynamic struct {
				Extras map[string]any `toml:"optional-dependencies"`
			}
		}
		Hatch  struct{ Version struct{ Source, Path string } }
		Poetry struct {
			Group map[string]struct{ Dependencies map[string]any }
		}
		Cibuildwheel cibuildwheel
	}

	setupPy, setupCfg []byte
}

func readProject(checkout fs.FS, dir string) (p metadata, err error) {
	p.setupCfg, _ = fs.ReadFile(checkout, path.Join(dir, "setup.cfg")) // it only adds to what is proposed
	p.setupPy, err = fs.ReadFile(checkout, path.Join(dir, "setup.py"))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = config.ReadTOML(checkout, path.Join(dir, "pyproject.toml"), &p)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	return p, err
}

// builds is false for a pyproject.toml that only holds the settings of linters.
func (p metadata) builds() bool {
	return p.BuildSystem != nil || p.Project.Name != "" || len(p.setupPy) > 0
}

// versionedByGit is whether the build takes its version from setuptools_scm, or from hatch-vcs which wraps it.
// To require them is not enough: setuptools_scm also serves only to list files.
func (p metadata) versionedByGit() bool {
	asks := p.Tool.SetuptoolsSCM != nil || p.Tool.Hatch.Version.Source == "vcs" || bytes.Contains(p.setupPy, []byte("use_scm_version"))
	return asks && p.Project.Version == ""
}

// plainName is a folder that is not hidden, and needs no quoting in TOML, bash or a glob.
var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// projectDirs gives the top if it holds a project, else the folders in it that do, the likeliest first.
func projectDirs(checkout fs.FS) ([]string, error) {
	top, err := readProject(checkout, ".")
	if err != nil || top.builds() {
		return []string{"."}, err
	}
	entries, err := fs.ReadDir(checkout, ".")
	if err != nil {
		return nil, err
	}
	var dirs []string
	for _, entry := range entries {
		dir := entry.Name()
		if !entry.IsDir() || !plainName.MatchString(dir) {
			continue
		}
		switch p, err := readProject(checkout, dir); {
		case err != nil:
			return nil, err
		case p.builds() && dir == "python":
			dirs = slices.Insert(dirs, 0, dir)
		case p.builds():
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 {
		return nil, fmt.Errorf("found no pyproject.toml or setup.py that builds a package, at the top or one folder down; "+
			"write a %s that names its folder in source.dir", configFile)
	}
	return dirs, nil
}
