package gate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/lists"
	"nightwheel/pipeline/sys/words"
)

// Audited is what is known of a lane's wheels before they are tested.
type Audited struct {
	Lane        string
	IsCompanion bool
	Asked       record.Asked
	// Wheels are those that the lane built, and Companions those that other lanes add to them.
	// A companion is judged by itself with none, and again with all the wheels of each lane of its variant.
	Wheels, Companions []record.Audit
	// Native are the arguments of its compilers that tie code to the machine that built it.
	Native []string
	// Last are the lane's wheels on the last promoted night, and Accept is the reason of --accept-regression.
	Last   []inventory.Audit
	Accept string
}

// AuditVerdict has the reasons to hold a lane back, and what is only worth knowing.
type AuditVerdict struct {
	Reasons, Warnings []string
	// Accepted is the reason of --accept-regression, if that was needed.
	Accepted string
}

func (v *AuditVerdict) hold(format string, args ...any) {
	v.Reasons = append(v.Reasons, fmt.Sprintf(format, args...))
}

func (v *AuditVerdict) warn(format string, args ...any) {
	v.Warnings = append(v.Warnings, fmt.Sprintf(format, args...))
}

// JudgeAudit holds a lane's wheels to its config, to their tags and to the last promoted night.
func JudgeAudit(a Audited) (v AuditVerdict) {
	a.judgeAsked(&v)
	a.judgeLosses(&v)
	a.judgeNative(&v)
	for _, w := range a.Wheels {
		judgeFindings(w, &v)
		if len(w.PythonSymbols) > 0 && !w.ABI3Checked {
			v.hold("%s claims the stable ABI, and abi3audit has not checked it", w.File)
		}
		if w.Torch.Interface == inventory.UnstableTorch && w.Torch.Version == "" {
			v.warn("%s works with one minor version of torch, and the build's is not known: "+
				"name torch in the lane's pip or in build-system.requires", w.File)
		}
	}
	return v
}

// built is the code that answers a lane's requests. Where no file has a kernel, the compiler's empty code does.
func built(libraries []gpucode.Library) (code gpucode.Set) {
	if code = gpucode.CodeOf(libraries); len(code) > 0 {
		return code
	}
	for _, l := range libraries {
		code = gpucode.Union(code, l.Empty)
	}
	return code
}

func (a Audited) judgeAsked(v *AuditVerdict) {
	code := built(record.GPULibraries(a.Wheels))
	var names []string
	answered := false
	lacks := v.hold
	if onlyPrebuilt(a.Wheels) && (a.codeIsElsewhere() || a.runTimeKernels() != "") {
		lacks = v.warn
	}
	for _, r := range a.Asked.GPU {
		if len(r.Unknown) > 0 {
			v.warn("lane %s has %s in %s, which is no known architecture and is not checked",
				a.Lane, words.Few(3, r.Unknown), r.Name)
		}
		if r.Vendor != "" {
			names = append(names, r.Name)
		}
		// Lanes for both vendors may share one env.
		own := code.Of(r.Vendor)
		if len(own) == 0 {
			continue
		}
		answered = true
		onlyPTX := len(own.Where(gpucode.Arch.IsPTX)) == len(own)
		lacking := r.Code.Where(func(wanted gpucode.Arch) bool {
			forThatGPU := own.Where(func(has gpucode.Arch) bool { return has.GPU() == wanted })
			return !own.Covers(wanted) && (!onlyPTX || len(forThatGPU) == 0)
		})
		if len(lacking) > 0 {
			lacks("lane %s asks for %s in %s, but its wheels have only %s: have the build follow %[3]s, "+
				"which flags of its own such as -gencode override, or ask for less", a.Lane, lacking, r.Name, own)
		}
	}
	if len(names) > 0 && !answered {
		a.judgeNoCode(words.Commas(names...), code, v)
	}
}

// onlyPrebuilt reports whether all the GPU code is in pure wheels, which often ship a few kernels as data.
func onlyPrebuilt(wheels []record.Audit) bool {
	return !slices.ContainsFunc(wheels, func(w record.Audit) bool {
		return len(w.GPU) > 0 && !strings.HasSuffix(w.File, "-any.whl")
	})
}

func (a Audited) codeIsElsewhere() bool {
	return a.IsCompanion && len(a.Companions) == 0 || len(record.GPULibraries(a.Companions)) > 0
}

