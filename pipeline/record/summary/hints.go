package summary

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/logtext"
	"nightwheel/pipeline/sys/words"
)

// A hint names the key that most often mends a failure whose evidence has that pattern.
// The tools that print such evidence know nothing of the config.
type hint struct {
	evidence *regexp.Regexp
	advice   string
}

func when(evidence, advice string) hint { return hint{regexp.MustCompile(evidence), advice} }

// In each list the first that matches is shown.
var (
	buildHints = []hint{
		when(`the build timed out`, "If it was only slow, raise the lane's `timeout`."),
		when(`The detected CUDA version .* mismatches`,
			"Name a torch for the image's CUDA in the lane's `pip`, or give the lane an `image` with torch's own CUDA."),
		when(`CUDA_HOME|ROCM_HOME|(?i)(nvcc|hipcc|CUDA compiler|CUDA ?Toolkit)\b.{0,40}(not found|No such file)|`+
			`(cuda|hip)_runtime\.h`,
			"If the GPU toolkit is missing, give the lane an `image` that has it. "+
				"If it is only off `PATH`, set that in the lane's `env`. "+
				"A torch for the CPU alone finds none."),
		when(`(?s)No module named.*Backend subprocess exited`,
			"Add that module to `build-system.requires` in pyproject.toml. "+
				"If it has to be the image's own, as PyTorch often does, the lane needs `isolation = false`, "+
				"and then its `pip` brings what the image lacks."),
		when(`No module named|Cannot import`, "If pip has that module, add it to the lane's `pip`."),
		when(`\.(h|hpp): No such file|cannot find -l|: Could NOT find|: (command )?not found|can't find Rust compiler`,
			"If a system package is missing, add it to the lane's `apt` or `dnf`."),
		when(`left no wheel`, "The lane's `command` has to write its wheels there."),
	}
	timeoutHints = []hint{
		when(`the job-timeout of`, "If it was only slow, raise the suite's `job-timeout`."),
		when(`timed out after`, "If it was only slow, raise the `timeout` of the command or of its suite."),
	}
	testHints = []hint{
		when(`lib(cuda|nvidia-\w+)\.so\S*: cannot open`,
			"That library comes with the driver. Set the platform's `gpu`, and on your own box call with `--docker`."),
		when(`no kernel image is available|invalid device function|hipErrorNoBinaryForGpu`,
			"The wheel or one of its dependencies may have no code for this GPU. "+
				"Name its architecture in the lane's `env`, "+
				"as PyTorch's builds take it from `TORCH_CUDA_ARCH_LIST` or `PYTORCH_ROCM_ARCH`."),
		when(`lib(torch|c10)\w*\.so\S*: cannot open`,
			"That library is PyTorch's. Have the package import torch before its extension."),
		when(`cannot open shared object file`,
			"If that library belongs to CUDA, ROCm or RDMA, the lane's `image` or `runtime-image` must have it. "+
				"Any other is bundled by the lane's `repair = true`."),
		when(`file or directory not found|can't open file|Start directory is not importable|line \d+: \S+: No such file`,
			"A test container gets only what the suite's `sources` lists of the checkout."),
		when(`: command not found`,
			"If pip has that program, add it to the suite's `requires`. Otherwise add it to the lane's `apt` or `dnf`."),
		when(`No module named '?src\b`, "Tests get the installed wheel, so have them import it without `src.`."),
		when(`No module named`, moduleAdvice),
	}
)

func buildAdvice(b record.Build) string {
	if b.Status == record.Error {
		return "" // nightwheel's own messages name their remedy
	}
	// Without a compiler's error, a back end's last words follow the cause.
	return advise(buildHints, b.Reason+"\n"+cmp.Or(logtext.Gist(b.Cause, ""), b.Tail))
}

// commandAdvice is for a suite's command, whose failed cases are given.
func commandAdvice(c record.Command, cases []string) string {
	if c.Status == record.Timeout {
		return advise(timeoutHints, c.Reason)
	}
	evidence := gistOf(c) + "\n" + strings.Join(cases, "\n")
	advice := advise(testHints, evidence)
	if folder := missingFolder(evidence, c.Run); folder != "" && advice == moduleAdvice {
		return "`" + folder + "` looks like a folder of the project, so " + folderRemedy
	}
	return advice
}

const (
	folderRemedy = "list it in the suite's `sources`, and name the folder above it in `PYTHONPATH` of the suite's `env`."
	moduleAdvice = "If only the tests need that module, add it to the suite's `requires`. If the package does, " +
		"declare it among its dependencies or in the lane's `assumes`. The suite's `imports` lists the modules that " +
		"must import. If it is the tests' own code, " + folderRemedy
)

var (
	missingModule = regexp.MustCompile(`No module named '?([\w.]+)`)
	usualFolder   = regexp.MustCompile(`^((\w+_)?tests?|testing|bench|benchmarks?|examples?|scripts|tools|utils)$`)
)

// missingFolder gives the project's folder that an import has missed, if any. A record does not list the checkout,
// so this goes by the usual names, and by the paths in the command.
func missingFolder(evidence, command string) string {
	missing := missingModule.FindStringSubmatch(evidence)
	if missing == nil {
		return ""
	}
	top, _, _ := strings.Cut(missing[1], ".")
	startsPath := func(word string) bool { return strings.HasPrefix(strings.TrimPrefix(word, "./"), missing[1]+"/") }
	return words.When(usualFolder.MatchString(top) || slices.ContainsFunc(strings.Fields(command), startsPath), top)
}

// advise gives the advice for a failure's evidence, or nothing.
func advise(hints []hint, evidence string) string {
	for _, h := range hints {
		if h.evidence.MatchString(evidence) {
			return h.advice
		}
	}
	return ""
}
