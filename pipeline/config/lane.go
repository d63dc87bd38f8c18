package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Lane is one build: an image and a Python.
type Lane struct {
	Name string `toml:"-"`
	// Axes are its values of the project's own axes of the matrix.
	Axes map[string]string `toml:"-"`
	// Companions name the lanes of other packages whose wheels are tested and promoted with this one's.
	// A lane that IsCompanion has no jobs of its own.
	Companions  []string `toml:"-"`
	IsCompanion bool     `toml:"-"`

	// The folder of the package that the lane builds, in a project of several packages. Default: `source.dir`.
	Dir string `toml:"dir" is:"path"`
	// The processor that the lane builds for, `"x86_64"` or `"aarch64"`. Default: the engine's own.
	Arch string `toml:"arch" enum:"x86_64,aarch64"`
	// The base image. A lane that sets it ignores an inherited `dockerfile` and its `build-args`.
	// Default: `ubuntu:22.04` for Python 3.10, `ubuntu:24.04` for 3.12, and none for any other.
	Image string `toml:"image" is:"lane-template"`
	// A Dockerfile of the project that makes the image. A lane that sets it ignores an inherited `image`.
	Dockerfile string `toml:"dockerfile" is:"path"`
	// The Dockerfile's arguments. They may refer to the run's variables, such as `$NIGHTWHEEL_COMMIT`.
	BuildArgs map[string]string `toml:"build-args" is:"variable"`
	// The base of the images that are tested and pushed. Default: the image that builds.
	RuntimeImage string `toml:"runtime-image" is:"lane-template"`
	// The Python version, such as `"3.12"` or the free-threaded `"3.14t"`.
	// A lane that builds a wheel needs one, and the project's `requires-python`
	// must allow it. It is installed if the image lacks it.
	Python string `toml:"python" is:"python"`
	// The path of a Python that the image already has.
	Interpreter string `toml:"interpreter" is:"lane-template"`
	// What sets this build apart from others for the same Python, such as `"rocm7.2"`.
	// It becomes part of the version and of the site's paths.
	Variant string `toml:"variant" is:"variant"`
	// Bash that runs before everything in the image, to activate an environment.
	ShellInit string `toml:"shell-init"`
	// The system packages to add to an image that has apt.
	Apt []string `toml:"apt" is:"word"`
	// The system packages to add to an image that has dnf.
	Dnf []string `toml:"dnf" is:"word"`
	// The requirements that pip adds to the image.
	Pip []string `toml:"pip" is:"requirement"`
	// More package indexes, for every pip call of the lane and for the command that users get.
	// Each is an address, or a table of the keys below.
	Indexes []Index `toml:"indexes"`
	// The requirements that users must bring, because the wheels leave them undeclared on purpose.
	Assumes []string `toml:"assumes" is:"requirement"`

	// Whether the other lanes need this one. If not, they are promoted without it on a night on which it does not pass.
	Required bool `toml:"required"`
	// Whether the build gives wheels. If not, the image is what is tested and pushed.
	Wheel bool `toml:"wheel"`
	// Whether the lane's package also gets an sdist. Default: in a release, unless the lane has a `command`.
	Sdist *bool `toml:"sdist"`
	// The commands that run in the project's folder before the build.
	Before []string `toml:"before"`
	// The project's own build command, which leaves its wheels in `$NIGHTWHEEL_DIST`.
	// With `wheel = false` it installs the checkout instead.
	Command string `toml:"command"`
	// The variables of the build. Those named `PIP_*` also apply while the image is made.
	Env map[string]string `toml:"env" is:"variable"`
	// The secrets that the Dockerfile and the build get.
	Secrets []Secret `toml:"secrets"`
	// Whether the build gets an environment of its own. If not, it sees the image's packages, such as its PyTorch.
	Isolation bool `toml:"isolation"`
	// The settings for the build back end. A key with dots needs quotes.
	ConfigSettings map[string]string `toml:"config-settings"`
	// The platform tag to check and apply, such as `"manylinux_2_28"`.
	Manylinux string `toml:"manylinux" is:"manylinux"`
	// Whether the shared libraries that the wheel needs are bundled into it. The GPU runtimes always stay outside.
	Repair bool `toml:"repair"`
	// Whether debug information is moved out of the wheels, into `dist/debug` of the artifacts.
	Strip bool `toml:"strip"`
	// More libraries that stay outside the wheel, as globs.
	ExternalLibs []string `toml:"external-libs" is:"glob"`
	// Whether compilers run through the compiler cache.
	Ccache bool `toml:"ccache"`
	// The time that one try of the build may take.
	Timeout time.Duration `toml:"timeout" min:"1"`
	// How often a failed build is tried again.
	Retries int `toml:"retries"`
	// The label or labels of the CI runner that builds the lane.
	// That of `[build]` also serves the job that publishes, and the platforms that name none. Default: the workflow's own.
	RunsOn []string `toml:"runs-on" is:"label" lone:"true"`
	// The repository through which the image of a lane with `wheel = false` reaches other CI jobs.
	Registry *Registry `toml:"registry"`
	// The versions of nightwheel's own tools, by name.
	Tools map[string]string `toml:"tools" enum:"build,abi3audit,auditwheel,patchelf,ninja,twine,py-spy,sccache"`
}

// Index is a package index beside pip's own.
type Index struct {
	// The address of the index's simple API. Required.
	URL string `toml:"url" is:"url"`
	// The account. Default: `"__token__"`.
	User string `toml:"user" is:"word"`
	// The secret that holds the token or password of a private index.
	Token string `toml:"token" is:"secret"`
}

