// Package gpu asks the vendors' tools, or the kernel, which GPUs a machine has, and how busy they are.
package gpu

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/sys/retry"
)

// Device is one GPU. A size that the tool does not know is 0.
type Device struct {
	Index             int
	UsedMiB, TotalMiB int64
}

// Exec runs a command where the GPUs are, and returns when ctx ends. The exit
// code of an absent tool is 127; err is for when the machinery broke. Standard
// error should be mixed into stdout: AMD's tools say only there what is wrong.
type Exec func(ctx context.Context, args []string) (stdout []byte, exitCode int, err error)

const (
	exitAbsent = 127
	maxOutput  = 400
)

// Wait asks the vendor's tools in turn, with a pause between rounds, until one
// answers or the budget is spent. That there are no GPUs is an answer. Where no tool is installed, the kernel gives it.
func Wait(ctx context.Context, vendor string, exec Exec, budget, pause time.Duration) (Found, error) {
	queries := queriesFor(vendor)
	if len(queries) == 0 {
		return Found{}, fmt.Errorf("unknown GPU vendor %q; use \"amd\" or \"nvidia\"", vendor)
	}
	limited, cancel := context.WithTimeout(ctx, budget)
	defer cancel()

	// said holds each tool's last word.
	said := make([]string, len(queries))
	for limited.Err() == nil {
		absent := 0
		for i, q := range queries {
			tool := q.args[0]
			stdout, code, err := exec(limited, Probe(vendor, q.args...))
			if q.older != nil && bytes.Contains(stdout, []byte(unknownField)) {
				stdout, code, err = exec(limited, Probe(vendor, q.older...))
			}
			if limited.Err() != nil {
				if said[i] == "" {
					said[i] = tool + " did not return"
				}
				break
			}
			if err != nil {
				return Found{}, fmt.Errorf("run %s: %w", tool, err)
			}
			cards := cardsIn(stdout)
			if code == exitAbsent {
				if absent++; absent == len(queries) {
					return Found{devicesOf(cards), cards}, nil
				}
				continue
			}
			// The output decides: the tools exit non-zero with a good list, and zero with no driver.
			devices, err := q.parse(stdout)
			if err == nil {
				return Found{devices, cards}, nil
			}
			output := strings.TrimSpace(string(kernelLine.ReplaceAll(stdout, nil)))
			said[i] = fmt.Sprintf("%s exited with code %d and printed %q", tool, code, output[max(0, len(output)-maxOutput):])
		}
		_ = retry.Sleep(limited, pause) // the loop's condition sees the end
	}
	if ctx.Err() != nil {
		return Found{}, context.Cause(ctx)
	}
	said = slices.DeleteFunc(said, func(s string) bool { return s == "" })
	return Found{}, fmt.Errorf("the %s driver did not answer in %s (%s); "+
		"check that it is loaded and that the container gets its devices",
		vendor, budget, strings.Join(said, "; "))
}

// An idle driver holds a few hundred MiB, and more of a larger GPU.
const (
	idleMiB     = 512
	idlePercent = 1
)

// InUse returns a sentence on the GPUs of which more VRAM is in use than an
// idle driver takes, or "" if there are none.
func InUse(devices []Device) string {
	var busy []string
	for _, d := range devices {
		if d.UsedMiB > max(idleMiB, d.TotalMiB*idlePercent/100) {
			busy = append(busy, fmt.Sprintf("GPU %d (%d of %d MiB)", d.Index, d.UsedMiB, d.TotalMiB))
		}
	}
	if len(busy) == 0 {
		return ""
	}
	return "VRAM is already in use on " + strings.Join(busy, ", ") +
		"; look for another job or a process that was left behind"
}
