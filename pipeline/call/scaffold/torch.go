package scaffold

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/plan/version"
)

// cudaImages are by the toolkit's version.
var cudaImages = map[string]string{
	"11.7": "nvidia/cuda:11.7.1-devel-ubuntu22.04",
	"11.8": "nvidia/cuda:11.8.0-devel-ubuntu22.04",
	"12.1": "nvidia/cuda:12.1.1-devel-ubuntu22.04",
	"12.4": "nvidia/cuda:12.4.1-devel-ubuntu22.04",
	"12.6": "nvidia/cuda:12.6.3-devel-ubuntu24.04",
	"12.8": "nvidia/cuda:12.8.1-devel-ubuntu24.04",
	"12.9": "nvidia/cuda:12.9.1-devel-ubuntu24.04",
	"13.0": "nvidia/cuda:13.0.2-devel-ubuntu24.04",
	"13.2": "nvidia/cuda:13.2.0-devel-ubuntu24.04",
}

// torchSeries is a minor version of torch, as the default index has it for Linux.
type torchSeries struct {
	name      string
	lastPatch int
	// cuda is the toolkit that its wheels were built with, and pythons are those that they are for.
	cuda, pythons string
}

// torchOnIndex is in order of preference: the series that nightwheel is tested with, later ones, earlier ones.
var torchOnIndex = []torchSeries{
	{"2.11", 0, "13.0", ">=3.10,<=3.14"},
	{"2.12", 1, "13.0", ">=3.10,<=3.14"},
	{"2.13", 0, "13.0", ">=3.10,<=3.14"},
	{"2.14", 1, "13.0", ">=3.10,<=3.14"},
	{"2.15", 0, "13.2", ">=3.11,<=3.15"},
	{"2.16", 0, "13.2", ">=3.11,<=3.15"},
	{"2.10", 0, "12.8", ">=3.10,<=3.14"},
	{"2.9", 1, "12.8", ">=3.10,<=3.14"},
	{"2.8", 0, "12.8", ">=3.9,<=3.13"},
	{"2.7", 1, "12.6", ">=3.9,<=3.13"},
	{"2.6", 0, "12.4", ">=3.9,<=3.13"},
	{"2.5", 1, "12.4", ">=3.9,<=3.13"},
	{"2.4", 1, "12.1", ">=3.8,<=3.12"},
	{"2.3", 1, "12.1", ">=3.8,<=3.12"},
	{"2.2", 2, "12.1", ">=3.8,<=3.12"},
	{"2.1", 2, "12.1", ">=3.8,<=3.11"},
	{"2.0", 1, "11.7", ">=3.8,<=3.11"},
	{"1.13", 1, "11.7", ">=3.7,<=3.10"},
}

// rocmTorchImages are in order of preference. The default index has no torch for ROCm, so the image must bring it.
var rocmTorchImages = []struct{ torch, rocm, python, ubuntu string }{
	{"2.8.0", "7.1.1", "3.12", "24.04"},
	{"2.9.1", "7.1.1", "3.12", "24.04"},
	{"2.10.0", "7.1.1", "3.12", "24.04"},
	{"2.7.1", "7.1.1", "3.12", "24.04"},
	{"2.6.0", "6.4.1", "3.12", "24.04"},
	{"2.11.0", slimROCm, "3.12", "24.04"},
	{"2.12.0", slimROCm, "3.12", "24.04"},
	{"2.8.0", "7.2.4", "3.10", "22.04"},
	{"2.9.1", "7.2", "3.10", "22.04"},
	{"2.10.0", "7.2.4", "3.10", "22.04"},
}

// slimROCm's images have the runtime, and not all that a build needs.
const slimROCm = "7.14"

// torchPythons are in order of preference.
var torchPythons = []string{"3.12", "3.10", "3.13", "3.11", "3.14", "3.9"}

// torchNeeds is all that a project says about torch, for its build and for its wheel: one torch serves both.
type torchNeeds struct{ requirements }

