package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"nightwheel/pipeline/sys/retry"
	"nightwheel/pipeline/sys/stall"
)

// reportActivity tells the watch whenever a group of processes moves data or works, until ctx ends.
//
// Git's own limit, http.lowSpeedTime, will not do: it covers neither the TLS handshake nor ssh and git://,
// and it takes a server's keep-alive packets for too slow a transfer.
func reportActivity(ctx context.Context, group int, watch stall.Watch) {
	interval := stall.Limit(ctx) / 20
	// Some of git's processes wake many times a second while they wait, which takes far less than this.
	work := interval / 50
	var before activity
	for retry.Sleep(ctx, interval) == nil {
		now := measure(group)
		// A system that counts no bytes cannot tell a stall from a transfer, so git runs on.
		if now.bytes == 0 || now.bytes != before.bytes || now.cpu-before.cpu > work || now.waitsForDisk {
			watch.Moved()
		}
		before = now
	}
}

// activity is what a group of processes has done so far.
type activity struct {
	bytes        int64 // read and written
	cpu          time.Duration
	waitsForDisk bool
}

// measure adds up a group's processes from Linux's /proc. One that ends meanwhile is left out.
func measure(group int) (sum activity) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		p := readProcess(dir)
		// What ssh hears may be no more than sshd's own keep-alive. The rest is counted when it reaches git.
		if p.group != group || p.name == "ssh" {
			continue
		}
		var read, written int64
		counters, _ := os.ReadFile(filepath.Join(dir, "io"))
		_, _ = fmt.Sscanf(string(counters), "rchar: %d\nwchar: %d", &read, &written)
		sum.bytes += read + written
		sum.waitsForDisk = sum.waitsForDisk || p.state == "D"
		if !strings.HasPrefix(p.name, "git-remote-") { // curl can spin while it waits
			sum.cpu += p.cpu
		}
	}
	return sum
}

type process struct {
	name, state string
	group       int
	cpu         time.Duration
}

// readProcess reads the file "stat" in a folder of /proc. For a process that is gone it returns the zero value.
func readProcess(dir string) process {
	// The places of the fields that follow the name, and the unit of their times, are from proc_pid_stat(5).
	const state, group, userTime, systemTime, tick = 0, 2, 11, 12, 10 * time.Millisecond

	stat, _ := os.ReadFile(filepath.Join(dir, "stat"))
	_, rest, _ := strings.Cut(string(stat), "(")
	end := strings.LastIndex(rest, ")")
	fields := strings.Fields(rest[end+1:])
	if len(fields) <= systemTime {
		return process{}
	}
	number := func(field int) int {
		n, _ := strconv.Atoi(fields[field])
		return n
	}
	return process{rest[:end], fields[state], number(group), time.Duration(number(userTime)+number(systemTime)) * tick}
}
