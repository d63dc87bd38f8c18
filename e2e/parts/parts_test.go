package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// The tests start their own binary as the command, so that it can be killed.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_PARTS") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// fakeLab stands in for lab/run. It only names the tests, and misbehaves as the variables say.
const fakeLab = `#!/bin/sh
tests=$(echo "$*" | sed 's/.*(\(.*\)).*/\1/')
[ "$tests" != "$CUT_OFF" ] || { kill -KILL $PPID; exit; }
[ "$tests" != "$EDIT" ] || echo more >>code.txt
echo "figure of $tests in try $TRY"
[ "$tests" != "$FAIL" ]
`

// A checkout has the parts a, b and c, and two benchmarks.
type checkout struct {
	*testing.T
	dir  string
	runs int
}

func newCheckout(t *testing.T) *checkout {
	t.Parallel()
	c := &checkout{T: t, dir: t.TempDir()}
	c.write("go.mod", "module tiny\n\ngo 1.24\n")
	c.write(".gitignore", "/out/\n")
	c.write("code.txt", "first")
	c.write("lab/run", fakeLab)
	c.writeTests("e2e/a_test.go", "", "TestA")
	c.writeTests("e2e/b_full_test.go", "full", "TestB")
	c.writeTests("e2e/c_full_test.go", "full", "TestC")
	c.writeTests("e2e/bench_test.go", "bench", "TestBenchLargeWheel", "TestBenchShards")
	c.git("init", "--quiet")
	c.commit()
	return c
}

func (c *checkout) write(name, text string) {
	path := filepath.Join(c.dir, name)
	expect.NoError(c.T, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(c.T, os.WriteFile(path, []byte(text), 0o755))
}

// writeTests writes tests that each leave a file of their name in $RAN.
func (c *checkout) writeTests(name, tag string, tests ...string) {
	text := "package tiny\nimport (\"os\"; \"testing\")\n"
	if tag != "" {
		text = "//go:build " + tag + "\n\n" + text
	}
	for _, test := range tests {
		text += "func " + test + `(t *testing.T) { os.CreateTemp(os.Getenv("RAN"), t.Name()+".") }` + "\n"
	}
	c.write(name, text)
}

func (c *checkout) git(args ...string) {
	options := []string{"-C", c.dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}
	_, err := output("git", append(options, args...)...)
	expect.NoError(c.T, err)
}

func (c *checkout) commit() {
	c.git("add", "--all")
	c.git("commit", "--quiet", "--message=Change")
}

const killed = -1

// call runs the command, wants that exit code, and gives the output with single spaces.
func (c *checkout) call(code int, args string, env ...string) string {
	c.Helper()
	c.runs++
	self, err := os.Executable()
	expect.NoError(c.T, err)
	cmd := exec.Command(self, strings.Fields(args)...)
	cmd.Dir = c.dir
	cmd.Env = slices.Concat(os.Environ(), []string{"RUN_AS_PARTS=1", "TRY=" + strconv.Itoa(c.runs)}, env)
	said, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != code {
		c.Fatalf("%s: exit code %d, want %d\n%s", args, got, code, said)
	}
	return regexp.MustCompile(` +`).ReplaceAllString(string(said), " ")
}

// ran names the tests that fakeLab ran in the last call.
func (c *checkout) ran(said string) (tests []string) {
	figure := regexp.MustCompile(`figure of (\S+) in try ` + strconv.Itoa(c.runs))
	for _, found := range figure.FindAllStringSubmatch(said, -1) {
		tests = append(tests, found[1])
	}
	return tests
}

func TestASecondTryGoesOnFromThePartThatWasCutOff(t *testing.T) {
	c := newCheckout(t)
	expect.List(t, c.ran(c.call(killed, "test-full", "CUT_OFF=TestB")), "TestA")
	expect.Contains(t, c.call(0, "-list test-full"), "a passed in ", "b to run b_full_test.go")

	said := c.call(0, "test-full")
	expect.List(t, c.ran(said), "TestB", "TestC")
	expect.Contains(t, said, "\na passed earlier ", "\nb passed ", "\nc passed ")
}

func TestTheRunAfterACompleteOneStartsAnew(t *testing.T) {
	c := newCheckout(t)
	c.call(0, "test-full")
	expect.List(t, c.ran(c.call(killed, "test-full", "CUT_OFF=TestB")), "TestA")
	expect.List(t, c.ran(c.call(0, "test-full")), "TestB", "TestC")
}

func TestNamedPartsAddUpAndRunAgainOnceAllHavePassed(t *testing.T) {
	c := newCheckout(t)
	expect.List(t, c.ran(c.call(0, "test-full b")), "TestB")
	expect.List(t, c.ran(c.call(0, "test-full b a")), "TestA")
	expect.List(t, c.ran(c.call(1, "test-full b a", "FAIL=TestB")), "TestA", "TestB")
	expect.List(t, c.ran(c.call(0, "test-full")), "TestB", "TestC")
	expect.Contains(t, c.call(1, "test-full a d"), `no part "d"; choose from a, b, c`)
}

func TestAFailedPartHidesNoOtherAndIsTriedAgain(t *testing.T) {
	c := newCheckout(t)
	said := c.call(1, "test-full", "FAIL=TestA")
	expect.List(t, c.ran(said), "TestA", "TestB", "TestC")
	expect.Contains(t, said, "\na FAILED ", "\nc passed ", `make test-full PARTS="a"`)
	expect.List(t, c.ran(c.call(0, "test-full")), "TestA")
}

func TestABenchmarksFiguresArePrintedAgain(t *testing.T) {
	c := newCheckout(t)
	c.call(killed, "bench large-wheel shards", "CUT_OFF=TestBenchShards")
	expect.Contains(t, c.call(0, "bench large-wheel shards"), "TestBenchLargeWheel in try 1", "TestBenchShards in try 2")
}

func TestAPassCountsOnlyForTheSameFiles(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*checkout)
		counts bool
	}{
		"an edit":          {func(c *checkout) { c.write("code.txt", "other") }, false},
		"a new file":       {func(c *checkout) { c.write("new.txt", "") }, false},
		"a golden summary": {func(c *checkout) { c.write("testdata/passed.md", "") }, false},
		"a rename":         {func(c *checkout) { c.git("mv", "code.txt", "code2.txt") }, false},
		"a deleted file":   {func(c *checkout) { expect.NoError(c.T, os.Remove(c.dir+"/code.txt")) }, false},
		"a mode":           {func(c *checkout) { expect.NoError(c.T, os.Chmod(c.dir+"/code.txt", 0o644)) }, false},
		"a record cut off": {func(c *checkout) { c.write(".git/parts/test-full/a.passed", `{"Tree":`) }, false},
		"the manual":       {func(c *checkout) { c.write("docs/a.png", ""); c.write("README.md", "") }, true},
		"an ignored file":  {func(c *checkout) { c.write("out/wheel", "") }, true},
		"a commit":         {(*checkout).commit, true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t)
			c.write("uncommitted.txt", "")
			c.call(0, "test-full a")
			test.change(c)
			expect.Equal(t, "a is repeated", slices.Contains(c.ran(c.call(0, "test-full a b")), "TestA"), !test.counts)
		})
	}
}

