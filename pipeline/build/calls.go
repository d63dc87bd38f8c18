package build

import (
	"archive/zip"
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"nightwheel/pipeline/build/audit"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// A call is one run of a compiler, as images/scripts/compile_call.py logs it.
type call struct {
	File string
	// Result is "hit", "miss", or why the cache could not serve.
	Result string
	GPU    bool
	// Args are logged, in a line with no Result, for a call that may be for this machine alone.
	Args []string
	// Program is set if that call's code is a program's, which the build may only have run.
	Program bool
	// Workers are those of a cluster that compiled it. If none did, WhyHere says why, and Trouble whether that is a fault.
	Workers []string
	WhyHere string `json:"why_here"`
	Trouble bool
	// CPU is the whole call's time. Seconds and Memory are those of its compiler, if one ran.
	CPU, Seconds float64
	Memory       int64
}

type calls []call

// readCalls reads the log in a build's folder. A build that compiled nothing has none.
func readCalls(dir string) (all calls) {
	log, _ := os.ReadFile(filepath.Join(dir, "compiles.jsonl"))
	for line := range bytes.Lines(log) {
		var c call
		if json.Unmarshal(line, &c) == nil {
			all = append(all, c)
		}
	}
	return all
}

func (all calls) count() (n record.Compiles) {
	for _, c := range all {
		if c.Result == "" {
			continue
		}
		total, gpu := &n.CacheMisses, &n.GPUMisses
		if c.Result == "hit" {
			total, gpu = &n.CacheHits, &n.GPUHits
		}
		*total++
		if c.GPU {
			*gpu++
		}
		if len(c.Workers) > 0 {
			n.OnCluster++
		}
		n.CPUSeconds += c.CPU
		n.PeakMemory = max(n.PeakMemory, c.Memory)
	}
	n.CPUSeconds = math.Round(n.CPUSeconds*10) / 10
	n.Slowest, n.Workers = all.slowest(), all.workers()
	return n
}

func (all calls) workers() map[string]int {
	files := map[string]int{}
	for _, c := range all {
		for _, worker := range c.Workers {
			files[worker]++
		}
	}
	if len(files) == 0 {
		return nil
	}
	return files
}

// clusterTrouble warns of compiles that a cluster should have taken.
func (all calls) clusterTrouble(lane string) []string {
	var files, reasons []string
	for _, c := range all {
		if c.Trouble {
			files, reasons = append(files, path.Base(c.File)), lists.AppendNew(reasons, c.WhyHere)
		}
	}
	if len(files) == 0 {
		return nil
	}
	const text = "lane %s compiled %s without the cluster, which only cost time: %s"
	return []string{fmt.Sprintf(text, lane, words.Few(3, files), words.Few(2, reasons))}
}

func (all calls) slowest() (files []record.SlowFile) {
	const most, longSeconds = 3, 30
	for _, c := range all {
		if c.Seconds >= longSeconds {
			files = append(files, record.SlowFile{File: c.File, Seconds: c.Seconds})
		}
	}
	slices.SortStableFunc(files, func(a, b record.SlowFile) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return files[:min(most, len(files))]
}

// missed warns of code in the wheels that will be compiled again every night.
func (all calls) missed(lane string, wheels []record.Audit) []string {
	all = slices.DeleteFunc(slices.Clone(all), func(c call) bool { return c.Result == "" })
	if len(all) == 0 && slices.ContainsFunc(wheels, func(w record.Audit) bool { return w.Compiled > 0 }) {
		return []string{fmt.Sprintf(
			"lane %s compiled, but the compiler cache saw nothing, so every night starts from scratch: "+
				"call the compiler by its name and not by a path, or set ccache = false", lane)}
	}
	var uncached []string
	for _, c := range all {
		if c.GPU && c.Result != "hit" && c.Result != "miss" {
			uncached = append(uncached, fmt.Sprintf("%s (%s)", c.File, c.Result))
		}
	}
	if len(uncached) > 0 {
		return []string{fmt.Sprintf("lane %s compiles GPU code every night that the compiler cache cannot keep: %s",
			lane, words.Few(3, uncached))}
	}
	sawGPU := slices.ContainsFunc(all, func(c call) bool { return c.GPU })
	if len(all) > 0 && !sawGPU && len(record.GPULibraries(wheels)) > 0 {
		return []string{fmt.Sprintf("the wheel of lane %s holds GPU code, but the compiler cache saw no GPU compiler, "+
			"so the kernels may be compiled every night: "+
			"put that compiler on PATH, or name its toolkit in CUDA_HOME or ROCM_PATH", lane)}
	}
	return nil
}

// native gives the compilers' arguments that tie the code to this machine.
func (all calls) native(wheel string) (found []string) {
	shipsPrograms := sync.OnceValue(func() bool { return mayHoldProgram(wheel) })
	for _, c := range all {
		if !c.Program || shipsPrograms() {
			found = lists.AppendNew(found, audit.NativeArguments(c.Args)...)
		}
	}
	return found
}

// mayHoldProgram looks for an ELF file that is not named as a library is.
func mayHoldProgram(wheel string) bool {
	archive, err := zip.OpenReader(wheel)
	if err != nil {
		return true
	}
	defer archive.Close()
	return slices.ContainsFunc(archive.File, func(f *zip.File) bool {
		if strings.Contains(path.Base(f.Name)+".", ".so.") {
			return false
		}
		content, err := f.Open()
		if err != nil {
			return true
		}
		defer content.Close()
		magic, _ := io.ReadAll(io.LimitReader(content, int64(len(elf.ELFMAG))))
		return string(magic) == elf.ELFMAG
	})
}
