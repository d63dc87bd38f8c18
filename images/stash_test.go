package images

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/docker/go-units"

	remote "nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/secret"
)

func TestThousandsOfFilesTravelInAFewRequestsAndAQuietNightMovesNone(t *testing.T) {
	b, warm, all := newBucket(t, "cu-311"), newEngine(t), objects("o", 2000)
	b.night(warm).build("cu-311", all...)
	atMost(t, "requests to send", b.requests.Load(), 10)
	expect.Equal(t, "misses on an empty engine", b.night(newEngine(t)).build("cu-311", all...), 0)
	atMost(t, "requests to fetch", b.requests.Load(), 10)

	before := b.files()
	b.night(warm).build("cu-311", all...)
	expect.Same(t, []any{b.files(), b.requests.Load(), warm.started.Load()}, []any{before, int64(1), int64(1)})
	t.Logf("a quiet night moves %d of %d bytes", b.moved.Load(), b.size())
}

func TestAWarmEngineMovesAtMostATwentiethAndTheCacheStopsGrowing(t *testing.T) {
	b, warm, all := newBucket(t, "cu-311"), newEngine(t), objects("o", 100)
	b.night(warm).build("cu-311", all...)
	var worst float64
	for night := range 80 {
		all[night] += "x"
		all[99] += "x"
		held := b.size()
		b.night(warm).build("cu-311", all...)
		atMost(t, "bytes moved", b.moved.Load(), held/20)
		worst = max(worst, float64(b.moved.Load())/float64(held))
	}
	t.Logf("at worst %.1f%% moved; %d packs hold %d bytes", 100*worst, len(b.packs()), b.size())
	atMost(t, "bytes held", b.size(), 220*objectSize) // all that was sent is 260
	atMost(t, "packs", len(b.packs()), 60)
	expect.Equal(t, "misses on an empty engine", b.night(newEngine(t)).build("cu-311", all...), 0)
}

func TestAPackThatIsMostlyUnusedGoesAndItsUsedFileStays(t *testing.T) {
	b := newBucket(t, "cu-311")
	b.night(newEngine(t)).build("cu-311", append(objects("old", 50), "stays")...)
	for night := range 10 {
		misses := b.night(newEngine(t)).build("cu-311", append(objects("new", 10), "stays")...)
		expect.Equal(t, "misses", misses, map[int]int{0: 10}[night])
	}
	atMost(t, "bytes held", b.size(), 12*objectSize)
}

func TestBuildsThatFailOrAreReusedDropNothing(t *testing.T) {
	b, all := newBucket(t, "cu-311"), objects("o", 20)
	b.night(newEngine(t)).build("cu-311", all...)
	b.night(newEngine(t)).build("cu-311")
	for night := range 3 {
		b.now = b.now.Add(5 * 24 * time.Hour)
		c := b.night(newEngine(t))
		expect.NoError(t, c.around("cu-311", func() bool {
			expect.Equal(t, "misses of the build that fails", c.compile(t, "first"), map[int]int{0: 1}[night])
			return false
		}))
	}
	expect.Equal(t, "misses", b.night(newEngine(t)).build("cu-311", all...), 0)
}

func TestABuildThatIsKilledHalfwayLosesAtMostATenth(t *testing.T) {
	b, all := newBucket(t, "cu-311"), objects("o", 100)
	c := b.night(newEngine(t))
	var kill func()
	c.ctx, kill = context.WithCancel(c.ctx)
	defer kill()
	err := c.around("cu-311", func() bool {
		for _, name := range all[:50] {
			time.Sleep(200 * time.Millisecond)
			c.compile(t, name)
		}
		kill()
		time.Sleep(100 * time.Millisecond)
		return false
	})
	expect.Error(t, err, "could not be reached")
	twice := b.job(newEngine(t)).build("cu-311", all...) - 50
	t.Logf("%d of 100 objects were compiled twice", twice)
	atMost(t, "objects compiled twice", twice, 10)
}

func TestARunnerFetchesWhatItsGroupHasCompiledAndNoMore(t *testing.T) {
	var lanes []string
	for _, group := range objects("cu", 6) {
		lanes = append(lanes, objects(group+"-", 4)...)
	}
	b := newBucket(t, lanes...)
	needs := func(lane string) []string { return append(objects(lane[:3]+"kernel", 20), lane) }
	for i, lane := range lanes {
		misses := b.job(newEngine(t)).build(lane, needs(lane)...)
		expect.Equal(t, "misses of "+lane, misses, 1+map[int]int{0: 20}[i%4])
	}
	expect.Equal(t, "misses", b.night(newEngine(t)).build("cu3-2", needs("cu3-2")...), 0)
	t.Logf("one lane fetches %d of %d bytes, and uses %d", b.moved.Load(), b.size(), 21*objectSize)
	atMost(t, "bytes fetched", b.moved.Load(), 25*objectSize)
}

