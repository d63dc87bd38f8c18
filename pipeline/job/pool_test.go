package job

import (
	"testing"
	"testing/synctest"

	"nightwheel/pipeline/sys/expect"
)

func TestPoolGivesAllMachinesAtOnceOrNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool Pool
		machines := []string{"a", "b"}
		first, releaseFirst := pool.Take(machines, 1)
		expect.Equal(t, "the first job", first, []int{0})

		var pair []int
		go func() { pair, _ = pool.Take(machines, 2) }()
		synctest.Wait()
		second, releaseSecond := pool.Take(machines, 1)
		expect.Equal(t, "a job beside one that waits", second, []int{1})

		releaseFirst()
		synctest.Wait()
		expect.Equal(t, "with one machine free", pair, nil)
		releaseSecond()
		synctest.Wait()
		expect.Equal(t, "with both free", pair, []int{0, 1})

		releaseFirst()
		other, _ := pool.Take([]string{"a", "b", "c"}, 1)
		expect.Equal(t, "another platform with the same hosts, after a second release", other, []int{2})
	})
}
