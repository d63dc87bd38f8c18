// Package config reads a project's settings. What it hands out is complete:
// defaults are filled in, matrices are expanded, and every lane and suite
// holds what it inherits.
package config

import "time"

// Config is a project's nightwheel.toml, or its [tool.nightwheel] table.
// Named things keep the order of the file.
type Config struct {
	// File is where the settings came from; empty if the project has none.
	File string

	Source  Source
	Version Version
	Site    Site
	// Parallel is how many lanes compile at once: build.parallel.
	Parallel int
	// Tier is the tier that a full run takes: test.tier.
	Tier string

	Lanes        []Lane
	Platforms    []Platform
	Suites       []Suite
	Targets      []Target
	Dependencies []Dependency
	Hooks        []Hook
}

// Source says what is built.
type Source struct {
	// The folder with pyproject.toml.
	Dir string `toml:"dir"`
	// The submodules that must be present. Default: all.
	Submodules []string `toml:"submodules"`
	// Another repository to build, in place of the one that holds the config.
	Repo string `toml:"repo"`
	// The branch, tag or commit to build. Default: the checkout, or repo's HEAD.
	Ref string `toml:"ref"`
	// A regular expression that finds the commit to build in the message of ref's newest commit.
	Follow string `toml:"follow"`
	// The secret that opens repo.
	Token string `toml:"token"`
}

// Version says how the nightly's version is made.
type Version struct {
	// A template of {next}, {base}, {date}, {sha} and {distance}.
	Format string `toml:"format"`
	// The last release, in place of the tags.
	Base string `toml:"base"`
	// A glob that narrows the tags.
	Tags string `toml:"tags"`
	// Write the version into wheels whose build ignores the pretend version.
	Restamp bool `toml:"restamp"`
}

// Site says how the pages are laid out and reached.
type Site struct {
	// The site's top folder.
	Channel string `toml:"channel"`
	// The public address of the folder that holds the channel.
	URL string `toml:"url"`
	// How many days a build is kept; 0 keeps all.
	KeepDays int `toml:"keep-days"`
	// How often to try an install from the public address while it catches up.
	Tries int `toml:"tries"`
	// The pause between those tries.
	Pause time.Duration `toml:"pause"`
}

// Lane is one build: an image and a Python.
type Lane struct {
	Name string `toml:"-"`

	// The base image.
	Image string `toml:"image"`
	// A Dockerfile of the project, in place of image.
	Dockerfile string `toml:"dockerfile"`
	// Arguments for the Dockerfile.
	BuildArgs map[string]string `toml:"build-args"`
	// The base of the images that are tested and pushed. Default: the image that builds.
	RuntimeImage string `toml:"runtime-image"`
	// The Python version, in quotes.
	Python string `toml:"python"`
	// The path of a Python that the image already has.
	Interpreter string `toml:"interpreter"`
	// What sets this build apart from others on the same Python, such as rocm7.2.
	Variant string `toml:"variant"`
	// Bash that runs before everything in the image, to activate an environment.
	ShellInit string `toml:"shell-init"`
	// Packages that apt adds to the image.
	Apt []string `toml:"apt"`
	// Requirements that pip adds to the image.
	Pip []string `toml:"pip"`

	// Whether the build gives wheels. If not, the image is what is tested and pushed.
	Wheel bool `toml:"wheel"`
	// Commands that run in the project's folder before the build.
	Before []string `toml:"before"`
	// The project's own build command. It leaves its wheels in $NIGHTWHEEL_DIST.
	Command string `toml:"command"`
	// Variables for the build.
	Env map[string]string `toml:"env"`
	// Secrets for the Dockerfile and the build. A name that ends in ? is optional.
	Secrets []Secret `toml:"secrets"`
	// Whether the build gets an environment of its own, apart from the image's packages.
	Isolation bool `toml:"isolation"`
	// Settings for the build back end.
	ConfigSettings map[string]string `toml:"config-settings"`
	// The platform tag to check and apply, such as manylinux_2_28.
	Manylinux string `toml:"manylinux"`
	// Bundle the shared libraries that the wheel needs, apart from GPU runtimes.
	Repair bool `toml:"repair"`
	// More libraries that stay outside the wheel, as globs.
	ExternalLibs []string `toml:"external-libs"`
	// Whether compilers run through ccache.
	Ccache bool `toml:"ccache"`
	// The time that one try of the build may take.
	Timeout time.Duration `toml:"timeout"`
	// How often a failed build is tried again.
	Retries int `toml:"retries"`
	// Versions of build, auditwheel, patchelf and twine.
	Tools map[string]string `toml:"tools"`
}

