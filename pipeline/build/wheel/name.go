package wheel

import (
	"fmt"
	"regexp"
	"strings"

	pep440 "github.com/aquasecurity/go-pep440-version"

	"nightwheel/pipeline/plan/version"
)

const projectName = `[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?`

var (
	separators   = regexp.MustCompile(`[-_.]+`)
	validProject = regexp.MustCompile(`^` + projectName + `$`)
	validFile    = regexp.MustCompile(`^([\w.]+)-([\w.!+]+)(-\d[\w.]*)?-([\w.]+)-([\w.]+)-([\w.]+)\.whl$`)
)

// Normalize returns the form in which project names are compared (PEP 503).
func Normalize(name string) string {
	return strings.ToLower(separators.ReplaceAllString(name, "-"))
}

// fileName holds the parts of a wheel's file name. The build tag keeps its dash.
type fileName struct {
	project, version, build string
	python, abi, platform   string
}

func parseFileName(file string) (fileName, error) {
	m := validFile.FindStringSubmatch(file)
	if m == nil {
		return fileName{}, fmt.Errorf("the file name %q is not NAME-VERSION-PYTHON-ABI-PLATFORM.whl", file)
	}
	if _, err := pep440.Parse(m[2]); err != nil {
		return fileName{}, fmt.Errorf("the version %q does not follow PEP 440", m[2])
	}
	return fileName{m[1], m[2], m[3], m[4], m[5], m[6]}, nil
}

func (n fileName) String() string { return n.stem() + n.build + "-" + n.tag() + ".whl" }

// stem names the .dist-info and .data folders.
func (n fileName) stem() string { return n.project + "-" + n.version }

func (n fileName) tag() string { return n.python + "-" + n.abi + "-" + n.platform }

// is reports whether this is that release, however either is spelled.
func (n fileName) is(project, release string) bool {
	return Normalize(project) == Normalize(n.project) && version.Equal(release, n.version)
}