// allows is whether a release of torch will do. Its sister packages are each made for just one.
func (n torchNeeds) allows(release, python string) bool {
	all := n.on(python)
	var major, minor, patch int
	if _, err := fmt.Sscanf(release, "%d.%d.%d", &major, &minor, &patch); err == nil && major == 2 && minor > 0 {
		const visionAhead = 15 // torchvision 0.24 is for torch 2.9
		vision := fmt.Sprintf("0.%d.%d", minor+visionAhead, patch)
		if !all.named("torchvision").allow(vision) || !all.named("torchaudio").allow(release) {
			return false
		}
	}
	return all.named("torch").allow(release)
}

// pin is the whole series if that will do, or else its latest release that will, if any.
func (n torchNeeds) pin(series torchSeries, python string) string {
	if !version.Satisfies(python, series.pythons) {
		return ""
	}
	// One more patch release may yet come, and pip would take it.
	latest, all := "", n.allows(fmt.Sprint(series.name, ".", series.lastPatch+1), python)
	for patch := range series.lastPatch + 1 {
		if release := fmt.Sprint(series.name, ".", patch); n.allows(release, python) {
			latest = release
		} else {
			all = false
		}
	}
	if all {
		return series.name + ".*"
	}
	return latest
}

// ownBuild is the requirement that names a build of torch which the default index lacks, if any does.
func (n torchNeeds) ownBuild(python string) (own requirement) {
	for _, r := range n.on(python).named("torch") {
		if r.build != "" {
			return r
		}
	}
	return own
}

var (
	cudaBuild   = regexp.MustCompile(`cu(\d\d)(\d)\b`)
	wheelPython = regexp.MustCompile(`-cp3(\d+)-`)
)

// cudaLanes are those in which torch and the toolkit fit. A build for old GPUs gets CUDA 12 if it can.
func (n torchNeeds) cudaLanes(oldGPUs bool) (choices [][]lane) {
	preferred := slices.Clone(torchOnIndex)
	if oldGPUs {
		first := slices.IndexFunc(preferred, func(s torchSeries) bool { return strings.HasPrefix(s.cuda, "12.") })
		preferred = slices.Concat(preferred[first:], preferred[:first])
	}
	for _, python := range torchPythons {
		own := n.ownBuild(python)
		if m := wheelPython.FindStringSubmatch(own.build); m != nil && "3."+m[1] != python {
			continue
		}
		for _, series := range preferred {
			cuda, pin := series.cuda, n.pin(series, python)
			if own.build != "" {
				cuda = cudaBuild.ReplaceAllString(cudaBuild.FindString(own.build), "$1.$2")
			}
			if pin != "" && cudaImages[cuda] != "" {
				choices = append(choices, []lane{{Python: python, Image: cudaImages[cuda], torch: pin}})
			}
		}
	}
	return choices
}

// rocmLanes are the images whose own torch will do.
func (n torchNeeds) rocmLanes() (choices [][]lane) {
	for _, i := range rocmTorchImages {
		if n.allows(i.torch, i.python) {
			image := fmt.Sprintf("rocm/pytorch:rocm%s_ubuntu%s_py%s_pytorch_release_%s", i.rocm, i.ubuntu, i.python, i.torch)
			choices = append(choices, []lane{{Python: i.python, Image: image, torch: i.torch}})
		}
	}
	return choices
}

// cpuLanes are the usual ones, less those whose Python has no torch that will do.
func (n torchNeeds) cpuLanes() (choices [][]lane) {
	for _, choice := range laneChoices {
		choices = append(choices, slices.DeleteFunc(slices.Clone(choice), func(l lane) bool {
			fits := func(s torchSeries) bool { return n.pin(s, l.Python) != "" }
			return !slices.ContainsFunc(torchOnIndex, fits)
		}))
	}
	return slices.DeleteFunc(choices, func(choice []lane) bool { return len(choice) == 0 })
}
