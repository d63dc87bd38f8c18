package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nightwheel/pipeline/config"
)

// metadata is what a folder's pyproject.toml, setup.py and setup.cfg say; any may be absent.
type metadata struct {
	BuildSystem *struct {
		Requires []string
		Backend  string `toml:"build-backend"`
	} `toml:"build-system"`
	Project struct {
		Name, Version                      string
		RequiresPython                     string `toml:"requires-python"`
		Dynamic, Dependencies, Classifiers []string
		Extras                             map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string]any `toml:"dependency-groups"`
	Tool   struct {
		Nightwheel    *struct{}
		SetuptoolsSCM *struct{} `toml:"setuptools_scm"`
		Setuptools    struct {
			Dynamic struct {
				Extras map[string]any `toml:"optional-dependencies"`
				// The files of these are a text or a list.
				Version struct {
					Attr string
					File any
				}
				Dependencies struct{ File any }
			}
		}
		Hatch  struct{ Version struct{ Source, Path string } }
		Poetry struct {
			Version string
			Group   map[string]struct{ Dependencies map[string]any }
		}
		Cibuildwheel cibuildwheel
	}

	// These are without their comments.
	setupPy, setupCfg string
	hasSetupPy        bool
}

func readProject(checkout fs.FS, dir string) (p metadata, err error) {
	p.setupPy, p.setupCfg = readCode(checkout, dir, "setup.py"), readCode(checkout, dir, "setup.cfg")
	p.hasSetupPy = exists(checkout, path.Join(dir, "setup.py"))
	err = config.ReadTOML(checkout, path.Join(dir, "pyproject.toml"), &p)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	return p, err
}

var comment = regexp.MustCompile(`(?m)(^|[ \t])#.*`)

// readCode joins the files that exist, without their comments. They only add to what is proposed, so none is required.
func readCode(checkout fs.FS, dir string, names ...string) string {
	var code strings.Builder
	for _, name := range names {
		file, _ := fs.ReadFile(checkout, path.Join(dir, name))
		file, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), file)
		code.WriteString(comment.ReplaceAllString(lineEnds.Replace(string(file)), "") + "\n")
	}
	return code.String()
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// firstMatch gives the first group of the pattern, or nothing.
func firstMatch(pattern, text string) string {
	if found := regexp.MustCompile(pattern).FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
}

// builds is false for a pyproject.toml that only holds the settings of linters.
func (p metadata) builds() bool {
	return p.BuildSystem != nil || p.Project.Name != "" || p.hasSetupPy
}

func (p metadata) backend() string {
	if p.BuildSystem == nil {
		return ""
	}
	return p.BuildSystem.Backend
}

func (p metadata) mayRunCMake() bool {
	return !p.hasSetupPy || firstMatch(`(?i)(cmake|skbuild|scikit_build)`, p.setupPy+p.backend()) != ""
}

// versionedByGit is whether the build takes its version from setuptools_scm, or from hatch-vcs which wraps it.
// To require them is not enough: setuptools_scm also serves only to list files.
func (p metadata) versionedByGit() bool {
	asks := p.Tool.SetuptoolsSCM != nil || p.Tool.Hatch.Version.Source == "vcs" ||
		strings.Contains(p.setupPy, "use_scm_version")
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
