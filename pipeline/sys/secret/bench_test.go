package secret

import (
	"archive/zip"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func cpuSeconds(b *testing.B, work func()) float64 {
	var before, after syscall.Rusage
	expect.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	work()
	expect.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	return float64(after.Utime.Nano()+after.Stime.Nano()-before.Utime.Nano()-before.Stime.Nano()) / 1e9
}

// wheelsToScan are those that the glob in NIGHTWHEEL_WHEELS names, or else one that holds this program.
func wheelsToScan(b *testing.B) []string {
	if paths, _ := filepath.Glob(os.Getenv("NIGHTWHEEL_WHEELS")); len(paths) > 0 {
		return paths
	}
	program, err := os.ReadFile("/proc/self/exe")
	expect.NoError(b, err)
	file, err := os.Create(b.TempDir() + "/own.whl")
	expect.NoError(b, err)
	defer file.Close()
	archive := zip.NewWriter(file)
	for i := range 10 {
		entry, err := archive.Create(fmt.Sprint("lib", i, ".so"))
		expect.NoError(b, err)
		_, err = entry.Write(program)
		expect.NoError(b, err)
	}
	expect.NoError(b, archive.Close())
	return []string{file.Name()}
}

func unpackOnly(b *testing.B, path string) {
	archive, err := zip.OpenReader(path)
	expect.NoError(b, err)
	defer archive.Close()
	for _, entry := range archive.File {
		file, err := entry.Open()
		expect.NoError(b, err)
		_, err = io.Copy(io.Discard, file)
		expect.NoError(b, err)
		expect.NoError(b, file.Close())
	}
}

// BenchmarkScan gives the processor time for each GB of wheel: that of unpacking it with the standard library,
// and how much more a scan takes, its own unpacking included.
func BenchmarkScan(b *testing.B) {
	wheels := wheelsToScan(b)
	for _, count := range []int{1, 10, 100, 1000} {
		b.Run(fmt.Sprint(count, "-secrets"), func(b *testing.B) {
			// The shortest value sets the pace.
			secrets := map[string]string{"PASSWORD": rand.Text()[:6] + "!7"}
			for len(secrets) < count {
				secrets[fmt.Sprint(len(secrets), "_TOKEN")] = rand.Text() + "/" + rand.Text()
			}
			s := NewScanner(secrets, b.TempDir())
			var unpacking, scanning, gigabytes float64
			for b.Loop() {
				for _, path := range wheels {
					info, err := os.Stat(path)
					expect.NoError(b, err)
					gigabytes += float64(info.Size()) / 1e9
					unpacking += cpuSeconds(b, func() { unpackOnly(b, path) })
					scanning += cpuSeconds(b, func() { expect.NoError(b, s.File(path, path)) })
				}
			}
			b.ReportMetric(unpacking/gigabytes, "unpack-s/GB")
			b.ReportMetric((scanning-unpacking)/gigabytes, "added-s/GB")
		})
	}
}
