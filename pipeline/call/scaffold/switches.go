package scaffold

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/words"
)

// buildSwitch is a variable that setup.py reads, or an option of CMake or Meson.
type buildSwitch struct {
	// file is the kind of build file that has it, and value its default.
	file, name, value string
	// on is the value that turns it on.
	on string
}

const (
	setupFile = "setup.py"
	cmakeFile = "CMakeLists.txt"
	mesonFile = "meson.build"
)

var (
	// This takes a project's own helper too, if its name has "env" or "flag" in it.
	envCall = regexp.MustCompile(`(?i:(?:env|flag)\w*(?:\.get)?)\s*[(\[]\s*["']([A-Z]\w*)["']\s*` +
		`(?:,\s*(?:default\s*=\s*)?["']?([\w;.]*)["']?[\s,]*)?[)\]]` +
		`(?:(?:\.\w+\(\)|\))*\s*(?:[=!]=|(?:not\s+)?in)\s*[(\[{]?\s*["'](\w+)["'])?`)
	envTest     = regexp.MustCompile(`["']([A-Z]\w*)["']\s+(?:not\s+)?in\s+(?:os\.)?environ`)
	cmakeOption = regexp.MustCompile(`(?i)\b(?:cmake_dependent_)?option\s*\(\s*(\w+)\s+"[^"]*"\s*([^\s)]*)`)
	cmakeCache  = regexp.MustCompile(`(?i)\bset\s*\(\s*(\w+)\s+"?(\w*)"?\s+CACHE\s+(BOOL|STRING)`)
	mesonOption = regexp.MustCompile(`\boption\s*\(\s*'([\w-]+)'((?:'[^']*'|[^')])*)\)`)

	// onFor has the value that is on for each that is off, in the same spelling.
	onFor = map[string]string{
		"0": "1", "FALSE": "TRUE", "False": "True", "false": "true", "OFF": "ON", "off": "on", "NO": "YES", "no": "yes",
		"disabled": "enabled",
	}
	onValue = regexp.MustCompile(`(?i)^(1|true|on|yes|y|enabled)$`)
)

func readSwitches(checkout fs.FS, dir string, p metadata) (all []buildSwitch) {
	for _, m := range envCall.FindAllStringSubmatch(p.setupPy, -1) {
		compared := cmp.Or(onFor[m[3]], onValue.FindString(m[3]))
		all = append(all, buildSwitch{setupFile, m[1], m[2], cmp.Or(compared, onFor[m[2]], "1")})
	}
	for _, m := range envTest.FindAllStringSubmatch(p.setupPy, -1) {
		all = append(all, buildSwitch{setupFile, m[1], "", "1"})
	}
	// Many a project has a CMakeLists.txt only for those who use it from C++.
	cmake := words.When(p.mayRunCMake(), readCode(checkout, dir, cmakeFile))
	for _, pattern := range []*regexp.Regexp{cmakeOption, cmakeCache} {
		for _, m := range pattern.FindAllStringSubmatch(cmake, -1) {
			all = append(all, buildSwitch{cmakeFile, m[1], m[2], "ON"})
		}
	}
	for _, m := range mesonOption.FindAllStringSubmatch(readCode(checkout, dir, "meson.options", "meson_options.txt"), -1) {
		value := cmp.Or(firstMatch(`\bvalue\s*:\s*'?(\w+)`, m[2]), "auto")
		all = append(all, buildSwitch{mesonFile, m[1], value, onFor[value]})
	}
	// What setup.py reads goes over an option of that name, since it is what setup.py hands on.
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(s buildSwitch) (again bool) {
		again, seen[s.name] = seen[s.name], true
		return again
	})
}

var (
	kernelSwitch = regexp.MustCompile(`(?i)^(\w+_)?(cuda|gpu|rocm|hip)` +
		`(_(ext|extensions?|ops|kernels|support|enabled?|build))?$`)
	verb = regexp.MustCompile(`(?i)(^|_)(force|use|with|build|enabled?|compile|ext)(_|$)`)
	// These turn kernels off, narrow the build, or are about one part of it.
	otherSwitch = regexp.MustCompile(`(?i)(^|_)(no|not|skip|disable|without|only|static|system|debug|multi|tests?|clang)_`)
	// With this off, a setup.py first looks for a released wheel to download.
	forceBuild = regexp.MustCompile(`(^|_)FORCE_(SOURCE_)?BUILD$`)
	moreOps    = regexp.MustCompile(`(^|_)(BUILD|WITH|COMPILE)_(OPS|KERNELS|EXT|EXTENSIONS?)$`)
)

