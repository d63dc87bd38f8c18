package images

import (
	"strings"

	"nightwheel/pipeline/sys/container"
)

const (
	linksDir = "/opt/nightwheel/links"
	// toolkits are where installers and the vendors' wheels put nvcc and hipcc.
	toolkits = "/usr/local/cuda*/bin /opt/rocm*/bin /opt/conda/bin /opt/*/lib/python3*/site-packages/nvidia/*/bin " +
		"/opt/nightwheel/*/lib/python3*/site-packages/nvidia/*/bin"
)

var compileScripts = []string{
	"backend.py", "linker.sh", "torch_fit.py",
	"compilers.py", "launcher.py", "crates.py", "compile_server.py", "compile_call.py", "compile_paths.py",
	"compile_key.py", "compile_passes.py", "compile_files.py", "compile_store.py",
	"compile_run.py", "compile_queue.py", "compile_limits.py",
}

// Compile is a lane's build, as build.sh runs it.
type Compile struct {
	// Command is empty if the project's back end builds.
	Command string
	Before  []string
	// Cached sends the compilers through the cache. OwnObjects takes nothing from it that an earlier run has left.
	Cached, OwnObjects bool
	// NotesLinks prepares for Repair.
	NotesLinks bool
	// TorchOf is the Python whose torch the GPU toolkit must fit, if any.
	TorchOf string
}

// Run is its command.
func (c Compile) Run() container.Command {
	env := []string{"env", "NIGHTWHEEL_TORCH=" + c.TorchOf}
	if c.Cached {
		env = append(env, "NIGHTWHEEL_CACHE="+compilerDir, "NIGHTWHEEL_TOOLKITS="+toolkits)
	}
	if c.OwnObjects {
		env = append(env, "NIGHTWHEEL_OWN_OBJECTS=true")
	}
	if c.NotesLinks {
		env = append(env, "NIGHTWHEEL_LINKS="+linksDir)
	}
	command := script("build.sh").Command(append([]string{c.Command}, c.Before...)...)
	command.Args = append(env, command.Args...)
	for _, name := range compileScripts {
		command.Scripts = append(command.Scripts, script(name))
	}
	return command
}

// Refusal gives the reason for a Compile's failure if its scripts know it: a toolkit that does not fit, or a file
// that needs more memory than there is.
func Refusal(failure *container.Failure) string {
	const refusedExit = 78 // see torch_fit.py and compilers.py
	if failure == nil || failure.Code != refusedExit {
		return ""
	}
	said := strings.TrimSpace(failure.Stdout)
	return said[strings.LastIndex(said, "\n")+1:]
}

// Repair bundles what the wheel at that path was linked with. It runs with auditwheel, after a Compile that NotesLinks.
func Repair(wheel string, auditwheelOptions ...string) container.Command {
	return script("repair.py").Command(append([]string{linksDir, wheel}, auditwheelOptions...)...)
}