func TestLanesSideBySideMoveEachFileOnce(t *testing.T) {
	lanes := []string{"cu-311", "cu-312", "rocm-311"}
	b := newBucket(t, lanes...)
	needs := func(lane string) []string { return objects(lane[:2], 30) }
	for range 2 {
		c := b.night(newEngine(t))
		var group sync.WaitGroup
		var compiler sync.Mutex
		for _, lane := range lanes {
			group.Go(func() {
				expect.NoError(t, c.around(lane, func() bool {
					compiler.Lock()
					c.compile(t, needs(lane)...)
					compiler.Unlock()
					time.Sleep(1500 * time.Millisecond)
					return true
				}))
			})
		}
		group.Wait()
		atMost(t, "bytes moved", b.moved.Load(), 62*objectSize)
	}
	for _, lane := range lanes {
		expect.Equal(t, "misses of "+lane, b.night(newEngine(t)).build(lane, needs(lane)...), 0)
	}
}

func TestRunnersWriteAtOnce(t *testing.T) {
	lanes := objects("cu-", 4)
	b := newBucket(t, lanes...)
	for night := range 4 {
		b.now = b.now.Add(5 * 24 * time.Hour)
		var group sync.WaitGroup
		for _, lane := range lanes {
			c := b.job(newEngine(t))
			group.Go(func() {
				own := append(objects(lane, 5), fmt.Sprint(lane, "x", night))
				misses := c.build(lane, append(objects("all", 20), own...)...)
				expect.Equal(t, "only tonight's file is compiled", night == 0 || misses == 1, true)
			})
		}
		group.Wait()
	}
}

func TestABoundThatIsTooSmallIsKeptAndNamesOneThatWouldDo(t *testing.T) {
	b := newBucket(t, "cu-311", "rocm-311")
	night := func() (misses int, _ error) {
		c := b.night(newEngine(t))
		misses = c.build("cu-311", objects("cu", 30)...) + c.build("rocm-311", objects("rocm", 30)...)
		atMost(t, "bytes held", b.size(), b.maxSize)
		return misses, c.CheckSize()
	}
	b.maxSize = 400 << 10
	_, _ = night()
	misses, err := night()
	atMost(t, "misses", misses, 25)
	expect.Error(t, err, "cannot hold one night in 400KiB", `set cache.max-size = "1MiB"`)
	b.maxSize = units.MiB
	_, _ = night()
	misses, err = night()
	expect.Same(t, []any{misses, err}, []any{0, nil})
}

func TestABoundThatHoldsOneNightDoesWhenAllChanges(t *testing.T) {
	b := newBucket(t, "cu-311", "cu-312", "rocm-311")
	b.maxSize = 50 * objectSize
	night := func(kernels string) (misses int) {
		b.now = b.now.Add(24 * time.Hour)
		for _, lane := range b.lanes {
			c, needs := b.job(newEngine(t)), objects(kernels, 30)
			if lane == "rocm-311" {
				needs = objects(lane, 10)
			}
			misses += c.build(lane, needs...)
			expect.NoError(t, c.CheckSize())
		}
		return misses
	}
	expect.Same(t, []int{night("a"), night("b"), night("b")}, []int{40, 30, 0})
}

func TestFormerLanesMakeRoomAndFormerItemsGoAndOthersFilesStay(t *testing.T) {
	b := newBucket(t, "cu-311")
	b.maxSize = 35 * objectSize
	b.night(newEngine(t)).build("gone-311", objects("gone", 20)...)
	former := b.dir + "/lanes/kern/cu-311/compiler-2/1-1-aa-" + strings.Repeat("a", 64)
	notes := b.dir + "/lanes/kern/all/compiler-3/notes"
	leave(t, former, nil)
	leave(t, notes, nil)
	for _, want := range []int{33, 0} {
		expect.Equal(t, "misses", b.night(newEngine(t)).build("cu-311", objects("cu", 33)...), want)
	}
	expect.Lacks(t, strings.Join(b.files(), " "), former, "gone-311")
	expect.Contains(t, strings.Join(b.files(), " "), notes)
}

