//go:build full

package compilers

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

// hungry makes g++ 12 hold 1.9 MB for each of its tables.
const hungry = `struct Table { long cells[60000]; };
constexpr Table filled() { Table t{}; for (long &cell : t.cells) cell = 1; return t; }
constexpr Table first = filled();
struct Shelf { Table tables[%d]; };
constexpr long last() { Shelf s{}; for (Table &t : s.tables) t = first; return s.tables[0].cells[1]; }
long cell() { constexpr long cell = last(); return cell + EDIT; }
`

// With -v it also shows the times beside those of a MAX_JOBS by hand, which only an idle machine can compare.
func TestHungryFilesFitUnderACapWithNoSetting(t *testing.T) {
	m := newMachine(t, cuda13, debians)
	m.onCores(2)
	kills := m.capMemory(4e9 >> 20)
	rules := "rule cxx\n  command = g++ -fconstexpr-ops-limit=4000000000 -DEDIT=$$EDIT -c $in -o $out\n"
	for i, size := range rand.New(rand.NewPCG(1, 0)).Perm(24) {
		megabytes := 200 + 100*size
		m.write(fmt.Sprint(i, ".cpp"), fmt.Sprintf(hungry, (megabytes-60)*100/193))
		rules += fmt.Sprintf("build build/%d.o: cxx %[1]d.cpp\n", i)
	}
	m.write("build.ninja", rules)

	load := func() string { return m.sh("cut -d' ' -f1,4 /proc/loadavg") }
	for _, night := range []string{"1", "2"} {
		m.env["EDIT"] = night
		began := time.Now()
		expect.Equal(t, "compiles", len(m.build(true, "ninja -j $MAX_JOBS")), 24)
		took := time.Since(began)
		var cpu, compiling float64
		for _, c := range logged[struct{ CPU, Seconds float64 }](m) {
			cpu, compiling = cpu+c.CPU, compiling+c.Seconds
		}
		t.Logf("night %s: %s, %.0f s of CPU, %.2f compilers at work, %s kills so far, load %s",
			night, took, cpu, compiling/took.Seconds(), kills(), load())
	}
	for _, jobs := range []string{"1", "2"} {
		m.sh("rm -r build")
		began := time.Now()
		_, err := m.try(nil, "ninja", "-j", jobs)
		t.Logf("MAX_JOBS=%s by hand: %s, error %v, load %s", jobs, time.Since(began), err, load())
	}
}
