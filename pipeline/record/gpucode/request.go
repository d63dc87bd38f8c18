package gpucode

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Request is a variable or a setting that asks a build for GPU code.
type Request struct {
	Name   string `json:"name"`
	Vendor string `json:"vendor,omitempty"`
	// Code is empty for a word such as all or native, which leaves the choice to the toolkit.
	Code Set `json:"code,omitempty"`
	// WithoutPTX are the GPUs for which it rules PTX out, as 80-real does.
	WithoutPTX Set `json:"without_ptx,omitempty"`
	// Unknown are the words that name no architecture. If there are no others, Vendor is empty.
	Unknown []string `json:"unknown,omitempty"`
}

// Asked is all that the requests name.
func Asked(requests []Request) (all Set) {
	for _, r := range requests {
		all = append(all, r.Code...)
	}
	return Union(all)
}

const (
	cudaNames = `CUDA_?ARCH(?:S|ITECTURES?|_LIST|_BIN)?|COMPUTE_CAPABILIT(?:Y|IES)`
	amdNames  = `ROCM_ARCH(?:S|_LIST)?|HIP_?ARCH(?:S|ITECTURES)|(?:AMD)?GPU_TARGETS?|GPU_ARCHS`
	// Projects put their own name first, as in NVTE_CUDA_ARCHS.
	listName = `(?:[A-Za-z0-9]+_)*(?:` + cudaNames + `|` + amdNames + `)`
)

var (
	isList   = regexp.MustCompile(`^` + listName + `$`)
	isCUDA   = regexp.MustCompile(cudaNames)
	notAsked = regexp.MustCompile(`(^|_)(EXCLUDED?|SKIP|DISABLED?|UNSUPPORTED|NO|MIN|MAX)_`)
	// definition finds a list among CMake's or Meson's arguments, or in SKBUILD_CMAKE_DEFINE.
	definition = regexp.MustCompile(`(?:-D|^|[\s;"'=])(` + listName + `)(?::[A-Z]+)?=`)
	// separators are all that a shell, CMake or a list may put around a word.
	separators = regexp.MustCompile(`[\s;,"'\\\[\]]+`)
)

// Requests reads a lane's own variables and config settings. An image's variables do not belong here,
// since vendors set them for every build.
func Requests(env, settings map[string]string) (requests []Request) {
	lists := map[string][]string{}
	for name, value := range env {
		if isList.MatchString(name) {
			lists[name] = splitWords(value)
		}
	}
	// A later definition replaces an earlier one, as it does for CMake.
	defined := map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if name, _, _ := strings.Cut(key[strings.LastIndex(key, ".")+1:], ":"); isList.MatchString(name) {
			defined[name] = splitWords(settings[key])
		} else {
			maps.Copy(defined, definitions(settings[key]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.Contains(name, "CMAKE") || strings.HasPrefix(name, "SKBUILD_") {
			maps.Copy(defined, definitions(env[name]))
		}
	}
	if _, overridden := defined["CMAKE_CUDA_ARCHITECTURES"]; overridden {
		delete(lists, "CUDAARCHS")
	}
	maps.Copy(lists, defined)

	for _, name := range slices.Sorted(maps.Keys(lists)) {
		if r := parseList(name, lists[name]); !notAsked.MatchString(name) && (r.Vendor != "" || r.Unknown != nil) {
			requests = append(requests, r)
		}
	}
	return requests
}

func splitWords(text string) []string { return strings.Fields(separators.ReplaceAllString(text, " ")) }

// definitions ends each list at the next option or definition, since each tool quotes and separates in its own way.
func definitions(arguments string) map[string][]string {
	lists := map[string][]string{}
	for _, at := range definition.FindAllStringSubmatchIndex(arguments, -1) {
		words := splitWords(arguments[at[1]:])
		end := slices.IndexFunc(words, func(word string) bool { return word[0] == '-' || strings.Contains(word, "=") })
		if end >= 0 {
			words = words[:end]
		}
		lists[arguments[at[2]:at[3]]] = words
	}
	return lists
}

var (
	// leftOpen matches the words whose meaning depends on the toolkit or the project, and ROCm's families.
	leftOpen = regexp.MustCompile(`^(all|all-major|native|auto|common|default|rapids|blackwell\+tegra|gfx\d+x(-\w+)?)$`)
	nothing  = regexp.MustCompile(`^(off|false|no|none|0)$`)
)

func parseList(name string, words []string) Request {
	r := Request{Name: name}
	for _, word := range words {
		archs, lower := parseWord(word), strings.ToLower(word)
		switch {
		case archs != nil:
			r.Code, r.Vendor = Union(r.Code, archs), archs[0].Vendor()
			if strings.HasSuffix(lower, "-real") {
				r.WithoutPTX = append(r.WithoutPTX, archs[0].GPU())
			}
		case leftOpen.MatchString(lower) && isCUDA.MatchString(name):
			r.Vendor = NVIDIA
		case leftOpen.MatchString(lower):
			r.Vendor = AMD
		case !nothing.MatchString(lower):
			r.Unknown = append(r.Unknown, word)
		}
	}
	return r
}

// families have the machine code that PyTorch's names stand for in all its versions.
var families = map[string]Set{
	"kepler": {"sm_35"}, "kepler+tesla": {"sm_37"}, "maxwell": {"sm_50", "sm_52"}, "maxwell+tegra": {"sm_53"},
	"pascal": {"sm_60", "sm_61"}, "volta": {"sm_70"}, "volta+tegra": {"sm_72"}, "turing": {"sm_75"},
	"ampere": {"sm_80", "sm_86"}, "ampere+tegra": {"sm_87"}, "ada": {"sm_89"}, "hopper": {"sm_90"},
	"blackwell": {"sm_100", "sm_120"}, "rubin": {"sm_107"},
}

var nvidiaWord = regexp.MustCompile(`^(sm_?|compute_)?([1-9]\d?)\.?(\d[af]?)(-real|-virtual)?$`)

// parseWord gives nil for an unknown word. It asks for PTX only where the word does so outright.
func parseWord(word string) Set {
	word, withPTX := strings.CutSuffix(strings.ToLower(word), "+ptx")
	archs := families[word]
	switch m := nvidiaWord.FindStringSubmatch(word); {
	case amdArch.MatchString(word):
		return Set{Arch(word)}
	case m != nil && (m[1] == "compute_" || m[4] == "-virtual"):
		return Set{Arch("compute_" + m[2] + m[3])}
	case m != nil:
		archs = Set{Arch("sm_" + m[2] + m[3])}
	}
	if withPTX && archs != nil {
		newest := string(archs[len(archs)-1])
		return Union(archs, Set{Arch(strings.Replace(newest, "sm_", "compute_", 1))})
	}
	return archs
}
