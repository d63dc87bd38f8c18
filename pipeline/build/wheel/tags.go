package wheel

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// expandTags turns compressed tags, such as py2.py3-none-any, into a sorted set.
func expandTags(compressed ...string) []string {
	var tags []string
	for _, tag := range compressed {
		pythons, abis, platforms := splitTag(tag)
		for python := range strings.SplitSeq(pythons, ".") {
			for abi := range strings.SplitSeq(abis, ".") {
				for platform := range strings.SplitSeq(platforms, ".") {
					tags = append(tags, python+"-"+abi+"-"+platform)
				}
			}
		}
	}
	return sortedSet(tags)
}

func splitTag(tag string) (python, abi, platform string) {
	python, rest, _ := strings.Cut(tag, "-")
	abi, platform, _ = strings.Cut(rest, "-")
	return python, abi, platform
}

// Fits returns an error unless a tag suits a CPython such as "3.13" or "3.14t". It does not
// judge the platform. A version without a t may mean either build.
func (w *Wheel) Fits(python string) error {
	release, freeThreaded := strings.CutSuffix(python, "t")
	minor, err := strconv.Atoi(strings.TrimPrefix(release, "3."))
	if err != nil {
		return fmt.Errorf("python %q is not a version such as \"3.12\"", python)
	}
	own := fmt.Sprint("cp3", minor)
	accepted := []string{own + "-" + own, own + "-" + own + "t", own + "-none", "py3-none"}
	for older := range minor + 1 {
		accepted = append(accepted,
			fmt.Sprintf("py3%d-none", older), fmt.Sprintf("cp3%d-abi3", older), fmt.Sprintf("cp3%d-abi3t", older))
	}
	for _, tag := range w.Tags {
		interpreter, abi, _ := splitTag(tag)
		if needsGIL := abi == own || abi == "abi3"; slices.Contains(accepted, interpreter+"-"+abi) &&
			(!freeThreaded || !needsGIL) {
			return nil
		}
	}
	return fmt.Errorf("wheel %s does not install on Python %s; have the build use the lane's interpreter", w.File, python)
}

// Shared reports whether the one file serves several Pythons: it is pure,
// py3-none-PLATFORM or abi3.
func (w *Wheel) Shared() bool {
	return slices.ContainsFunc(w.Tags, func(tag string) bool {
		python, abi, _ := splitTag(tag)
		return strings.HasPrefix(abi, "abi3") || abi == "none" && strings.HasPrefix(python, "py")
	})
}

// Platforms returns the platform tags, sorted.
func (w *Wheel) Platforms() []string {
	var platforms []string
	for _, tag := range w.Tags {
		_, _, platform := splitTag(tag)
		platforms = append(platforms, platform)
	}
	return sortedSet(platforms)
}

// RunsOn reports whether a tag suits a processor, as uname -m names it.
func (w *Wheel) RunsOn(arch string) bool {
	return slices.ContainsFunc(w.Platforms(), func(platform string) bool {
		return platform == "any" || strings.HasSuffix(platform, arch)
	})
}
