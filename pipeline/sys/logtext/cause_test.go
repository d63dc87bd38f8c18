package logtext

import (
	"os"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// The logs are what the real tools printed.
func TestCauseIsTheFirstErrorWithItsContext(t *testing.T) {
	for tool, want := range map[string][]string{
		"gcc":         {"has no member named", "In file included from ring.cpp:1", "required from here", "return peer.wait()"},
		"clang":       {"error: no member named 'wait'", "requested here"},
		"nvcc":        {`has no member "wait"`, "instantiation"},
		"nvcc-option": {"nvcc fatal"},
		"ld":          {"undefined reference to `missing()'", "in function `main'"},
		"ld-library":  {"cannot find -lrccl"},
		"cmake":       {"CMake Error at CMakeLists.txt:3 (find_package): By not providing", `provided by "hip"`},
		"pip":         {"Could not find a version that satisfies the requirement ring-core>=9"},
	} {
		log, err := os.ReadFile("testdata/logs/" + tool + ".log")
		expect.NoError(t, err)
		// pip indents what a back end prints.
		for _, indent := range []string{"", "      "} {
			noise := strings.Repeat("g++ -Werror=format -c error.cpp\nchecking for error_at_line... yes\nERROR: pip's dependency resolver\n", 20)
			text := noise + indent + strings.ReplaceAll(string(log), "\n", "\r\n"+indent) + "ninja: build stopped\n" + noise
			cause := Cause([]byte(text))
			expect.Contains(t, Gist(cause, ""), want[0])
			expect.Contains(t, cause, want[1:]...)
			expect.Lacks(t, cause, "unused", "\x1b", "error.cpp")
			expect.Contains(t, Excerpt(cause, Tail([]byte(text))), cause, "[...]", "error_at_line")
			expect.Equal(t, "the cause of noise", Cause([]byte(noise)), "")
		}
	}
}

func TestATailThatHasTheCauseStandsAlone(t *testing.T) {
	const log = "compiling\na.c:1:1: error: no\nmake: *** Error 1"
	expect.Equal(t, "excerpt", Excerpt(Cause([]byte(log)), log), log)
}

func TestALongErrorIsNotShownTwice(t *testing.T) {
	log := []byte("ERROR: Could not find a version of numpy (from versions: " + strings.Repeat("1.0, ", 200) + ")\nERROR: No matching distribution\n")
	expect.Equal(t, "the excerpt", Excerpt(Cause(log), Tail(log)), Tail(log))
}
