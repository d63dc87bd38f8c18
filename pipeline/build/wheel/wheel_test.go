package wheel

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestOpenDescribesTheWheel(t *testing.T) {
	w := demo().open(t)
	data, err := os.ReadFile(w.Path)
	expect.NoError(t, err)
	expect.List(t, []string{w.File, w.Name, w.Version, w.RequiresPython, w.SHA256, fmt.Sprint(w.Size)},
		"Demo_Kit-1.2.dev1+g0a-cp312-cp312-linux_x86_64.whl", "Demo-Kit", "1.2.dev1+g0a", ">=3.10",
		fmt.Sprintf("%x", sha256.Sum256(data)), fmt.Sprint(len(data)))
	expect.List(t, w.Tags, "cp312-cp312-linux_x86_64")
	expect.List(t, w.Requires, "numpy>=1.26")
}

func TestOpenAcceptsWhatBuildToolsVaryIn(t *testing.T) {
	s := demo().edit("METADATA", "Name: Demo-Kit\n", "name: demo.kit\r\nLicense: one\r\n        \r\n        Name: two\r\n").
		edit("METADATA", "1.2.dev1+g0a", "1.2-DEV1+G0A").edit("METADATA", "numpy>=1.26", "numpy\n >=1.26").
		put("demo/a,\"b\" é.txt", "x").seal().edit("RECORD", "\n", "\r\n")
	s.put(s.distInfo+"/RECORD.jws", "{}").name = "demo_kit-1.2.dev1+g0a-7x-cp312-cp312-linux_x86_64.whl"
	w := s.open(t)
	expect.List(t, append(w.Requires, w.Name), "numpy >=1.26", "demo.kit")
}

func TestOpenComparesVersionsAsPipDoes(t *testing.T) {
	w := demo().edit("METADATA", "1.2.dev1", "1.2.0.dev1").seal().open(t)
	expect.Same(t, w.Version, "1.2.0.dev1+g0a")
}

func TestOpenRefusesAWheelThatDisagreesWithItself(t *testing.T) {
	rename := func(from, to string) func(*sample) {
		return func(s *sample) { s.name = strings.Replace(s.name, from, to, 1) }
	}
	for name, c := range map[string]struct {
		spoil func(*sample)
		want  string
	}{
		"not a wheel's name":   {rename("-cp312-cp312", ""), "is not NAME-VERSION"},
		"not a version":        {rename("1.2.dev1", "nightly"), "PEP 440"},
		"renamed by hand":      {rename("Demo_Kit", "other"), "does not match the file name"},
		"restamped by hand":    {rename("+g0a", ""), "does not match the file name"},
		"retagged by hand":     {rename("linux", "manylinux_2_28"), `tags ["cp312-cp312-linux_x86_64"]`},
		"other name inside":    {func(s *sample) { s.edit("METADATA", "Demo-Kit", "x").seal() }, `name "x"`},
		"other version inside": {func(s *sample) { s.edit("METADATA", "1.2", "1.3").seal() }, `version "1.3.dev1+g0a"`},
		"two versions inside":  {func(s *sample) { s.edit("METADATA", "Req", "Version: 9\nReq").seal() }, `g0a, 9"`},
		"future format":        {func(s *sample) { s.edit("WHEEL", "1.0", "2.0").seal() }, `Wheel-Version is "2.0"`},
		"no WHEEL":             {func(s *sample) { s.drop(s.distInfo + "/WHEEL").seal() }, "no Demo_Kit-1.2.dev1+g0a.dist-info/WHEEL"},
		"no dist-info":         {func(s *sample) { s.files = s.files[:2] }, "no .dist-info"},
		"stale dist-info":      {func(s *sample) { s.put("demo-1.0.dist-info/METADATA", "").seal() }, "has both"},
		"stale data":           {func(s *sample) { s.put("demo-1.0.data/scripts/x", "").seal() }, "demo-1.0.data does not match"},
		"edited file":          {func(s *sample) { s.put("demo/__init__.py", "answer = 43\n") }, "demo/__init__.py has the hash"},
		"wrong size":           {func(s *sample) { s.edit("RECORD", ",12\n", ",13\n") }, `12 bytes, but its RECORD says "13"`},
		"weak hash":            {func(s *sample) { s.edit("RECORD", "sha256", "md5") }, `with "md5"`},
		"unlisted file":        {func(s *sample) { s.put("extra.py", "") }, "does not list extra.py"},
		"missing file":         {func(s *sample) { s.drop("demo/__init__.py") }, "does not hold"},
		"repeated row":         {func(s *sample) { s.edit("RECORD", "\n", "\ndemo/__init__.py,,\n") }, `lists "demo/__init__.py" twice`},
		"repeated path":        {func(s *sample) { s.files = append(s.files, s.files[1]) }, "in it twice"},
		"parent path":          {func(s *sample) { s.put("demo/../../x", "").seal() }, "not safe"},
		"absolute path":        {func(s *sample) { s.put("/x", "").seal() }, "not safe"},
		"backslash":            {func(s *sample) { s.put(`..\x`, "").seal() }, "not safe"},
		"huge METADATA":        {func(s *sample) { s.put(s.distInfo+"/METADATA", strings.Repeat("x", MaxMetadata+1)) }, "the limit is 16777216"},
		"too many entries": {func(s *sample) {
			for i := range MaxEntries {
				s.files = append(s.files, file{path: fmt.Sprint(i, "/")})
			}
		}, "the limit is 200000"},
	} {
		t.Run(name, func(t *testing.T) {
			s := demo()
			c.spoil(s)
			_, err := Open(s.write(t, t.TempDir()))
			expect.Error(t, err, c.want)
			expect.Error(t, err, s.name)
		})
	}
}

