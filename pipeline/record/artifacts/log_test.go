package artifacts

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/summary"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

func TestCutThroughASecretLeavesNoPartOfIt(t *testing.T) {
	const token = "QZ7-very-secret-token-XJ9"
	folder := Folder{Dir: t.TempDir(), Redactor: secret.NewRedactor(token)}
	for at := 1; at < len(token); at++ {
		var display strings.Builder
		log, err := folder.CreateLog("logs/job/a.log", &display)
		if err != nil {
			t.Fatal(err)
		}
		write := func(text string) error {
			_, err := io.WriteString(log, text)
			return err
		}
		// The margin's own end goes through a secret too.
		tail := token[at:] + strings.Repeat(".", cutMargin-len(token)) + token + " end"
		if err := errors.Join(write("start "+token[:at]), log.Cut("a gap"), write(tail), log.Close()); err != nil {
			t.Fatal(err)
		}

		const want = "start \n[nightwheel: a gap]\n*** end"
		if file, _ := os.ReadFile(folder.Path("logs/job/a.log")); string(file) != want || display.String() != want {
			t.Errorf("cut at %d: the file has %q and the display %q, want %q", at, file, &display, want)
		}
	}
}

func TestAFailedCommandsOutputIsRedactedAndFollowsItsTry(t *testing.T) {
	folder := Folder{Dir: t.TempDir(), Redactor: secret.NewRedactor("hunter2")}
	earlier := record.Job{JobID: plan.InstallJob("py311")}
	name := "logs/" + earlier.String() + "/requires.log"
	expect.Equal(t, "the log of no command", folder.WriteFailure(name, errors.New("the engine is gone")), "")

	earlier.Log = folder.WriteFailure(name, fmt.Errorf("install: %w", &container.Failure{Stdout: "asked with hunter2\n", Stderr: "refused\n"}))
	earlier = folder.SetAside(earlier)
	log, _ := os.ReadFile(folder.Path(earlier.Log))
	expect.Equal(t, "the log", string(log), "asked with ***\nrefused\n")
	run := record.Run{Installs: []record.Job{{JobID: earlier.JobID, Tries: []record.Job{earlier}}}}
	expect.Contains(t, summary.Of(&run), "tries/1/"+name)
}

func TestWrittenArtifactIsRedactedToItsLastByte(t *testing.T) {
	folder := Folder{Dir: t.TempDir(), Redactor: secret.NewRedactor("hunter2")}
	if err := folder.Write("logs/build.log", "hunter2 is no hunt"); err != nil {
		t.Fatal(err)
	}
	if _, got := folder.Evidence("logs/build.log"); got != "*** is no hunt" {
		t.Errorf("got %q", got)
	}
	if _, got := folder.Evidence("logs/none.log"); got != "" {
		t.Errorf("a log that was never written ends with %q", got)
	}
}