// Platform is where tests run: the engine's machine, SSH hosts or a Slurm cluster.
type Platform struct {
	Name string `toml:"-"`

	// The kind of GPU: amd, nvidia or auto. Default: none.
	GPU string `toml:"gpu"`
	// How long the GPU driver may take to answer.
	GPUWait time.Duration `toml:"gpu-wait"`
	// More devices, or folders of devices, to pass through.
	Devices []string `toml:"devices"`
	// Variables for every job here.
	Env map[string]string `toml:"env"`
	// The size of /dev/shm, such as "32g".
	ShmSize Size `toml:"shm-size"`
	// Resource limits by name, such as memlock; -1 is unlimited.
	Ulimits map[string]int64 `toml:"ulimits"`
	// Give containers all capabilities.
	Privileged bool `toml:"privileged"`
	// The lanes that are tested here. Default: all.
	Lanes []string `toml:"lanes"`
	// How long a container and its caller may hear nothing of each other.
	LinkTimeout time.Duration `toml:"link-timeout"`

	// The hosts, reached over SSH. Default: the engine's machine.
	Nodes []Node `toml:"nodes"`
	// The cluster that gives the hosts.
	Slurm *Slurm `toml:"slurm"`
	// How to log in.
	SSH SSH `toml:"ssh"`
	// The hosts' container runtime: docker or podman.
	Runtime string `toml:"runtime"`
	// The container's network: host, the default on hosts, or private.
	Network string `toml:"network"`
	// The container's IPC and /dev/shm: host, the default on hosts without shm-size, or private.
	IPC string `toml:"ipc"`
	// Host paths to mount, as SOURCE[:TARGET[:OPTIONS]].
	Mounts []string `toml:"mounts"`
	// More arguments for the runtime's run command.
	RunArgs []string `toml:"run-args"`
	// A bash script of the project that runs on each host and prints more of them.
	ArgsFrom string `toml:"args-from"`
	// The repository through which images reach the hosts. Default: they go over SSH.
	Registry *Registry `toml:"registry"`
}

// Node is one host of a platform.
type Node struct {
	// The name or address to log in to.
	Host string `toml:"host"`
	// The SSH port. Default: ssh.port.
	Port int `toml:"port"`
	// The interface that ranks talk over. Default: that of the default route.
	Ifname string `toml:"ifname"`
}

// SSH says how to log in to a platform's hosts.
type SSH struct {
	// The account.
	User string `toml:"user"`
	// The port.
	Port int `toml:"port"`
	// The secret that holds the private key.
	Key string `toml:"key"`
	// A known_hosts file of the project.
	KnownHosts string `toml:"known-hosts"`
	// Whether host keys are checked.
	CheckHostKeys bool `toml:"check-host-keys"`
	// A host to go through, as [USER@]HOST[:PORT].
	Jump string `toml:"jump"`
}

// Slurm says how to ask a cluster for hosts.
type Slurm struct {
	// The host to log in to.
	Login string `toml:"login"`
	// The partition.
	Partition string `toml:"partition"`
	// The account to charge.
	Account string `toml:"account"`
	// The features that nodes must have.
	Constraint string `toml:"constraint"`
	// More options for the allocation.
	Options []string `toml:"options"`
	// The interface that ranks talk over. Default: that of the default route.
	Ifname string `toml:"ifname"`
	// How long a job may wait in the queue.
	QueueTimeout time.Duration `toml:"queue-timeout"`
}

// Registry is a repository of container images.
type Registry struct {
	// The repository, such as registry.example.com/team/tests.
	Image string `toml:"image"`
	// The account.
	User string `toml:"user"`
	// The secret that holds its password or token.
	Token string `toml:"token"`
}

// Suite is a list of commands.
type Suite struct {
	Name string `toml:"-"`

	// The commands of every tier.
	Run []Command `toml:"run"`
	// The commands that each tier adds.
	Tiers map[string][]Command `toml:"tiers"`
	// Set-up commands. The first that fails ends the job.
	Before []Command `toml:"before"`
	// The modules that must import. Default: the wheel's top-level packages.
	Imports []string `toml:"imports"`
	// Requirements that pip adds for the tests.
	Requires []string `toml:"requires"`
	// All that a test container gets of the checkout.
	Sources []string `toml:"sources"`
	// Variables for the commands.
	Env map[string]string `toml:"env"`
	// Secrets for the commands. A name that ends in ? is optional.
	Secrets []Secret `toml:"secrets"`
	// Files to keep from the working folder, as globs.
	Keep []string `toml:"keep"`
	// JUnit files that the commands write, as globs.
	JUnit []string `toml:"junit"`
	// The time that each command may take.
	Timeout time.Duration `toml:"timeout"`
	// The time that all commands of a job may take.
	JobTimeout time.Duration `toml:"job-timeout"`
	// The pause between SIGINT, SIGTERM and SIGKILL when a command is stopped.
	Grace time.Duration `toml:"grace"`
	// End a job at its first failure.
	FailFast bool `toml:"fail-fast"`
	// How many containers run each command together.
	Nodes int `toml:"nodes"`
	// The GPUs that each node needs. Default: one where the platform names a kind.
	GPUs *int `toml:"gpus"`
	// Where the suite runs. Default: everywhere.
	Platforms []string `toml:"platforms"`
	// Earlier suites that must pass first, for the same lane.
	Needs []string `toml:"needs"`
	// Whether a failure blocks promotion.
	Required bool `toml:"required"`
	// Run in the image that a registry target pushes, with the wheel already installed.
	InRuntimeImage bool `toml:"in-runtime-image"`
}