func TestAHugeDirectoryIsRefusedBeforeItIsLoaded(t *testing.T) {
	const longest = 1<<16 - 1
	s := demo()
	s.files = append(s.files, slices.Repeat([]file{{path: strings.Repeat("x", longest-1) + "/"}}, MaxListing/longest+1)...)
	_, err := Open(s.write(t, t.TempDir()))
	expect.Error(t, err, "its directory is over the limit of 67108864 bytes")
}

func TestImportsAreTheTopLevelPackagesAndModules(t *testing.T) {
	var files []file
	for _, path := range []string{
		"pkg/__init__.py", "pkg/sub/x.py", "single.py", "_ext.cpython-312-x86_64-linux-gnu.so", "stable.abi3.so", "bare.so",
		"namespace/inner/__init__.py", "p-1.data/purelib/moved/__init__.py", "libcst/__init__.py",
		"p.libs/libgomp-a34b.so", "libhelper.so", "libz.so.1", "p-1.data/scripts/tool.py", "include/p.h", "hook.pth",
		"pkg-stubs/x.py", "__pycache__/single.cpython-312.pyc",
	} {
		files = append(files, file{path: path})
	}
	expect.List(t, newSample("p", "1", "py3-none-any", "", files...).open(t).Imports,
		"_ext", "bare", "libcst", "moved", "namespace", "pkg", "single", "stable")
}

func TestTagsDecideWhichPythonsAWheelServes(t *testing.T) {
	for tag, want := range map[string]struct {
		pythons string
		shared  bool
	}{
		"cp312-cp312-linux_x86_64":  {"3.12", false},
		"cp313-cp313t-linux_x86_64": {"3.13 3.13t", false},
		"cp312-none-any":            {"3.12", false},
		"cp310-abi3-linux_x86_64":   {"3.10 3.12 3.13", true},
		"py2.py3-none-any":          {"3.9 3.10 3.12 3.13 3.13t", true},
		"py313-none-linux_x86_64":   {"3.13 3.13t", true},
		"pp310-pypy310_pp73-any":    {"", false},
	} {
		w := newSample("p", "1", tag, "").open(t)
		var fits []string
		for _, python := range []string{"3.9", "3.10", "3.12", "3.13", "3.13t", "three"} {
			if w.Fits(python) == nil {
				fits = append(fits, python)
			}
		}
		if got := strings.Join(fits, " "); got != want.pythons || w.Shared() != want.shared {
			t.Errorf("%s fits %q and is shared: %v; want %v", tag, got, w.Shared(), want)
		}
	}
}

func TestDependenciesLeaveOutTheWheelsBuiltTogether(t *testing.T) {
	w := &Wheel{Dist: Dist{Name: "Demo-Kit"}, Requires: []string{
		"demo_kit[io]; extra == 'all'", "Demo.Core (==1.0)", "demo-core-extras", "torch>=2; python_version < '3.13'",
	}}
	expect.List(t, w.Dependencies([]*Wheel{{Dist: Dist{Name: "demo-core"}}}), "demo-core-extras", "torch>=2; python_version < '3.13'")
}

func TestDiffNamesChangedAndUnmatchedFiles(t *testing.T) {
	a := demo().put("demo/only_a.py", "").seal().open(t)
	b := demo().put("demo/__init__.py", "answer = 43\n").put("demo/only_b.py", "").seal().open(t)
	paths, err := Diff(a, b)
	expect.NoError(t, err)
	expect.List(t, paths, "demo/__init__.py", "demo/only_a.py", "demo/only_b.py")

	reordered := demo().put("demo/__init__.py", "answer = 42\n").seal().open(t)
	paths, err = Diff(demo().open(t), reordered)
	expect.NoError(t, err)
	expect.List(t, paths)
}

func FuzzOpen(f *testing.F) {
	whole := demo().zipped(f)
	for _, seed := range [][]byte{whole, whole[:len(whole)/2], whole[30:], nil} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), demo().name)
		expect.NoError(t, os.WriteFile(path, data, 0o644))
		if w, err := Open(path); err == nil && Normalize(w.Name) != "demo-kit" {
			t.Errorf("opened as %q", w.Name)
		}
	})
}

func FuzzParsersKeepTheirInput(f *testing.F) {
	for _, seed := range []string{
		"", " folded first\nName: x", "Name: a\r\n b\r\n\r\nbody", "a,sha256=x,1\n\"b\n", "a[b] (==1,<2) ; c == '@'",
		"a-1!2+x-3b-py2.py3-none-any.whl",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		h := parseHeaders(text)
		h.set("Name", h.all("Name")...)
		name, versions, rest := splitRequirement(text)
		expect.List(t, []string{string(h.bytes()), name + versions + rest}, text, text)
		if parsed, err := parseFileName(text); err == nil && parsed.String() != text {
			t.Errorf("%q became %q", text, parsed)
		}
		if record, err := parseRecord(text); err == nil && len(record) > strings.Count(text, "\n")+1 {
			t.Errorf("%q has %d rows", text, len(record))
		}
	})
}