// Shorthand names the key that a plain string stands for.
func (Index) Shorthand() string { return "url" }

// IndexURLs are the indexes that a user needs too: those of indexes, and of PIP_EXTRA_INDEX_URL in env.
func (l Lane) IndexURLs() []string {
	urls := names(l.Indexes, func(index Index) string { return index.URL })
	for url := range strings.FieldsSeq(l.Env["PIP_EXTRA_INDEX_URL"]) {
		if checkURL(url) == nil && !strings.Contains(url, "$") && !slices.Contains(urls, url) {
			urls = append(urls, url)
		}
	}
	return urls
}

// Py is the lane's Python version without its dot, such as 312.
func (l Lane) Py() string { return strings.ReplaceAll(l.Python, ".", "") }

// build is the [build] table.
type build struct {
	Lane
	// How many lanes compile at once. Only `[build]` takes this key.
	Parallel int `toml:"parallel" min:"1"`
}

// DefaultImage is the Ubuntu release whose own Python has this version, or "".
func DefaultImage(python string) string {
	return map[string]string{"3.10": "ubuntu:22.04", "3.12": "ubuntu:24.04"}[python]
}

func defaultBuild() build {
	return build{Parallel: 2, Lane: Lane{
		Required: true, Wheel: true, Isolation: true, Ccache: true, Timeout: 6 * time.Hour,
		Tools: map[string]string{
			"build": "1.6.1", "auditwheel": "6.8.2", "patchelf": "0.19.3.0", "ninja": "1.13.0", "twine": "7.0.0",
			"py-spy": "0.4.4", "abi3audit": "0.0.26", "sccache": "0.16.0",
		},
	}}
}

// draft is a lane, and the tables that have shaped it so far.
type draft struct {
	Lane
	layers
}

// lanes gives the matrix's lanes, then the others. With neither, it gives the
// one that [build] describes, or else the default ones.
func (d *decoder) lanes(root *node, file layout) (lanes []Lane, defaults bool) {
	base := draft{file.Build.Lane, layers{root.get("build")}}
	base.Dir = cmp.Or(base.Dir, file.Source.Dir)
	drafts := d.expand(root.get("matrix"), file.Matrix, base)
	for _, table := range d.named(root.get("lanes")) {
		i := slices.IndexFunc(drafts, func(lane draft) bool { return lane.Name == table.key })
		if i < 0 {
			i, drafts = len(drafts), append(drafts, base)
			drafts[i].Name = table.key
		}
		drafts[i] = d.refine(drafts[i], table)
	}
	switch {
	case len(drafts) > MaxNames:
		d.fail(root.get("lanes"), "%d lanes are more than the limit of %d", len(drafts), MaxNames)
		return nil, false
	case len(drafts) > 0:
	case base.Python != "":
		drafts = []draft{base.at(cell{"python": base.Python}, nil)}
	case !base.Wheel:
		base.Name = "default"
		drafts = []draft{base}
	default:
		drafts, defaults = []draft{base.at(cell{"python": "3.10"}, nil), base.at(cell{"python": "3.12"}, nil)}, true
	}
	for i, lane := range drafts {
		drafts[i].Lane = d.finish(lane)
	}
	// A wheel that lanes share, and the image of a hook, are the first lane's.
	slices.SortStableFunc(drafts, func(a, b draft) int { return trueFirst(a.Required, b.Required) })
	return d.pairPackages(drafts, file.Source.Dir), defaults
}

func trueFirst(a, b bool) int {
	rank := map[bool]int{false: 1}
	return rank[a] - rank[b]
}

// refine lays a table over a lane.
func (d *decoder) refine(lane draft, table *node) draft {
	if table.has("image") {
		lane.Dockerfile, lane.BuildArgs = "", nil
	}
	if table.has("dockerfile") {
		lane.Image = ""
	}
	d.into(table, &lane.Lane)
	lane.layers = lane.with(table)
	return lane
}

// finish fills in what depends on the lane's place in the matrix, and checks the whole.
func (d *decoder) finish(lane draft) Lane {
	if lane.Image == "" && lane.Dockerfile == "" {
		lane.Image = DefaultImage(lane.Python)
	}
	switch {
	case lane.Python == "" && lane.Wheel:
		d.fail(lane.origin("python"), `lane %s needs a Python version, such as "3.12"`, lane.Name)
	case lane.Image == "" && lane.Dockerfile == "":
		d.fail(lane.origin("image"),
			"lane %s needs an image or a dockerfile; only Python 3.10 and 3.12 have a default", lane.Name)
	case lane.Image != "" && lane.Dockerfile != "":
		d.fail(lane.origin("dockerfile"), "cannot stand beside image; give the Dockerfile its base through build-args")
	case lane.Dockerfile == "" && len(lane.BuildArgs) > 0:
		d.fail(lane.origin("build-args"), "lane %s has no dockerfile to take them", lane.Name)
	}
	d.exists(lane.origin("dockerfile"), lane.Dockerfile)
	if r := lane.Registry; r != nil && (r.Image == "" || (r.User == "") != (r.Token == "")) {
		d.fail(lane.origin("registry"), "needs an image, and both user and token or neither")
	}
	for _, index := range lane.origin("indexes").items {
		if index.kind == unstable.Table {
			d.require(index, "url")
		}
	}
	d.fill(&lane)
	return lane.Lane
}
