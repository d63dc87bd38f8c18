package images

import (
	"fmt"
	"net/url"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/container"
)

// WheelDir is where a container finds the wheels that it is given.
const WheelDir = "/nightwheel/wheels/"

// WheelFiles maps the wheels' paths in a container to the local files.
func WheelFiles(wheels ...*wheel.Wheel) map[string]string { return DistFiles(wheel.Dists(wheels)...) }

// DistFiles is the same for sdists too.
func DistFiles(dists ...wheel.Dist) map[string]string {
	files := map[string]string{}
	for _, d := range dists {
		files[WheelDir+d.File] = d.Path
	}
	return files
}

// Pins is a requirements file that names the wheels in WheelDir, by hash.
func Pins(wheels []*wheel.Wheel) string {
	var text strings.Builder
	for _, w := range wheels {
		fmt.Fprintf(&text, "%s @ %s --hash=sha256:%s\n", w.Name, &url.URL{Scheme: "file", Path: WheelDir + w.File}, w.SHA256)
	}
	return text.String()
}

// InstallExactly takes nothing from any index, and only the bytes that a requirements file names.
func InstallExactly(list string, options ...string) []string {
	return append([]string{
		"python", "-m", "pip", "install",
		"--no-index", "--no-deps", "--force-reinstall", "--require-hashes", "--requirement", list,
	}, options...)
}

// WithWheels installs the wheels, and none of their dependencies.
func (i Image) WithWheels(wheels []*wheel.Wheel) Image {
	const list = "/opt/nightwheel/wheels.txt"
	install := Command(InstallExactly(list)...)
	install.Mounts = WheelFiles(wheels...)
	return i.Then(i.With(container.Change{Texts: map[string]string{list: Pins(wheels)}}).Run(install), Pins(wheels))
}