// Command is a string for bash, or a table with one of run, list and tier.
type Command struct {
	// The text for bash.
	Run string `toml:"run"`
	// A command that prints commands, one on each line. It runs without a GPU.
	List string `toml:"list"`
	// A tier of the same suite whose commands stand here.
	Tier string `toml:"tier"`
	// What reports call it. Default: its text.
	Name string `toml:"name"`
	// Its own variables.
	Env map[string]string `toml:"env"`
	// Its own timeout.
	Timeout time.Duration `toml:"timeout"`
	// Variables and their values; it runs once for each combination.
	Sweep map[string][]string `toml:"sweep"`
}

// Target is a place to publish to.
type Target struct {
	Name string `toml:"-"`

	// The kind: git, s3, pypi or registry.
	Type string `toml:"type"`
	// Whether its failure fails the run.
	Required bool `toml:"required"`
	// The branches whose builds it promotes, as globs.
	Branches []string `toml:"branches"`
	// The only repository whose runs it takes, as OWNER/NAME.
	Repository string `toml:"repository"`
	// git, s3: the public address; default: site.url. pypi: where twine uploads; default: twine's own.
	URL string `toml:"url"`
	// git, pypi, registry: the account.
	User string `toml:"user"`
	// git, pypi, registry: the secret that holds the token or password.
	Token string `toml:"token"`
	// git, s3: the folder that holds the channel.
	Prefix string `toml:"prefix"`

	// git: the repository's HTTPS address. Default: the one that GitHub Actions runs in.
	Repo string `toml:"repo"`
	// git: the branch.
	Branch string `toml:"branch"`
	// git: take pruned wheels out of the branch's history, which rewrites it.
	RewriteHistory bool `toml:"rewrite-history"`

	// s3: the store's address.
	Endpoint string `toml:"endpoint"`
	// s3: the region.
	Region string `toml:"region"`
	// s3: the bucket.
	Bucket string `toml:"bucket"`
	// s3: how the bucket is addressed: auto, path or virtual.
	Addressing string `toml:"addressing"`
	// s3: the secret that holds the access key's id.
	AccessKey string `toml:"access-key"`
	// s3: the secret that holds the secret key.
	SecretKey string `toml:"secret-key"`

	// pypi: the name to upload under, a template of {name} and {variant}.
	Package string `toml:"name"`
	// pypi: the index's simple API. Default: simple/ beside url.
	Index string `toml:"index"`
	// pypi: the platform tag for lanes that have none.
	Manylinux string `toml:"manylinux"`
	// pypi, git: the largest file that it takes.
	MaxFileSize Size `toml:"max-file-size"`
	// git: the largest site that it takes.
	MaxSiteSize Size `toml:"max-site-size"`

	// registry: the repository.
	Image string `toml:"image"`
	// registry: tags for each staged build; templates of {version}, {commit}, {sha}, {date}, {variant}, {python} and {lane}.
	Tags []string `toml:"tags"`
	// registry: tags that move on promotion; templates too.
	MovingTags []string `toml:"moving-tags"`
	// pypi, registry: the lanes that it takes. Default: all.
	Lanes []string `toml:"lanes"`
}

// Dependency is a package in the image that a run may swap for another ref.
type Dependency struct {
	Name string `toml:"-"`

	// Its repository.
	Repo string `toml:"repo"`
	// The secret that opens it.
	Token string `toml:"token"`
	// The command that installs it from its checkout.
	Install string `toml:"install"`
	// The word that starts its line in a pull request's text. Default: ci-NAME.
	Line string `toml:"line"`
}

// Hook is a command that gets the results of a run that publishes.
type Hook struct {
	Name string `toml:"-"`

	// When it runs: after each build, each job, or the run.
	After []string `toml:"after"`
	// The text for bash.
	Run string `toml:"run"`
	// Its image. Default: the first lane's.
	Image string `toml:"image"`
	// Packages that apt adds for it.
	Apt []string `toml:"apt"`
	// Requirements that pip adds for it.
	Pip []string `toml:"pip"`
	// All that it gets of the repository that holds the config.
	Sources []string `toml:"sources"`
	// Its variables.
	Env map[string]string `toml:"env"`
	// Its secrets. A name that ends in ? is optional.
	Secrets []Secret `toml:"secrets"`
	// The time that it may take.
	Timeout time.Duration `toml:"timeout"`
	// Whether its failure fails the run.
	Required bool `toml:"required"`
}

// Size is a number of bytes.
type Size int64

// Secret names a secret that arrives through with-secret.
type Secret struct {
	Name     string
	Optional bool
}

// The kinds of GPU.
const (
	AMD     = "amd"
	NVIDIA  = "nvidia"
	AutoGPU = "auto"
)

// The kinds of target.
const (
	GitTarget      = "git"
	S3Target       = "s3"
	PyPITarget     = "pypi"
	RegistryTarget = "registry"
)
