//go:build full || bench

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

const units = 24

// unit is a source file that takes a compiler about two seconds.
func unit(n int, salt string) []string {
	return []string{fmt.Sprintf("src/unit%d.cpp", n), fmt.Sprintf(`#include <algorithm>
#include <map>
#include <string>
#include <vector>

template <int N> struct Key {
    std::string text;
    bool operator<(const Key &other) const { return text < other.text; }
};

template <int N> static long count(const std::string &salt) {
    std::map<Key<N>, std::vector<Key<N>>> groups;
    for (char c : salt) groups[{std::string(1, c)}].push_back({salt});
    long total = 0;
    for (auto &group : groups) {
        std::sort(group.second.begin(), group.second.end());
        total += group.second.size();
    }
    if constexpr (N %% 4) total += count<N - 1>(salt);
    return total;
}

long unit%d() { return count<%d>(%q); }
`, n, 4*n+3, salt)}
}

// heavy is a generated C++ project, in a folder that node1 sees too.
func heavy(t *testing.T, config string) *project {
	files := []string{
		"pyproject.toml", "[build-system]\nrequires = [\"setuptools>=77\", \"setuptools-scm>=8\"]\nbuild-backend = \"setuptools.build_meta\"\n" +
			"[project]\nname = \"heavy\"\ndynamic = [\"version\"]\n[tool.setuptools_scm]\n[tool.setuptools]\npackages = []\n",
		"setup.py", "from glob import glob\nfrom setuptools import Extension, setup\nsetup(ext_modules=[Extension('heavy', sorted(glob('src/*.cpp')), extra_compile_args=['-g0'])])\n",
		"src/module.cpp", "#include <Python.h>\nlong unit1();\nstatic PyModuleDef module = {PyModuleDef_HEAD_INIT, \"heavy\"};\n" +
			"PyMODINIT_FUNC PyInit_heavy() { PyObject *m = PyModule_Create(&module); PyModule_AddIntConstant(m, \"total\", unit1()); return m; }\n",
		"tests/test_heavy.py", "def test_total():\n    import heavy\n    assert heavy.total == 16\n",
	}
	for n := range units {
		files = append(files, unit(n, "salt")...)
	}
	return (&project{T: t, dir: sharedDir(t), date: today}).start(config, files...)
}

// cache is the table that keeps the caches in the bucket, with the secrets of logIn.
func (b bucket) cache() string {
	return fmt.Sprintf("[cache]\nendpoint = \"http://%s:9000\"\nbucket = %q\naccess-key = \"AWS_ACCESS_KEY_ID\"\nsecret-key = \"PASSWORD\"\n", hub, b.name)
}

// busyWeek adds 32 commits that each change a source file. Four do not compile, and the one that it gives breaks the test.
func (p *project) busyWeek() (culprit string) {
	p.nextDay()
	for n := 1; n <= 32; n++ {
		files := unit(2+n%(units-2), unique())
		switch n {
		case 15, 16, 17, 27:
			files = append(files, "src/typo.cpp", "int typo() { return undeclared; }\n")
		case 18, 28:
			files = append(files, "src/typo.cpp", "")
		case 21:
			files = unit(1, "longer")
		}
		if p.commit(files...); n == 21 {
			culprit = p.head()
		}
	}
	return culprit
}

// unpackRelease writes the source distribution of NAME==VERSION into a folder.
func unpackRelease(t *testing.T, requirement, dir string) {
	// uv only looks the file up; pip download would build it first.
	lock := output(t, "uv", "pip", "compile", "--quiet", "--no-deps", "--format=pylock.toml", tempFile(t, "requirements.in", requirement))
	response, err := http.Get(regexp.MustCompile(`sdist = \{ url = "(.*?)"`).FindStringSubmatch(lock)[1])
	expect.NoError(t, err)
	defer response.Body.Close()
	archive, err := io.ReadAll(response.Body)
	expect.NoError(t, err)
	// A checkout has none of the metadata that an sdist is made with.
	// Its files get the present time, as git gives them: Dagger takes one of the same size and time for unchanged.
	output(t, "tar", "--touch", "-xf", tempFile(t, "sdist.tar.gz", string(archive)), "-C", dir, "--strip-components=1", "--exclude=PKG-INFO", "--exclude=*.egg-info")
}
