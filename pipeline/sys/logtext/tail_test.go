package logtext

import (
	"strings"
	"testing"
)

func TestTailIsWhatATerminalWouldShow(t *testing.T) {
	for log, want := range map[string]string{
		"":                                       "",
		"\x1b[1;31mred\x1b[0m\x1b(B\r\n\n":       "red",
		"\x1b]8;;file:x\x1b\\link\x1b]8;;\x07":   "link",
		"start\n 10%\r 50%\r100%\r\ndone\r":      "start\n100%\ndone",
		"a\x00\xffb\tc":                          "a\uFFFDb\tc",
		"first\n" + strings.Repeat("line\n", 30): strings.Repeat("line\n", 29) + "line",
		strings.Repeat("é", 1<<18) + "!":         strings.Repeat("é", 2047) + "!",
	} {
		if got := Tail([]byte(log)); got != want {
			t.Errorf("%.40q: got %.80q, want %.80q", log, got, want)
		}
	}
}
