package pipeline_test

import (
	"testing"

	"nightwheel/pipeline/plan/work"
	"nightwheel/pipeline/sys/expect"
)

func TestDoctorNamesEveryProblemAndWritesNothing(t *testing.T) {
	w := newWorld(t, publishing)
	said, err := w.pipeline(work.Inspect).Doctor(t.Context())
	expect.NoError(t, err)
	expect.Contains(t, said, "ok       platform local: fine", "ok       target pages")

	_, err = w.failing(errMachinery, "image b", "check platform local", "check mirror").pipeline(work.Inspect).Doctor(t.Context())
	expect.Error(t, err, "problem  lane b", "problem  platform local", "problem  target mirror", "ok       target pages")
	expect.List(t, append(w.called("build"), w.called("stage")...))
}

func TestVerifyReportsEachLane(t *testing.T) {
	_, err := newWorld(t, twoLanes).failing(errProject, "verify b").pipeline(work.Inspect).Verify(t.Context())
	expect.Error(t, err, "a: the same\n", "b: exit code 1\n")
}

func TestDoctorSaysWhenDaggerWouldDropTheCaches(t *testing.T) {
	for free, want := range map[int64]string{
		20: "ok       caches: they hold 6GiB, and 20% of the engine's disk is free. Dagger drops them once they have rested for 48 hours",
		19: "warning  caches: they hold 6GiB, and 19% of the engine's disk is free. Dagger drops them at once",
	} {
		w := newWorld(t, twoLanes)
		w.room.Held, w.room.Shared, w.room.Free, w.room.Disk = 1<<30, 4<<30, free, 100
		said, err := w.pipeline(work.Inspect).Doctor(t.Context())
		expect.NoError(t, err)
		expect.Contains(t, said, want)
	}
}