func (s buildSwitch) isOn() bool { return onValue.MatchString(s.value) }

// isOff is false for a default that the build works out, such as "auto".
func (s buildSwitch) isOff() bool {
	return s.value == "" || s.value == "None" || onFor[s.value] != ""
}

func (s buildSwitch) enablesKernels() bool {
	name := strings.ReplaceAll(s.name, "-", "_")
	// A variable such as PYTORCH_CUDA may hold a version, but an option with no verb is still a switch.
	isSwitch := verb.MatchString(name) || onFor[s.value] != "" || s.isOn()
	return isSwitch && kernelSwitch.MatchString(name) && !otherSwitch.MatchString(name)
}

// kernelSwitches are those that give the vendor's kernels.
func (t toolchain) kernelSwitches() (own []buildSwitch) {
	var others []buildSwitch
	for _, s := range t.switches {
		switch {
		case !s.enablesKernels():
		case vendorIn(s.name) == t.vendor.other():
			others = append(others, s)
		default:
			own = append(own, s)
		}
	}
	if len(own) == 0 && t.vendor == amd && t.buildsWithTorch {
		return others // PyTorch calls ROCm "cuda" too
	}
	return own
}

var (
	probesGPU  = regexp.MustCompile(`cuda\.(is_available|device_count)\(\)`)
	kernelFlag = regexp.MustCompile(`["'](--[\w-]*(?:cuda|gpu|rocm|hip)[\w-]*)["']\s+in\s+sys\.argv`)
)

// setSwitches has the build compile its kernels though it sees no GPU, or says what to change.
func (s *start) setSwitches(t toolchain, p metadata) {
	switches := t.kernelSwitches()
	for _, each := range switches {
		if each.isOff() {
			s.turnOn(each, p)
		}
	}
	for _, each := range t.switches {
		switch {
		case each.file != setupFile:
		case forceBuild.MatchString(each.name) && each.isOff():
			s.set("env", each.name, each.on)
			s.guess("%s is set, so that setup.py compiles this commit and does not download a release.", each.name)
		case moreOps.MatchString(each.name) && !each.isOn() && len(switches) == 0:
			s.guess("setup.py reads %s. If the wheel needs that for its kernels, set it in env.", each.name)
		}
	}
	fromEnv := slices.ContainsFunc(switches, func(s buildSwitch) bool { return s.file == setupFile })
	if probe := probesGPU.FindString(p.setupPy); probe != "" && !fromEnv {
		s.guess("setup.py asks torch.%s, and a build sees no GPU. If that decides whether kernels are compiled, "+
			`the wheel has none: have it also accept os.getenv("FORCE_CUDA") == "1", and set that in env.`, probe)
	}
	if flag := kernelFlag.FindStringSubmatch(p.setupPy); flag != nil && !fromEnv {
		s.guess("setup.py looks for the argument %s. If the kernels need it, "+
			`add config-settings = { "--build-option" = %[1]q }.`, flag[1])
	}
}

var takesCMakeArgs = regexp.MustCompile(`["']CMAKE_ARGS["']|\bskbuild\b`)

// turnOn sets a switch by the route that the project's back end offers.
func (s *start) turnOn(option buildSwitch, p metadata) {
	backend, define := p.backend(), "-D"+option.name+"="+option.on
	switch {
	case option.file == setupFile:
		s.set("env", option.name, option.on)
	case option.file == cmakeFile && strings.HasPrefix(backend, "scikit_build_core"):
		s.set("config-settings", "cmake.define."+option.name, option.on)
	case option.file == cmakeFile && strings.Contains(p.setupPy, option.name):
		s.guess("%s is off by default in %s. See that setup.py turns it on, or the wheel has no kernels.",
			option.name, cmakeFile)
		return
	case option.file == cmakeFile && takesCMakeArgs.MatchString(p.setupPy):
		env, _ := s.Build["env"].(map[string]any)
		earlier, _ := env["CMAKE_ARGS"].(string)
		s.set("env", "CMAKE_ARGS", words.Join(" ", earlier, define))
	case option.file == mesonFile && backend == "mesonpy":
		s.set("config-settings", "setup-args", define)
	default:
		s.guess("%s is off by default. If the wheel is built by %s, have the build pass %s, or it has no kernels.",
			option.name, option.file, define)
		return
	}
	s.guess("%s is set, since the build may leave out its kernels without it.", option.name)
}
