package words

import (
	"os/exec"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestFewCountsWhatItLeavesOut(t *testing.T) {
	expect.List(t, []string{Few(2, []string{"a", "b"}), Few(2, []string{"a", "b", "c", "d"})}, "a, b", "a, b and 2 more")
}

func FuzzShellReadsEachArgumentAsItIs(f *testing.F) {
	for _, seed := range []string{"", "plain==1.0+g1", "it's", `$(id) "a" \ *`, "~", "#", "a\nb", "{a,b}", "=ls"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		if strings.ContainsRune(arg, 0) {
			t.Skip("no argument can hold a NUL")
		}
		out, err := exec.Command("bash", "-c", Shell("printf", "[%s]", arg, "next")).Output()
		expect.NoError(t, err)
		expect.Same(t, string(out), "["+arg+"][next]")
	})
}
