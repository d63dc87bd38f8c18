// Package compilers tests the build's scripts with real compilers, and no engine.
package compilers

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

// home is where lab/compilers installs them.
const home = "/var/cache/nightwheel-lab/compilers"

var longAgo = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// machine is a folder with a project in src, a compiler cache, and a toolkit of its own, which builds may change.
type machine struct {
	*testing.T
	dir string
	env map[string]string
	// cache is the folder of its compiler cache, and within is what each of its commands is wrapped in.
	cache  string
	within []string
}

// The toolkits and the releases of ccache that a machine may have.
const (
	cuda12, cuda13       = home + "/cuda12", home + "/wheels/nvidia/cu13"
	debians, condaForges = "/usr", home + "/caches"
)

func newMachine(t *testing.T, toolkit, ccache string) *machine {
	if _, err := os.Stat(home + "/installed"); err != nil {
		t.Skip("needs real compilers: run make test, or lab/compilers")
	}
	t.Parallel()
	return setUpMachine(t, toolkit, ccache)
}

func setUpMachine(t *testing.T, toolkit, ccache string) *machine {
	dir, err := os.MkdirTemp(home, "test") // on the toolkit's disk, for hard links
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, os.RemoveAll(dir)) })
	path := []string{dir + "/bin", dir + "/cuda/bin", home + "/rust/bin", home + "/wheels/bin", home + "/../tools/bin", "/usr/bin", "/bin"}
	m := &machine{T: t, dir: dir, cache: dir + "/cache", env: map[string]string{
		"PATH": strings.Join(path, ":"), "PYTHONPATH": home + "/wheels", "HOME": dir, "TMPDIR": dir + "/tmp", "HIP_PLATFORM": "amd",
		"NIGHTWHEEL_OUT": dir + "/out", "NIGHTWHEEL_DIST": dir + "/out/dist", "NIGHTWHEEL_BUILT_BY": "first", "SOURCE_DATE_EPOCH": "0",
	}}
	expect.NoError(t, os.CopyFS(dir+"/scripts", os.DirFS("../scripts")))
	m.write("../bin/hipcc", "#!/bin/sh\nexec /usr/bin/hipcc \"$@\"\n", "../tmp/empty", "", "empty", "")
	m.sh(`cp -al "$1" ../cuda && ln -s "$2" ../ccache`, toolkit, ccache)
	return m
}

// write takes paths and contents in turn. Each file has the same time, so that only its content can tell of a change.
func (m *machine) write(files ...string) {
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(m.dir, "src", pair[0])
		expect.NoError(m, os.MkdirAll(filepath.Dir(path), 0o755))
		expect.NoError(m, os.RemoveAll(path)) // it may be a hard link
		expect.NoError(m, os.WriteFile(path, []byte(pair[1]), 0o755))
		expect.NoError(m, os.Chtimes(path, longAgo, longAgo))
	}
}

func (m *machine) try(env map[string]string, args ...string) (string, error) {
	said, err := m.command(env, args...).CombinedOutput()
	return string(said), err
}

func (m *machine) command(env map[string]string, args ...string) *exec.Cmd {
	args = slices.Concat(m.within, args)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = m.dir + "/src"
	all := maps.Clone(m.env)
	maps.Copy(all, env)
	for name, value := range all {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (m *machine) sh(script string, args ...string) string {
	m.Helper()
	said, err := m.try(nil, append([]string{"bash", "-ec", script, "sh"}, args...)...)
	if err != nil {
		m.Fatalf("%s: %v\n%s", script, err, said)
	}
	return said
}

// call is a line of the build's log of compiles.
type call struct {
	File, Result string
	GPU          bool
}

// build runs a command and those before it as a night does, with an empty folder named build. It gives the compiles.
func (m *machine) build(cached bool, commands ...string) []call {
	m.Helper()
	m.sh("rm -rf build ../out && mkdir build")
	env := map[string]string{"CCACHE_DISABLE": "1"} // a project may call ccache by itself
	if cached {
		env = map[string]string{"NIGHTWHEEL_CACHE": m.cache}
	}
	if said, err := m.try(env, append([]string{"bash", m.dir + "/scripts/build.sh"}, commands...)...); err != nil {
		m.Fatalf("%s: %v\n%s", commands, err, said)
	}
	return logged[call](m)
}

// logged reads the last build's log of compiles.
func logged[T any](m *machine) (calls []T) {
	log, _ := os.ReadFile(m.dir + "/out/compiles.jsonl")
	for line := range strings.Lines(string(log)) {
		var c T
		expect.NoError(m, json.Unmarshal([]byte(line), &c))
		calls = append(calls, c)
	}
	return calls
}

func results(calls []call) (all []string) {
	for _, c := range calls {
		all = append(all, c.Result)
	}
	return all
}

// code gives the sections of the one object that the build has left.
func (m *machine) code() map[string]string {
	m.Helper()
	path := strings.TrimSpace(m.sh("find $PWD/build -name 'kernel*.o'"))
	object, err := elf.Open(path)
	expect.NoError(m, err)
	defer object.Close()
	// nvcc names a temporary file among the symbols and in the debug information.
	byNvcc := object.Section(".nv_fatbin") != nil || object.Section("__nv_relfatbin") != nil
	sections := map[string]string{}
	for i, s := range object.Sections {
		if s.Type != elf.SHT_NOBITS && (!byNvcc || s.Flags&elf.SHF_ALLOC != 0) {
			data, err := s.Data()
			expect.NoError(m, err)
			sections[fmt.Sprint(i, s.Name)] = string(data)
		}
	}
	return sections
}

// differing names the sections in which two objects differ.
func differing(a, b map[string]string) (names []string) {
	for _, name := range slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b))) {
		if a[name] != b[name] && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