func TestAPartThatRanDuringAnEditCountsForNeitherTree(t *testing.T) {
	c := newCheckout(t)
	expect.Contains(t, c.call(0, "test-full a", "EDIT=TestA"), "files changed while it ran")
	expect.Contains(t, c.call(0, "-list test-full"), "a to run")
	c.write("code.txt", "first")
	expect.Contains(t, c.call(0, "-list test-full"), "a to run")
}

func TestAnEditDuringAWholeRunLeavesItsEarlierPartsToDo(t *testing.T) {
	c := newCheckout(t)
	expect.Contains(t, c.call(1, "test-full", "EDIT=TestB"), "files changed during the run")
	expect.List(t, c.ran(c.call(0, "test-full")), "TestA", "TestB")
}

func TestEveryTestRunsOnceWithNoBookkeeping(t *testing.T) {
	c := newCheckout(t)
	c.write("lab/run", "#!/bin/sh\nexec \"$@\"\n")
	c.write("e2e/helpers_full_test.go", "//go:build full\n\npackage tiny\n")
	c.writeTests("e2e/a_full_test.go", "full", "TestAFull")
	c.writeTests("e2e/b_test.go", "", "TestAb")
	c.writeTests("e2e/gcretry_full_test.go", "full", "TestRetry")
	c.writeTests("top_test.go", "", "TestTop")
	c.writeTests("images/compilers/short_test.go", "", "TestShort")
	c.writeTests("images/compilers/long_test.go", "full", "TestLong")
	listed := c.call(0, "-list test-full")
	expect.Contains(t, listed, "unit to run .\n", "compilers to run ./images/compilers\n")
	expect.Contains(t, listed, "cache to run gcretry_full_test.go\n")
	expect.Lacks(t, listed, "helpers")

	dir := t.TempDir()
	c.call(0, "test-full", "RAN="+dir)
	notes, err := os.ReadDir(dir)
	expect.NoError(t, err)
	var ran []string
	for _, note := range notes {
		ran = append(ran, strings.TrimSuffix(note.Name(), filepath.Ext(note.Name())))
	}
	expect.List(t, ran, "TestA", "TestAFull", "TestAb", "TestB", "TestC", "TestLong", "TestRetry", "TestShort", "TestTop")
}

func TestThePartsHoldTheEngineTestsThatGoLists(t *testing.T) {
	t.Chdir("../..")
	listed, err := output("go", "test", "-tags=full,bench", "-vet=off", "-list=^(Test|Fuzz|Example)", "./e2e")
	expect.NoError(t, err)
	want := slices.DeleteFunc(strings.Fields(listed), func(word string) bool { return !testName.MatchString(word) })

	var got []string
	for _, s := range suites {
		parts, err := s.parts()
		expect.NoError(t, err)
		for _, p := range parts {
			got = append(got, p.tests...)
		}
	}
	expect.List(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))...)
}
