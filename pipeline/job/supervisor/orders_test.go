package supervisor

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

func TestExitCodesAndOutput(t *testing.T) {
	t.Parallel()
	c, _ := start(t)
	for script, want := range map[string]result{
		"echo out; echo err >&2; exit 3":       {Exit: Exit{Code: 3}, output: "out\nerr\n"},
		"echo last words; kill -KILL $$":       {Exit: Exit{Code: 137}, output: "last words\n"},
		`printf '\xff\0 no newline'`:           {output: "\xff\x00 no newline"},
		"cat; echo nothing to read":            {output: "nothing to read\n"},
		"exec >&- 2>&-; sleep 0.1; exit 4":     {Exit: Exit{Code: 4}},
		"echo straggler > >(sleep 0.02; cat)":  {output: "straggler\n"},
		"yes | head -n 1; echo ${PIPESTATUS}.": {output: "y\n141.\n"},
	} {
		expect.Equal(t, script, run(t, c, script), want)
	}
}

func TestProgramThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	c, rank := start(t)
	for program, code := range map[string]int{"no-such-program": 127, rank.Dir: 126} {
		var output strings.Builder
		exit, err := c.Run(t.Context(), Command{Args: []string{program}, Timeout: time.Minute}, &output)
		expect.NoError(t, err)
		expect.Equal(t, program, exit, Exit{Code: code})
		said, _, _ := strings.Cut(output.String(), ":")
		expect.Equal(t, "output", said, "cannot start "+program)
	}
}

func TestTimeoutEscalatesForTheGroupAndForOtherSessions(t *testing.T) {
	t.Parallel()
	c, rank := start(t)
	// env undoes the deafness to SIGINT that bash gives to background jobs.
	got := <-begin(t.Context(), c, `
		stubborn='trap "echo INT >> $0.got" INT; trap "echo TERM >> $0.got" TERM; echo $$ > $0.pid; while :; do sleep 0.05; done'
		env --default-signal bash -c "$stubborn" child &
		env --default-signal setsid bash -c "$stubborn" worker &
		env --default-signal setsid bash -c 'bash -c "$0" orphan & sleep 1' "$stubborn" &
		exec bash -c "$stubborn" leader`, 1500*time.Millisecond)
	expect.NoError(t, got.err)
	expect.Equal(t, "exit", got.Exit, Exit{Code: 137, TimedOut: true})
	for _, name := range []string{"leader", "child", "worker"} {
		expect.Equal(t, name+"'s signals", rank.AwaitFile(name+".got"), "INT\nTERM")
		expect.Equal(t, name+" still runs", rank.Runs(name+".pid"), false)
	}
	expect.Equal(t, "the orphan still runs", rank.Runs("orphan.pid"), false)
}

func TestStoppedCommandGetsNoMoreThanItNeeds(t *testing.T) {
	t.Parallel()
	c, rank := start(t)
	ctx, stop := context.WithCancel(t.Context())
	ended := begin(ctx, c, obedient, time.Minute)
	rank.AwaitFile("pid")
	stop()
	expect.Equal(t, "stopped", <-ended, result{Exit: Exit{Stopped: true}, output: "bye\n"})

	// However a stop races with the end of its command, the next one is spared.
	for range 5 {
		expect.NoError(t, (<-begin(ctx, c, "true", time.Minute)).err)
		expect.Equal(t, "next", run(t, c, "sleep 0.02"), result{})
	}
}

func TestBackgroundProcessLivesUntilTheJobEnds(t *testing.T) {
	t.Parallel()
	c, rank := start(t)
	server := `(until [ -e go ]; do sleep 0.02; done; head -c 1000000 /dev/zero && echo yes > wrote; exec sleep 60) & echo $! > pid; echo started`
	expect.Equal(t, "first", run(t, c, server), result{output: "started\n"})
	expect.Equal(t, "second", run(t, c, "touch go; echo mine"), result{output: "mine\n"})
	rank.AwaitFile("wrote")
	expect.Equal(t, "runs between commands", rank.Runs("pid"), true)
	c.Close()
	rank.AwaitExit()
	expect.Equal(t, "runs after the job", rank.Runs("pid"), false)
}