func (a Audited) runTimeKernels() (sign string) {
	for _, w := range slices.Concat(a.Wheels, a.Companions) {
		sign = cmp.Or(sign, w.RunTimeKernels)
	}
	return sign
}

func (a Audited) judgeNoCode(names string, code gpucode.Set, v *AuditVerdict) {
	sign := a.runTimeKernels()
	switch {
	case len(code) > 0:
		v.hold("lane %s asks for one vendor's GPUs in %s, but its wheels have only %s: "+
			"build with that vendor's toolkit, or ask for these", a.Lane, names, code)
	case a.codeIsElsewhere() && !a.Asked.Kernels:
	case sign != "" && (!a.Asked.Kernels || slices.ContainsFunc(a.Wheels, linksGPURuntime)):
		v.warn("lane %s asks for GPU code in %s, and its wheels have none; they may get their kernels at run time, as %s",
			a.Lane, names, sign)
	default:
		v.hold("lane %s asks for GPU code in %s, but was built for the CPU alone. A build sees no GPU, so a test such as "+
			`torch.cuda.is_available() fails there: set the project's switch in the lane's env, often FORCE_CUDA = "1", `+
			`and put nvcc or hipcc on PATH. If the wheel needs no GPU code, set %[2]s to "" for this lane`, a.Lane, names)
	}
}

var gpuRuntime = regexp.MustCompile(`^lib(cudart|amdhip64|nvrtc|hiprtc|c10_cuda|c10_hip)\b`)

// linksGPURuntime shows that a CUDAExtension was built, though it may have had no kernel to compile.
func linksGPURuntime(w record.Audit) bool {
	return slices.ContainsFunc(w.Needs, gpuRuntime.MatchString)
}

// judgeLosses compares the lane as a whole, since kernels may move from one of its wheels to another.
func (a Audited) judgeLosses(v *AuditVerdict) {
	var had, wasAsked gpucode.Set
	for _, last := range a.Last {
		had, wasAsked = gpucode.Union(had, gpucode.CodeOf(last.GPU)), gpucode.Union(wasAsked, last.Asked)
	}
	has := gpucode.CodeOf(record.GPULibraries(a.Wheels))
	if !a.IsCompanion {
		has = gpucode.Union(has, gpucode.CodeOf(record.GPULibraries(a.Companions)))
	}
	asked := gpucode.Asked(a.Asked.GPU)
	lost := had.Where(func(old gpucode.Arch) bool {
		// Code that runs on the same GPU will do, whatever instructions it uses.
		kept := has.Covers(old) || !old.ReachesLaterGPUs() && has.Covers(old.GPU())
		ruledOut := old.IsPTX() && slices.ContainsFunc(a.Asked.GPU, func(r gpucode.Request) bool {
			return slices.Contains(r.WithoutPTX, old.GPU())
		})
		return !kept && !ruledOut && !configDrops(old, wasAsked.Of(old.Vendor()), asked.Of(old.Vendor()))
	})
	switch {
	case len(lost) == 0:
	case a.Accept != "":
		v.Accepted = a.Accept
		v.warn("lane %s no longer has code for %s, which is accepted: %s", a.Lane, lost, a.Accept)
	default:
		v.hold("lane %s no longer has code for %s, which the last promoted night had, and its config did not ask "+
			"for that: if it is intended, run again with --accept-regression=REASON", a.Lane, lost)
	}
}

// configDrops reports whether the lane's lists have changed so as to leave that code out.
func configDrops(old gpucode.Arch, before, now gpucode.Set) bool {
	names := func(list gpucode.Set) bool {
		return slices.ContainsFunc(list, func(a gpucode.Arch) bool { return a.GPU() == old.GPU() || old.RunsOn(a.GPU()) })
	}
	switch {
	case len(before) == 0:
		return len(now) > 0 && !now.Covers(old)
	case old.IsPTX():
		// CMake adds PTX to a plain 90, so a list that loses the GPU loses its PTX too.
		return slices.Contains(before, old) && !slices.Contains(now, old) ||
			slices.Contains(before, old.GPU()) && !slices.Contains(now, old.GPU())
	}
	return names(before.Where(func(a gpucode.Arch) bool { return !slices.Contains(now, a) }))
}

