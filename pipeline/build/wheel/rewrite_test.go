package wheel

import (
	"archive/zip"
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"nightwheel/pipeline/sys/expect"
)

// TestMain fixes rapid's seed; -rapid.seed on the command line still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "20261225"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestRewriteForPyPIChangesOnlyMetadata(t *testing.T) {
	s := demo().put("Demo_Kit-1.2.dev1+g0a.data/scripts/tool", "#!python\n").seal()
	old := s.put(s.distInfo+"/RECORD.jws", "{}").open(t)
	w, err := old.Rewrite(t.TempDir(), Change{Name: "Demo.Nightly", Version: "1.2.dev1", Platform: "manylinux_2_17_x86_64.manylinux2014_x86_64"})
	expect.NoError(t, err)
	expect.List(t, []string{w.File, string(w.Metadata)},
		"demo_nightly-1.2.dev1-cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
		"Metadata-Version: 2.1\nName: Demo.Nightly\nVersion: 1.2.dev1\nRequires-Python: >=3.10\nRequires-Dist: numpy>=1.26\n\nName: in the description\n")
	expect.List(t, w.Platforms(), "manylinux2014_x86_64", "manylinux_2_17_x86_64")

	archive, err := zip.OpenReader(w.Path)
	expect.NoError(t, err)
	defer func() { expect.NoError(t, archive.Close()) }()
	var paths []string
	for _, entry := range archive.File {
		paths = append(paths, entry.Name)
		if entry.Flags&dataDescriptor != 0 || entry.Mode().Perm() != 0o755 {
			t.Errorf("%s has flags %#x and mode %s", entry.Name, entry.Flags, entry.Mode())
		}
	}
	const stem = "demo_nightly-1.2.dev1"
	expect.List(t, paths, "demo/", "demo/__init__.py", stem+".dist-info/METADATA", stem+".dist-info/WHEEL", stem+".data/scripts/tool", stem+".dist-info/RECORD")
}

func TestRequirementsOnSiblingsFollowThem(t *testing.T) {
	var metadata string
	var want []string
	for _, c := range [][2]string{
		{"Demo_Core==1.0+g0a", "core-nightly==2.0"},
		{"demo-core[x] (== 1.0, <3) ; python_version == '1.0'", "core-nightly[x] (== 2.0, <3) ; python_version == '1.0'"},
		{"demo-core==0.9", "core-nightly==0.9"},
		{"demo-core>=0.9,!=1.0", "core-nightly>=0.9,!=1.0"},
		{"demo[io]; extra == 'all'", "demo-nightly[io]; extra == 'all'"},
		{"demo-core-extras==1.0", "demo-core-extras==1.0"},
	} {
		metadata, want = metadata+"Requires-Dist: "+c[0]+"\n", append(want, c[1])
	}
	w, err := newSample("demo", "1.0+g0a", "py3-none-any", metadata).open(t).Rewrite(t.TempDir(), Change{
		Name: "demo-nightly", Version: "2.0", Siblings: map[string]string{"demo": "demo-nightly", "demo-core": "core-nightly"},
	})
	expect.NoError(t, err)
	expect.List(t, w.Requires, want...)
}

