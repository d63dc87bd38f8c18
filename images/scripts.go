package images

import (
	"embed"
	"os"
	"path"
	"sync"

	"nightwheel/internal/dagger"
)

// The scripts in scripts/ run in containers; those in host/ run on SSH hosts.
//
//go:embed scripts/*.sh scripts/*.py host/*.sh
var scripts embed.FS

const scriptDir = "/opt/nightwheel/scripts/"

var dag = dagger.Connect()

func text(name string) string {
	content, err := scripts.ReadFile(name)
	if err != nil {
		panic(err) // the name is a constant of ours
	}
	return string(content)
}

// unpack puts the scripts where the engine can read them. Handed over as text, they would fill the progress display.
var unpack = sync.OnceFunc(func() {
	if err := os.CopyFS("unpacked", scripts); err != nil {
		panic(err) // the module's working folder is new, and its own
	}
})

func file(name string) *dagger.File {
	unpack()
	return dag.CurrentModule().WorkdirFile("unpacked/scripts/" + name)
}

// HostScript is the command that runs one of the scripts in host/.
func HostScript(name string, args ...string) []string {
	return append([]string{"bash", "-c", text("host/" + name), name}, args...)
}

// Script is the command that runs one of the scripts in scripts/, where Mount has put it.
func Script(name string, args ...string) []string {
	interpreter := map[string]string{".sh": "bash", ".py": "python"}[path.Ext(name)]
	return append([]string{interpreter, scriptDir + name}, args...)
}

// Mount lends a container scripts. Each is a mount of its own, so that a
// change to one leaves the layers of the others in the cache.
func Mount(names ...string) dagger.WithContainerFunc {
	return func(c *dagger.Container) *dagger.Container {
		for _, name := range names {
			c = c.WithMountedFile(scriptDir+name, file(name))
		}
		return c
	}
}

// Throwaway runs a command of which only the outcome counts, and leaves none of its files in the engine's cache.
func Throwaway(command []string, opts ...dagger.ContainerWithExecOpts) dagger.WithContainerFunc {
	return func(c *dagger.Container) *dagger.Container {
		return c.With(Mount("throwaway.sh")).WithExec(Script("throwaway.sh", command...), opts...)
	}
}

// InLane is the command as it runs in a lane: after its shell-init, with its Python first on PATH.
func InLane(command ...string) []string { return Script("enter.sh", command...) }

// Supervisor is the command of a rank's container. With a host and a port it
// calls there; without, it talks on its standard streams.
func Supervisor(address ...string) []string {
	return InLane(Script("supervisor.py", append([]string{"/nightwheel/work"}, address...)...)...)
}

// ImportCheck is the text of the command that imports the modules in $NIGHTWHEEL_IMPORTS.
const ImportCheck = "python " + scriptDir + "imports.py $NIGHTWHEEL_IMPORTS"