func TestANotesLastVersionTravelsAndWhatBelongsToOneMachineDoesNot(t *testing.T) {
	b, warm, empty := newBucket(t, "cu-311"), newEngine(t), newEngine(t)
	for _, text := range []string{"old", "new"} {
		expect.NoError(t, b.night(warm).around("cu-311", func() bool {
			local := []string{"live/n", "objects/a/stats", "objects/tmp/x"}
			for _, name := range append(local, "passes/n", "usage/n", "crates/"+text) {
				leave(t, warm.compiler(name), []byte(text))
			}
			return true
		}))
	}
	b.night(empty).build("cu-311")
	expect.List(t, filesIn(t, empty.compiler("")), "crates/new", "crates/old", "passes/n", "usage/n")
	note, _ := os.ReadFile(empty.compiler("passes/n"))
	expect.Equal(t, "the note", string(note), "new")
}

func TestARunThatOnlyReadsChangesNothingAndStartsNoContainerInVain(t *testing.T) {
	b := newBucket(t, "cu-311")
	read := func(objects ...string) (int, int64) {
		c := b.night(newEngine(t))
		c.Writes, c.MaxSize = false, 1
		expect.NoError(t, c.Save(c.ctx, c.part("cu-311", remote.Wheels)))
		return c.build("cu-311", objects...), c.started.Load()
	}
	misses, started := read("a")
	expect.Same(t, []any{misses, started, len(b.files())}, []any{1, int64(0), 0})
	b.night(newEngine(t)).build("cu-311", "a")
	before := b.files()
	misses, started = read("a", "b")
	expect.Same(t, []any{misses, started, b.files()}, []any{1, int64(1), before})
}

func TestClearingReplacesTheRemoteObjects(t *testing.T) {
	b := newBucket(t, "cu-311", "cu-312")
	b.night(newEngine(t)).build("cu-311", "a", "bad")
	c := b.night(newEngine(t))
	c.clear = true
	expect.Same(t, []int{c.build("cu-311", "a"), c.build("cu-312", "b")}, []int{1, 1})
	expect.Equal(t, "misses", b.night(newEngine(t)).build("cu-311", "a", "b", "bad"), 1)
}

func TestRealCcacheHitsOnAnEmptyEngineAndASecretInAPackIsFound(t *testing.T) {
	if _, err := exec.LookPath("ccache"); err != nil {
		t.Skip(err)
	}
	const token = "x7Kp2mQ9vL4n"
	b, dir := newBucket(t, "cu-311"), t.TempDir()
	leave(t, dir+"/a.c", []byte(`const char *key = "`+token+`";`))
	for night := range 3 {
		b.now = b.now.Add(10 * 24 * time.Hour) // what is not seen to be used expires
		c, log := b.night(newEngine(t)), t.TempDir()+"/log"
		expect.NoError(t, c.around("cu-311", func() bool {
			c.compile(t, fmt.Sprint("night", night))
			gcc := exec.Command("ccache", "gcc", "-c", dir+"/a.c", "-o", dir+"/a.o")
			gcc.Env = append(os.Environ(), "CCACHE_DIR="+c.compiler("objects"), "CCACHE_NODIRECT=1", "CCACHE_STATSLOG="+log)
			expect.NoError(t, gcc.Run())
			return true
		}))
		said, _ := os.ReadFile(log)
		expect.Equal(t, "it is a hit", bytes.Contains(said, []byte("preprocessed_cache_hit")), night > 0)
	}
	scanner := secret.NewScanner(map[string]string{"API_KEY": token}, t.TempDir())
	leaks := func(pack string) bool { return secret.IsLeak(scanner.File("pack", pack)) }
	expect.Equal(t, "the secret is found", slices.ContainsFunc(b.packs(), leaks), true)
}

func TestEachLaneKeepsItsOwnLastWheels(t *testing.T) {
	b, warm, empty := newBucket(t, "cu-311", "cu-312"), newEngine(t), newEngine(t)
	for version := range 5 {
		leave(t, fmt.Sprintf("%s/kern/cu-311/packages/wheels/%d/dep-%[2]d.whl", warm.dir, version), nil)
		b.now = b.now.Add(10 * 24 * time.Hour)
		c := b.night(warm)
		expect.NoError(t, c.Save(c.ctx, c.part("cu-311", remote.Wheels)))
	}
	c := b.night(empty)
	for _, lane := range b.lanes {
		expect.NoError(t, c.Restore(c.ctx, c.part(lane, remote.Wheels)))
	}
	// The last one that was dropped has a week left.
	expect.List(t, filesIn(t, empty.dir+"/kern/cu-311/packages/wheels"),
		"1/dep-1.whl", "2/dep-2.whl", "3/dep-3.whl", "4/dep-4.whl")
	expect.Equal(t, "containers", empty.started.Load(), 1)
}
