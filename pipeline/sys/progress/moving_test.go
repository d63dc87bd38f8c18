package progress

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nightwheel/pipeline/sys/expect"
)

func TestABuildSaysHowFarItHasComeOnlyWhenItHasMoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shown strings.Builder
		output, stop := FollowBuild(context.WithValue(t.Context(), stepKey{}, step{"build py312", &shown}))
		for _, said := range []string{"", "token=hunter2\n", "", "[1/40] a.cu\n[2/40] b.cu\nwarning: [3/4]\n", "[ 50%] Linking\n"} {
			_, _ = io.WriteString(output, said)
			time.Sleep(interval)
			synctest.Wait()
		}
		stop()
		_, _ = io.WriteString(output, "late\n")
		time.Sleep(2 * interval)
		expect.Equal(t, "the display", shown.String(), "build py312: 1 line of output so far\n"+
			"build py312: 4 lines of output so far, at 2/40\nbuild py312: 5 lines of output so far, at 50%\n")
	})
}

func TestAQuietTaskIsHeardOfOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shown strings.Builder
		_, _ = Quietly(context.WithValue(t.Context(), stepKey{}, step{"image py312", &shown}), "ask pip", func(context.Context) (string, error) {
			time.Sleep(155 * time.Second)
			synctest.Wait()
			return "", nil
		})
		expect.Equal(t, "the display", shown.String(), "image py312: ask pip: 1m so far\nimage py312: ask pip: 2m so far\n")
	})
}
