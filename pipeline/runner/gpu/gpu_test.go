package gpu

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func allQueries() []query { return append(queriesFor("amd"), queriesFor("nvidia")...) }

func TestEachToolsOutputIsRead(t *testing.T) {
	answers := map[string][]Device{
		"amd-smi-rocm7.txt":        {{0, 283, 294896}, {1, 0, 0}},
		"amd-smi-rocm6.txt":        {{0, 90112, 196592}, {1, 0, 196592}},
		"amd-smi-bare-numbers.txt": {{0, 10, 65520}},
		"rocm-smi.txt":             {{2, 11, 65520}, {10, 4096, 65520}},
		"rocm-smi-none.txt":        nil,
		"nvidia-smi.txt":           {{0, 1, 81559}, {1, 40960, 81559}},
		"nvidia-smi-unknown.txt":   {{0, 0, 0}, {1, 0, 40960}},
		"nvidia-smi-none.txt":      nil,
	}
	for _, q := range allQueries() {
		for name, output := range fixtures(t) {
			want, isAnswer := answers[name]
			if !isAnswer || !strings.HasPrefix(name, q.args[0]) {
				want, isAnswer = nil, false
			}
			if got, err := q.parse(output); !slices.Equal(got, want) || (err == nil) != isAnswer {
				t.Errorf("%s read %s as %v, %v; want %v", q.args[0], name, got, err, want)
			}
		}
	}
}

func fixtures(t testing.TB) map[string][]byte {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*.txt")
	outputs := map[string][]byte{"silence": nil}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		outputs[filepath.Base(path)] = data
	}
	return outputs
}

// machine runs a shell script in the place of each tool; the others are absent.
func machine(t *testing.T, scripts map[string]string) Exec {
	scratch := t.TempDir()
	return func(ctx context.Context, args []string) ([]byte, int, error) {
		probe, tool := args[:len(Probe(""))], args[len(Probe("")):]
		script, installed := scripts[tool[0]]
		if !installed {
			script = "exit 127"
		}
		args = slices.Concat(probe, []string{"sh", "-c", script, tool[0], scratch}, tool[1:])
		out, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			return out, exit.ExitCode(), nil
		}
		return out, 0, err
	}
}

func TestWaitReturnsTheFirstAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		vendor  string
		scripts map[string]string
		gpus    int
	}{
		"amd-smi is absent": {"amd", map[string]string{"rocm-smi": "cat testdata/rocm-smi.txt"}, 2},
		"amd-smi is broken": {"amd", map[string]string{"amd-smi": "exit 1", "rocm-smi": "cat testdata/rocm-smi.txt"}, 2},
		"there is no GPU":   {"nvidia", map[string]string{"nvidia-smi": "cat testdata/nvidia-smi-none.txt; exit 6"}, 0},
		"the driver is late": {"nvidia", map[string]string{
			"nvidia-smi": `test -e "$1/up" && exec cat testdata/nvidia-smi.txt; touch "$1/up"; exit 9`,
		}, 2},
	} {
		if found, err := Wait(t.Context(), c.vendor, machine(t, c.scripts), time.Minute, time.Millisecond); err != nil || len(found.Devices) != c.gpus {
			t.Errorf("%s: got %v, %v", name, found, err)
		}
	}
}

func TestWaitGivesUpWithTheLastOutput(t *testing.T) {
	for script, want := range map[string]string{
		"cat testdata/rocm-smi-no-driver.txt": `rocm-smi exited with code 0 and printed "ERROR:root:Driver not initialized`,
		"exec sleep 60":                       "did not answer in 1s (rocm-smi did not return)",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			_, err := Wait(t.Context(), "amd", machine(t, map[string]string{"rocm-smi": script}), time.Second, time.Hour)
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestWaitDoesNotWaitForWhatWillNotMend(t *testing.T) {
	lost := errors.New("connection lost")
	broken := func(context.Context, []string) ([]byte, int, error) { return nil, 0, lost }
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for want, wait := range map[error]func() (Found, error){
		lost:             func() (Found, error) { return Wait(t.Context(), "amd", broken, time.Hour, time.Hour) },
		context.Canceled: func() (Found, error) { return Wait(cancelled, "amd", machine(t, nil), time.Hour, time.Hour) },
	} {
		if _, err := wait(); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestInUseOverlooksAnIdleDriver(t *testing.T) {
	idle := []Device{{0, 283, 8192}, {1, 1500, 294896}, {2, 0, 0}}
	if got := InUse(idle); got != "" {
		t.Errorf("idle GPUs: %q", got)
	}
	const want = "VRAM is already in use on GPU 3 (1500 of 8192 MiB);"
	if got := InUse(append(idle, Device{3, 1500, 8192})); !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestGlibcVersionsCompareAsNumbers(t *testing.T) {
	for versions, want := range map[[2]string]bool{
		{"2.38", "2.35"}: true, {"2.4", "2.35"}: false, {"2.35", "2.35"}: false, {"2.3.4", "2.3"}: true, {"2.35.0", "2.35"}: false, {"3.0", "2.41"}: true,
	} {
		if got := NewerGlibc(versions[0], versions[1]); got != want {
			t.Errorf("%q: got %v", versions, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, output := range fixtures(f) {
		f.Add(output)
	}
	f.Fuzz(func(t *testing.T, output []byte) {
		for _, q := range allQueries() {
			if devices, err := q.parse(output); err != nil && devices != nil {
				t.Errorf("%s gave both %v and %v", q.args[0], devices, err)
			}
		}
	})
}
