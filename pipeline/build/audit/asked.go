package audit

import (
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
)

var (
	nativeCPU = regexp.MustCompile(`-m(arch|cpu)=native|-xHost\b|target-cpu=native|-tp[= ](native|host)\b`)
	nativeGPU = regexp.MustCompile(`(-arch|--gpu-architecture|--offload-arch)[= ]native`)
	// cpuChoice matches each choice of a processor, of which a compiler obeys the last.
	cpuChoice = regexp.MustCompile(`(-march=|-mcpu=|target-cpu=)[\w.+-]+`)
	// nativeSwitch matches a project's own option, such as GGML_NATIVE=ON.
	nativeSwitch = regexp.MustCompile(`(?i)(\b|_|-D)native(_(arch|cpu|build|opt)\w*)?(:bool)?=["']?(on|1|true|yes)\b`)
	// nativeTarget and nativeList match such an option for the processor alone, and for the GPU alone.
	nativeTarget = regexp.MustCompile(`(?i)(\b|_|-D)(march|cpu|cpu[-_]baseline)=native\b`)
	nativeList   = regexp.MustCompile(`(?i)(cuda|hip|rocm|gpu)_?(arch|target)\w*(:\w+)?=["']?(native|auto)\b`)
	// mention matches a comment, and a command that looks for a flag or takes it out of the project's files.
	mention = regexp.MustCompile(`(?m)(^|\s)#.*|\b(sed|perl|grep)\s('[^'\n]*'|"[^"\n]*"|[^;&|\n])*`)
)

// NativeArguments picks those of one call of a compiler that tie its code to the machine that builds.
// It finds them inside other arguments too, as after -Xcompiler. -mtune=native changes no instruction set.
func NativeArguments(args []string) []string {
	line := strings.Join(args, " ")
	last := map[string]string{}
	for _, m := range cpuChoice.FindAllStringSubmatch(line, -1) {
		last[m[1]] = m[0]
	}
	found := slices.DeleteFunc(nativeCPU.FindAllString(line, -1), func(argument string) bool {
		choice, chosen := last[strings.TrimSuffix(argument, "native")]
		return chosen && !nativeCPU.MatchString(choice)
	})
	found = append(found, nativeGPU.FindAllString(line, -1)...)
	slices.Sort(found)
	return slices.Compact(found)
}

// AskedBy reads a lane's own config, whose variables are to be expanded already.
func AskedBy(lane config.Lane, project config.Project) record.Asked {
	lines := append([]string{lane.Command, lane.ShellInit}, lane.Before...)
	for _, table := range []map[string]string{lane.Env, lane.ConfigSettings} {
		for name, value := range table {
			lines = append(lines, name+"="+value)
		}
	}
	text := mention.ReplaceAllString(strings.Join(lines, "\n"), "")
	asked := record.Asked{
		NativeCPU: nativeCPU.MatchString(text) || nativeSwitch.MatchString(text) || nativeTarget.MatchString(text),
		NativeGPU: nativeGPU.MatchString(text) || nativeSwitch.MatchString(text) || nativeList.MatchString(text),
		Kernels:   project.Torch == config.Kernels || project.Torch == config.OptionalKernels,
	}
	for _, r := range gpucode.Requests(lane.Env, lane.ConfigSettings) {
		if mayBuildFor(lane.Variant, r.Vendor) {
			asked.GPU = append(asked.GPU, r)
		}
	}
	return asked
}

var cudaVariant = regexp.MustCompile(`cu(da)?\d`)

// mayBuildFor is false where a lane only inherits that vendor's list from the other lanes of its matrix.
func mayBuildFor(variant, vendor string) bool {
	switch {
	case strings.Contains(variant, "rocm"):
		return vendor != gpucode.NVIDIA
	case cudaVariant.MatchString(variant):
		return vendor != gpucode.AMD
	}
	return !strings.Contains(variant, "cpu") && !strings.Contains(variant, "xpu")
}