func (a Audited) judgeNative(v *AuditVerdict) {
	unasked := lists.Filter(a.Native, func(argument string) bool {
		if forGPU := strings.Contains(argument, "-arch"); forGPU {
			return !a.Asked.NativeGPU
		}
		return !a.Asked.NativeCPU
	})
	if len(unasked) > 0 {
		v.hold("the build of lane %s passes %s to its compilers, so its wheels may crash on any other machine: "+
			"turn that off in the build, or, if it is intended, put it into the lane's env, as in CFLAGS",
			a.Lane, words.Few(3, unasked))
	}
}

// findingRules have a sentence for each kind, about FILE, with the finding's DETAIL.
var findingRules = map[record.FindingKind]struct {
	holds bool
	text  string
}{
	record.Unreadable: {true, "FILE cannot be read, so what it runs on is not known: DETAIL; " +
		"build it again, or leave it out of the wheel"},
	record.ExecutableStack: {true, "FILE asks for an executable stack, which glibc 2.41 and later refuse: " +
		"link with -Wl,-z,noexecstack, or run patchelf --clear-execstack on a library that others built"},
	record.Unloadable: {true, "FILE will not load: DETAIL"},
	record.NotPure: {true, "FILE is compiled for DETAIL, but the wheel's tag says any processor: " +
		"have the build give the wheel a platform tag"},
	record.WrongProcessor: {true, "FILE is compiled for DETAIL, unlike the wheel's tag: " +
		"build it for the lane's processor"},
	record.WrongPython: {true, "FILE cannot be imported on Python DETAIL, which the wheel's tag and requires-python " +
		"allow: tag the wheel for the Python that built it, or build the module with the limited API and no libpython"},
	record.BeyondABI3: {true, "FILE uses DETAIL: define Py_LIMITED_API for the oldest Python of the wheel's abi3 tag, " +
		"or raise that tag"},

	record.UntaggedModule: {false, "FILE is an extension module, but the wheel's tag is for every Python: " +
		"tag it abi3, or for the Python that built it"},
	record.ExtraProcessor: {false, "FILE is compiled for DETAIL, unlike the wheel's tag and its other files"},
	record.PrivateGlibc:   {false, "FILE uses DETAIL from inside glibc, which another version of glibc may lack"},
	record.SmallPages: {false, "FILE will not load where pages have 64 kB, as on many Grace machines: " +
		"link with -Wl,-z,max-page-size=65536"},
	record.SearchPath: {false, "FILE looks for libraries in DETAIL, which is a folder of the build: " +
		"use a search path that starts with $ORIGIN, or set repair = true"},
}

// judgeFindings gives one sentence for each kind. A kind that only a later version knows holds the lane back.
func judgeFindings(w record.Audit, v *AuditVerdict) {
	counts := map[record.FindingKind]int{}
	for _, f := range w.Findings {
		counts[f.Kind]++
	}
	for _, f := range w.Findings {
		others := counts[f.Kind] - 1
		if others < 0 {
			continue
		}
		delete(counts, f.Kind)
		file := f.Path + " in " + w.File + words.When(others > 0, " (like "+words.Count(others, "other file")+")")
		rule, known := findingRules[f.Kind]
		text := strings.NewReplacer("FILE", file, "DETAIL", f.Detail).Replace(rule.text)
		switch {
		case !known:
			v.hold("%s has the finding %s, which this version cannot judge", file, f.Kind)
		case rule.holds:
			v.Reasons = append(v.Reasons, text)
		default:
			v.Warnings = append(v.Warnings, text)
		}
	}
}

// CannotRun says why a job's GPU can run none of the wheels' GPU code. It is empty if it can, or if there is none.
func CannotRun(wheels []record.Audit, gpu gpucode.GPU) string {
	libraries := record.GPULibraries(wheels)
	code := gpucode.CodeOf(libraries)
	switch driver, runs := gpucode.DriverFor(gpu.Arch, libraries); {
	case len(code) == 0:
	case !runs:
		return fmt.Sprintf("the GPU is %s, and runs none of the wheels' code, which is for %s: "+
			"add it to the lane's architectures, or test the lane on another platform", gpu.Arch, code)
	case gpu.Driver > 0 && gpu.Driver < driver:
		return fmt.Sprintf("the wheels' code for %s needs NVIDIA's driver %d or newer, and the host has %d: "+
			"update the driver, or build with an older CUDA", gpu.Arch, driver, gpu.Driver)
	}
	return ""
}
