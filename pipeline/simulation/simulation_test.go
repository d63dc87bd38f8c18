// Package simulation takes the real pipeline through random sequences of nights, and holds what users then get
// against a model of the truth. The model is in model_test.go, what can happen in steps_test.go, and what must
// hold in rules_test.go. Only git, containers and the far end of each target are fakes.
package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first sequence; the others count up from it")
	sequences = flag.Uint64("sequences", 1000, "how many sequences to run")
	length    = flag.Int("steps", 14, "how many steps a sequence has")
)

// cases must each come up in one of a hundred sequences, or the rules would hold for want of a trial.
var cases = []string{
	"promoted", "promoted on the index", "promoted by a rerun", "promoted in parts", "promoted apart", "released",
	"held back by a failure", "held back by a listed test", "held back by a yank", "promoted without a lane",
	"skipped", "version taken", "tag moved", "date refused", "guest", "pruned", "went back", "killed", "recovered",
}

func TestTheRulesHoldOverAnySequence(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // a world is small, and soon garbage
	var started atomic.Uint64
	var mu sync.Mutex
	reached := map[string]uint64{}
	t.Run("workers", func(workers *testing.T) {
		for range 4 {
			workers.Run("", func(t *testing.T) {
				t.Parallel()
				for n := started.Add(1); n <= *sequences && !workers.Failed(); n = started.Add(1) {
					seed := *firstSeed + n - 1
					w := play(t, seed, nil)
					if w.fault != nil {
						t.Fatalf("-seed=%d -sequences=1 -steps=%d, in short:%s", seed, *length, shrink(t, seed, w))
					}
					mu.Lock()
					for name := range w.reached {
						reached[name]++
					}
					mu.Unlock()
				}
			})
		}
	})
	for _, name := range cases {
		t.Logf("%4d sequences: %s", reached[name], name)
		if reached[name] < *sequences/100 && !t.Failed() {
			t.Errorf("only %d sequences reach the case %q", reached[name], name)
		}
	}
}

// play takes a new world through a sequence, less some steps. Each step has dice of its own, so that it does
// much the same without those before it.
func play(t *testing.T, seed uint64, without []int) (w *world) {
	synctest.Test(t, func(t *testing.T) {
		w = newWorld(t, diceFor(seed, -1))
		choice := w.someSteps()
		for i := 0; i < *length && w.fault == nil; i++ {
			if w.dice, w.smooth = diceFor(seed, i), true; !slices.Contains(without, i) {
				pick(w.dice, choice...)(w)
			}
		}
	})
	return w
}

// shrink leaves out each step without which the same rule still breaks, and tells what is left.
func shrink(t *testing.T, seed uint64, w *world) string {
	var without []int
	for i := *length - 1; i >= 0; i-- {
		if shorter := play(t, seed, append(without, i)); shorter.rule == w.rule {
			w, without = shorter, append(without, i)
		}
	}
	return fmt.Sprintf("%s\nThat breaks the rule %q: %v", strings.Join(w.story, "\n"), w.rule, w.fault)
}

type dice struct{ *rand.Rand }

func diceFor(seed uint64, step int) dice { return dice{rand.New(rand.NewPCG(seed, uint64(step)))} }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, items ...T) T { return items[d.IntN(len(items))] }