func TestOutputWithinTheLimitIsWhole(t *testing.T) {
	t.Parallel()
	c, _ := start(t)
	expect.Equal(t, "size", len(run(t, c, "head -c 9M /dev/zero").output), 9<<20)
}

func TestPutKeepsBytesModesAndLinks(t *testing.T) {
	t.Parallel()
	c, rank := start(t)
	large := make([]byte, 5<<20+1)
	_, _ = rand.Read(large)
	files := []struct {
		name string
		data []byte
		mode fs.FileMode
	}{
		{"large", large, 0o444}, {"one chunk", large[:256<<10], 0o600}, {"empty", nil, 0o644},
		{`é "$x".sh`, []byte("echo hi"), 0o755}, {"there before", []byte("new"), 0o644},
	}
	expect.NoError(t, run(t, c, "mkdir a; echo older and longer > 'a/there before'").err)
	local := t.TempDir()
	for _, f := range files {
		expect.NoError(t, os.WriteFile(filepath.Join(local, f.name), f.data, f.mode))
		expect.NoError(t, os.Chmod(filepath.Join(local, f.name), f.mode))
		expect.NoError(t, c.Put(filepath.Join(local, f.name), "a/"+f.name))
	}
	expect.NoError(t, os.Symlink("../nowhere", filepath.Join(local, "link")))
	expect.NoError(t, c.Put(filepath.Join(local, "link"), filepath.Join(rank.Dir, "b/c/link")))
	expect.NoError(t, c.Flush())

	for _, f := range files {
		data, err := os.ReadFile(filepath.Join(rank.Dir, "a", f.name))
		expect.NoError(t, err)
		info, err := os.Stat(filepath.Join(rank.Dir, "a", f.name))
		expect.NoError(t, err)
		expect.Equal(t, f.name+" has its bytes", bytes.Equal(data, f.data), true)
		expect.Equal(t, f.name+"'s mode", info.Mode(), f.mode)
	}
	target, err := os.Readlink(filepath.Join(rank.Dir, "b/c/link"))
	expect.NoError(t, err)
	expect.Equal(t, "link", target, "../nowhere")

	expect.NoError(t, c.Put(filepath.Join(local, "empty"), "a/large/below a file"))
	fails(t, c.Flush(), "a/large")
}

// sizes counts the bytes of one collected file.
type sizes struct {
	all  map[string]int
	path string
}

func (s sizes) Write(p []byte) (int, error) { s.all[s.path] += len(p); return len(p), nil }
func (s sizes) Close() error                { return nil }

func TestCollectTakesGlobsAndFoldersUpToTheLimit(t *testing.T) {
	t.Parallel()
	c, _ := start(t)
	expect.Equal(t, "set-up", run(t, c, `mkdir -p out/deep x/y; touch out/empty other; echo 1 > out/.hidden; echo 22 > x/y/a.log
		head -c 600000 /dev/zero > out/deep/large; truncate -s 1G out/deep/too-much; mkfifo out/pipe; ln -s . out/loop`), result{})
	got := map[string]int{}
	err := c.Collect([]string{"out", "./out/empty", "x/**/*.log", "none*"}, func(path string) (io.WriteCloser, error) {
		_, twice := got[path]
		expect.Equal(t, path+" came twice", twice, false)
		return sizes{got, path}, nil
	})
	fails(t, err, "out/deep/too-much is not kept: its 1073741824 bytes pass the limit of 1 GiB for each rank")
	expect.Equal(t, "files", got, map[string]int{"out/.hidden": 2, "out/deep/large": 600000, "out/empty": 0, "x/y/a.log": 3})
	expect.Equal(t, "afterwards", run(t, c, "true"), result{})
}
