package progress

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"

	"nightwheel/pipeline/sys/words"
)

const interval = 10 * time.Second

// follow says how far the current step has come, whenever that has changed, until stop is called.
func follow(ctx context.Context, state func() string) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	shown := state()
	go func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			if now := state(); now != shown {
				Say(ctx, now)
				shown = now
			}
		}
	}()
	return stop
}

// FollowTime shows once a minute that the current step is still at a task which prints nothing.
func FollowTime(ctx context.Context, task string) (stop func()) {
	began := time.Now()
	return follow(ctx, func() string {
		return task + ": " + words.Duration(time.Since(began).Truncate(time.Minute)) + " so far"
	})
}

// FollowUpload shows how much the current step has sent. It counts on the module's network interface,
// which S3, git, GitHub and SSH all pass, so steps that send at once show their sum.
func FollowUpload(ctx context.Context) (stop func()) {
	before := bytesSent()
	return follow(ctx, func() string {
		// Whole mebibytes, so that pings are no news.
		return units.BytesSize(float64((bytesSent()-before)&^(1<<20-1))) + " sent so far"
	})
}

// sentCounters are looked for once, since a container keeps its interfaces.
var sentCounters = sync.OnceValue(func() []string {
	counters, _ := filepath.Glob("/sys/class/net/eth*/statistics/tx_bytes") // with none, nothing is shown
	return counters
})

func bytesSent() (sum int64) {
	for _, counter := range sentCounters() {
		text, _ := os.ReadFile(counter)
		n, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		sum += n
	}
	return sum
}

// FollowBuild shows how far a build has come, from the output that is written to it.
func FollowBuild(ctx context.Context) (output io.Writer, stop func()) {
	m := &meter{}
	return m, follow(ctx, m.String)
}

// meter keeps no text but a count such as ninja's or CMake's, so it can show no secret.
type meter struct {
	mu    sync.Mutex
	lines int
	count string
}

var buildCount = regexp.MustCompile(`(?m)^ *\[ *(\d{1,6}(?:/\d{1,6}|%))\]`)

func (m *meter) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lines += bytes.Count(p, []byte("\n"))
	if found := buildCount.FindAllSubmatch(p, -1); found != nil {
		m.count = string(found[len(found)-1][1])
	}
	return len(p), nil
}

func (m *meter) String() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return words.Count(m.lines, "line") + " of output so far" + words.Prefixed(", at ", m.count)
}
