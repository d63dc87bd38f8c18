package audit

import (
	"debug/elf"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/words"
)

// linked is what the loader sees of a shared library or a program. It is zero for any other file.
type linked struct {
	processor string
	needs     []string
	// imports and exports have only the symbols that tell of Python, torch, or kernels that come at run time.
	imports, exports []string
	// isModule is set if Python can import it under its file's name.
	isModule bool
	findings []record.Finding
}

// processors are those that run Python, as a wheel's tag ends. Code for others is firmware or the like.
var processors = map[elf.Machine]string{
	elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64", elf.EM_386: "i686", elf.EM_ARM: "armv7l",
	elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x", elf.EM_RISCV: "riscv64",
}

var sharedName = regexp.MustCompile(`\.so(\.\d+)*$`)

func readLinked(name string, object *elf.File) (l linked, _ error) {
	if object.Type != elf.ET_DYN && object.Type != elf.ET_EXEC {
		return l, nil
	}
	l.processor = processors[object.Machine]
	if l.processor == "" || object.SectionByType(elf.SHT_DYNAMIC) == nil {
		return l, nil
	}
	symbols, err := object.DynamicSymbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return l, err
	}
	if l.needs, err = object.ImportedLibraries(); err != nil {
		return l, err
	}
	var private []string
	for _, s := range symbols {
		// A library loads without a weak symbol.
		imported := s.Section == elf.SHN_UNDEF && elf.ST_BIND(s.Info) != elf.STB_WEAK
		switch {
		case imported && s.Version == "GLIBC_PRIVATE":
			private = append(private, s.Name)
		case !telling(s.Name):
		case imported:
			l.imports = append(l.imports, s.Name)
		case s.Section != elf.SHN_UNDEF:
			l.exports = append(l.exports, s.Name)
		}
	}
	module, _, _ := strings.Cut(path.Base(name), ".")
	l.isModule = strings.HasSuffix(name, ".so") &&
		(slices.Contains(l.exports, "PyInit_"+module) || slices.Contains(l.exports, "PyModExport_"+module))

	note := func(found bool, kind record.FindingKind, detail string) {
		if found {
			l.findings = append(l.findings, record.Finding{Kind: kind, Path: name, Detail: detail})
		}
	}
	folders, refusal := buildFolders(object), refusal(object, l)
	isLibrary := object.Type == elf.ET_DYN && sharedName.MatchString(name)
	note(isLibrary && wantsExecutableStack(object), record.ExecutableStack, "")
	note(refusal != "", record.Unloadable, refusal)
	note(object.Machine == elf.EM_AARCH64 && !fitsPages(object, 64<<10), record.SmallPages, "")
	note(len(private) > 0, record.PrivateGlibc, words.Few(3, private))
	note(len(folders) > 0, record.SearchPath, words.Few(3, folders))
	return l, nil
}

func wantsExecutableStack(object *elf.File) bool {
	for _, segment := range object.Progs {
		if segment.Type == elf.PT_GNU_STACK {
			return segment.Flags&elf.PF_X != 0
		}
	}
	return object.Machine == elf.EM_X86_64 || object.Machine == elf.EM_386 // the default there
}

func fitsPages(object *elf.File, size uint64) bool {
	return !slices.ContainsFunc(object.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && (p.Vaddr-p.Off)%size != 0
	})
}

// refusal is why some glibc does not load the file, or nothing.
func refusal(object *elf.File, l linked) string {
	const dtRELR elf.DynTag = 36
	flags, _ := object.DynValue(elf.DT_FLAGS_1)
	packed, _ := object.DynValue(dtRELR)
	versions, _ := object.DynamicVersionNeeds()
	declaresPacked := slices.ContainsFunc(versions, func(library elf.DynamicVersionNeed) bool {
		return slices.ContainsFunc(library.Needs, func(v elf.DynamicVersionDep) bool {
			return v.Dep == "GLIBC_ABI_DT_RELR"
		})
	})
	switch {
	case l.isModule && len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0:
		return "it is linked as a program, which glibc 2.30 and later do not load: link with -shared, and without -pie"
	case len(packed) > 0 && len(versions) > 0 && !declaresPacked && slices.Contains(l.needs, "libc.so.6"):
		return "it has packed relocations that it does not declare, which glibc 2.36 and later refuse: " +
			"link with -Wl,-z,pack-relative-relocs, and without --pack-dyn-relocs"
	case !fitsPages(object, 4<<10):
		return "its segments are not aligned to pages: strip it before patchelf changes it, and not after"
	}
	return ""
}

var (
	// lasting matches the wheel's own folders, and those where a user's system keeps libraries too.
	lasting = regexp.MustCompile(`^(\$\{?ORIGIN|/(usr|lib\w*|opt|run)(/|$))`)
	// ofTheBuild matches the exceptions. The Python that nightwheel installs adds its own folder to every link.
	ofTheBuild = regexp.MustCompile(`^/(.*/(site|dist)-packages(/|$)|opt/nightwheel/(build|out|tools)|usr/(local/)?src/)`)
)

// buildFolders counts an empty or relative search path too, since the loader reads it from the working folder.
func buildFolders(object *elf.File) (folders []string) {
	old, _ := object.DynString(elf.DT_RPATH)
	paths, _ := object.DynString(elf.DT_RUNPATH)
	for _, list := range append(paths, old...) {
		for folder := range strings.SplitSeq(list, ":") {
			if list != "" && (!lasting.MatchString(folder) || ofTheBuild.MatchString(folder)) {
				folders = append(folders, path.Clean(folder))
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
