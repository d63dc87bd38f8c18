package config

import (
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestEverySpellingOfARequirementsFileIsInlined(t *testing.T) {
	for _, line := range []string{
		"-r a.txt", "-ra.txt", "--requirement a.txt", "--requirement=a.txt", " -r\t./a.txt  # why\r", `-r "a.txt"`, "-r /a.txt",
	} {
		got, constraints, err := InlineRequirements([]string{"first", line, "last"}, checkout("a.txt", "\ufeffnumpy\r\nscipy \\\r\n --hash=x\\"))
		expect.NoError(t, err)
		expect.List(t, got, "first", "numpy", "scipy  --hash=x", "last")
		expect.List(t, constraints)
	}
}

func TestNestedFilesAreRelativeToTheirParentInTheFirstCheckoutThatHasThem(t *testing.T) {
	built := checkout("ci/test.txt", "# not continued \\\n-r \\\n  base.txt\n--constraint=../pins.txt\n-r base.txt\n", "pins.txt", "numpy<3\n-r more.txt\n")
	home := checkout("ci/test.txt", "hidden", "ci/base.txt", "numpy", "more.txt", "scipy", "top.txt", "scipy<2")
	got, constraints, err := InlineRequirements([]string{"-r ci/test.txt", "-ctop.txt"}, built, home)
	expect.NoError(t, err)
	expect.List(t, got, `# not continued \`, "numpy", "scipy")
	expect.List(t, constraints, "numpy<3", "scipy<2")
}

func TestLinesForPipPassThrough(t *testing.T) {
	lines := []string{
		"torch # -r a.txt", "", "--require-hashes", "--config-settings=a=b", "x @ https://example.com/x.zip#sha256=1",
		"-c https://example.com/pins.txt", "-c /etc/pip/constraint.txt", "--requirement ${EXTRA}",
	}
	got, _, err := InlineRequirements(lines, checkout())
	expect.NoError(t, err)
	expect.List(t, got, lines...)
}

func TestALockFileMayBeLargerThanAConfig(t *testing.T) {
	_, _, err := InlineRequirements([]string{"-r a.txt"}, checkout("a.txt", strings.Repeat("x", int(MaxFileSize)+1)))
	expect.NoError(t, err)
}

func TestABadRequirementsFileIsNamed(t *testing.T) {
	files := checkout("a.txt", "-r ci/b.txt", "ci/b.txt", "-c ../a.txt", "c.txt", "-r gone.txt")
	for line, want := range map[string]string{
		"-r a.txt":    "in a circle: a.txt, ci/b.txt, a.txt",
		"-r c.txt":    `c.txt: "-r gone.txt" names no file of the project`,
		"-c ../a.txt": "leads out of the project",
		"-r ci":       "names no file",
		"-r":          "names no file",
	} {
		_, _, err := InlineRequirements([]string{line}, files)
		expect.Error(t, err, want)
	}
}

func FuzzInliningLeavesNoFileToRead(f *testing.F) {
	f.Add("\ufeffnumpy\r\n-c ci/b.txt # pins\r\n", "numpy<3 \\\n --hash=x\n")
	f.Add("--requirement=ci/b.txt\n-c https://example.com/c", "-r ../a.txt")
	f.Fuzz(func(t *testing.T, a, b string) {
		requirements, constraints, err := InlineRequirements([]string{"-r a.txt"}, checkout("a.txt", a, "ci/b.txt", b))
		if err != nil {
			return
		}
		lines := slices.Concat(requirements, constraints)
		again, _, err := InlineRequirements(lines)
		expect.NoError(t, err)
		expect.List(t, again, lines...)
	})
}