func TestRewriteRefusesABadChangeAndWritesNothing(t *testing.T) {
	w, dir := demo().open(t), t.TempDir()
	for want, change := range map[string]Change{
		`"../x"`: {Name: "../x"}, `"x\nY: z"`: {Name: "x\nY: z"}, `"soon"`: {Version: "soon"}, `"1.0-1"`: {Version: "1.0-1"}, `"a-b"`: {Platform: "a-b"},
	} {
		_, err := w.Rewrite(dir, change)
		expect.Error(t, err, want)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestRewritingKeepsAnyWheelValid(t *testing.T) {
	names := rapid.StringMatching(`[A-Za-z][a-z0-9]{0,4}([._-][A-Za-z0-9]{1,3}){0,2}`)
	versions := rapid.StringMatching(`([1-3]!)?[0-9](\.[0-9]){0,2}(rc1)?(\.post2)?(\.dev2026)?(\+g[a-f0-9]{3}(\.dirty)?)?`)
	platforms := rapid.SampledFrom([]string{"any", "linux_x86_64", "manylinux_2_17_x86_64.manylinux2014_x86_64"})
	unchanged := rapid.Just("")
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		s := newSample(names.Draw(t, "name"), versions.Draw(t, "version"),
			rapid.SampledFrom([]string{"py2.py3-none-", "cp310-abi3-"}).Draw(t, "python")+platforms.Draw(t, "platform"),
			"\n"+rapid.String().Draw(t, "description"))
		for _, path := range rapid.SliceOfN(rapid.StringMatching(`pkg/[a-zé,"][a-z ,"]{0,5}`), 0, 4).Draw(t, "paths") {
			s.put(path, rapid.String().Draw(t, "content"))
		}
		old, err := Open(s.put(strings.TrimSuffix(s.distInfo, "dist-info")+"data/data/x", "x").seal().write(t, dir))
		expect.NoError(t, err)

		change := Change{
			Name:     rapid.OneOf(unchanged, names).Draw(t, "new name"),
			Version:  rapid.OneOf(unchanged, versions).Draw(t, "new version"),
			Platform: rapid.OneOf(unchanged, platforms).Draw(t, "new platform"),
		}
		w, err := old.Rewrite(filepath.Join(dir, "once"), change)
		expect.NoError(t, err)
		again, err := old.Rewrite(filepath.Join(dir, "twice"), change)
		expect.NoError(t, err)
		if w.Name != cmp.Or(change.Name, old.Name) || w.Version != cmp.Or(change.Version, old.Version) || w.SHA256 != again.SHA256 {
			t.Fatalf("got %+v, then %+v", w, again)
		}
		back, err := w.Rewrite(filepath.Join(dir, "back"), Change{Name: old.Name, Version: old.Version})
		expect.NoError(t, err)
		changed, err := Diff(old, back)
		expect.NoError(t, err)
		if string(back.Metadata) != string(old.Metadata) || strings.Contains(strings.Join(changed, "\n"), "pkg/") {
			t.Fatalf("there and back changed %q; METADATA is %q", changed, back.Metadata)
		}
	})
}

func TestPipInstallsRewrittenSiblings(t *testing.T) {
	dir, target := t.TempDir(), t.TempDir()
	siblings := map[string]string{"demo": "demo-nightly", "core": "core-nightly"}
	for name, s := range map[string]*sample{
		"core": newSample("core", "1.0+g0a", "py3-none-any", "", file{"core-1.0+g0a.data/purelib/core.py", "answer = 42\n"}),
		"demo": newSample("demo", "1.0+g0a", "py3-none-any", "Requires-Dist: core==1.0+g0a\n", file{"demo.py", "from core import answer\n"}),
	} {
		_, err := s.open(t).Rewrite(dir, Change{Name: siblings[name], Version: "1.1.dev1", Siblings: siblings})
		expect.NoError(t, err)
	}
	python := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "python3", args...)
		cmd.Dir = target
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("python3 %q: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	python("-m", "pip", "--isolated", "install", "--no-index", "--find-links", dir, "--target", target, "demo-nightly==1.1.dev1")
	expect.List(t, []string{python("-c", "import demo, importlib.metadata as m; print(demo.answer, m.version('core-nightly'))")}, "42 1.1.dev1")
}

func TestALargeEntryIsStreamed(t *testing.T) {
	path := demo().put("demo/kernels.bin", strings.Repeat("kernel", 8<<20)).seal().write(t, t.TempDir())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	w, err := Open(path)
	expect.NoError(t, err)
	_, err = w.Rewrite(t.TempDir(), Change{Name: "other"})
	expect.NoError(t, err)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
		t.Errorf("allocated %d bytes for an entry of 48 MiB", allocated)
	}
}

func TestAPinOnAPackageOfAnotherLaneFollowsThePublicVersion(t *testing.T) {
	w := &Wheel{Dist: Dist{Name: "kernels", Version: "3.2.0"}, Requires: []string{"Demo_Core==3.2.0", "torch==3.2.0"}}
	expect.List(t, w.requiresAfter(Change{Version: "3.2.0.dev1+cu12.g1a2b3c4", Kin: []string{"demo-core"}}), "Demo_Core==3.2.0.dev1", "torch==3.2.0")
}
