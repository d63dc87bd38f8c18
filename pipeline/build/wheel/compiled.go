package wheel

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// How the files start that hold compiled code, beside elf.ELFMAG.
const (
	ArchiveMagic          = "!<arch>\n"
	FatbinMagic           = "\x50\xed\x55\xba"
	BundleMagic           = "__CLANG_OFFLOAD_BUNDLE__"
	CompressedBundleMagic = "CCOB"
)

// firstBytes keeps enough of a file to tell its kind.
type firstBytes []byte

func (b *firstBytes) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), len(BundleMagic)-len(*b))]...)
	return len(p), nil
}

// classify rides on the check of RECORD, so that a pure wheel is not read again.
func (a *archive) classify(name, start string) {
	begins := func(magic string) bool { return strings.HasPrefix(start, magic) }
	// A text may start with these four letters too, and then has no version number behind them.
	compressed := begins(CompressedBundleMagic) && len(start) > 5 && start[5] == 0
	switch extension := path.Ext(name); {
	case begins(elf.ELFMAG), begins(ArchiveMagic), begins(FatbinMagic), begins(BundleMagic), compressed,
		slices.Contains([]string{".cubin", ".fatbin", ".hsaco", ".ptx"}, extension):
		a.compiled = append(a.compiled, name)
	case slices.Contains([]string{".cu", ".cuh", ".hip"}, extension):
		a.kernelSource = cmp.Or(a.kernelSource, name)
	}
}

// EachCompiled unpacks a few of the Compiled files at once, and visits one at a time, in any order.
// Each lies in a temporary file meanwhile, since its parser seeks and a zip's entry cannot.
func (w *Wheel) EachCompiled(visit func(path string, content *io.SectionReader)) error {
	if len(w.Compiled) == 0 {
		return nil
	}
	a, err := openArchive(w.Path)
	if err != nil {
		return fmt.Errorf("wheel %s: %w", w.File, err)
	}
	defer a.close()
	var group errgroup.Group
	var visiting sync.Mutex
	group.SetLimit(4)
	for _, name := range w.Compiled {
		group.Go(func() error {
			entry := a.byPath[name]
			if entry == nil {
				return fmt.Errorf("wheel %s has lost %s since it was checked", w.File, name)
			}
			file, err := os.CreateTemp("", "compiled")
			if err != nil {
				return err
			}
			defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
			if err := unpack(file, entry); err != nil {
				return fmt.Errorf("wheel %s: %w", w.File, err)
			}
			visiting.Lock()
			defer visiting.Unlock()
			visit(name, io.NewSectionReader(file, 0, int64(entry.UncompressedSize64)))
			return nil
		})
	}
	return group.Wait()
}
