package build

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"nightwheel/pipeline/job/supervisor/supervisortest"
	"nightwheel/pipeline/sys/expect"
)

func TestAFailedCommandsOutputArrivesWithItsEndsAndNoHalfLine(t *testing.T) {
	address, copied, err := receiveCopy(io.Discard)
	if err != nil {
		t.Skip(err)
	}
	const line = "a line that stands for a secret"
	script := supervisortest.Script(t, "ends.py")
	ends := exec.Command(script[0], script[1], "bash", "-c", `echo first; yes "$0" | head -n 1000000; printf last; exit 3`, line)
	ends.Env = append(os.Environ(), "NIGHTWHEEL_COPY_TO="+address)
	shown, err := ends.Output()
	expect.Error(t, err, "exit status 3")

	log := copied()
	expect.Equal(t, "the copy is what the engine saw", log == string(shown), true)
	expect.Equal(t, "between 8 and 10 MiB", 8<<20 < len(log) && len(log) < 10<<20, true)
	rest := strings.Fields(strings.ReplaceAll(log, line+"\n", ""))
	expect.List(t, append(rest[:1], rest[2:]...), "first", "bytes", "left", "out]", "last")
}
