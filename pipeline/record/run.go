// Package record holds what happened in a run, and reads and writes it as run.json.
package record

import (
	"slices"
	"time"

	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/lists"
)

// Format is the number of run.json's format.
const Format = 1

// Status is how something ended.
type Status string

// A run ends Passed, Failed or Error; its parts can end in any of these.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Timeout Status = "timeout"
	Skipped Status = "skipped"
	// Error means that the machinery failed, not the test.
	Error Status = "error"
)

// Outcome is how one part of a run ended.
type Outcome struct {
	Status  Status  `json:"status"`
	Reason  string  `json:"reason,omitempty"`
	Seconds float64 `json:"seconds"`
	// Empty marks the skip of a job whose list, or whose share of the commands, is empty.
	Empty bool `json:"empty,omitempty"`
}

// Course is what is known of a failure beyond tonight.
type Course struct {
	// LastPassed and FailingSince are dates of earlier nights. A failure with only the first is new.
	LastPassed       string `json:"last_passed,omitempty"`
	FailingSince     string `json:"failing_since,omitempty"`
	LastPassedCommit string `json:"last_passed_commit,omitempty"`
	// Repeat is the command that repeats it.
	Repeat string `json:"repeat,omitempty"`
}

// Run is run.json.
type Run struct {
	Format     int       `json:"format"`
	Project    string    `json:"project"`
	Version    string    `json:"version"`
	Date       string    `json:"date"`
	Commit     string    `json:"commit"`
	CommitTime time.Time `json:"commit_time"`
	Branch     string    `json:"branch,omitempty"`
	// Tag is that of a release.
	Tag    string `json:"tag,omitempty"`
	Dirty  bool   `json:"dirty,omitempty"`
	Local  bool   `json:"local,omitempty"`
	Locked bool   `json:"locked,omitempty"`
	Tier   string `json:"tier,omitempty"`
	// Swapped maps each swapped dependency to the commit that took its place.
	Swapped map[string]string `json:"swapped,omitempty"`
	// Previous is that of the first lane's build, or else what source.follow has found.
	Previous string `json:"previous_commit,omitempty"`
	// Night and Part are set for a part of a night that is spread over CI.
	Night string `json:"night,omitempty"`
	Part  string `json:"part,omitempty"`
	// ID tells this run from every other.
	ID string `json:"id"`
	// RerunOf has the IDs of the runs that this one carries on, the first one first.
	RerunOf []string `json:"rerun_of,omitempty"`

	Outcome
	Promoted bool `json:"promoted"`
	// Unchanged is the date of the promoted night that this one would have repeated. Version is then that night's.
	Unchanged string `json:"unchanged,omitempty"`
	// Withheld says why nothing was promoted.
	Withheld []string `json:"withheld,omitempty"`
	// Gaps maps each optional lane that has not earned a promotion to the reason.
	Gaps map[string]string `json:"gaps,omitempty"`
	// Errors are what stopped the run itself.
	Errors   []string `json:"errors,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// LeftOut names each required suite that had no job, and why.
	LeftOut []string `json:"left_out,omitempty"`
	// Moved names the packages and images that differ from the last promoted night's.
	Moved []string `json:"moved,omitempty"`
	// Changes is set if something broke, and an earlier night is known.
	Changes *Changes `json:"changes,omitempty"`
	// Repeat is the command that publishes again, if a target or a hook failed.
	Repeat string `json:"repeat,omitempty"`
	// KeptFor is the command that fetches the run from the engine, if that keeps it.
	KeptFor string `json:"-"`
	// Install holds the commands that install this build.
	Install []string `json:"install,omitempty"`

	Stages []Stage `json:"stages"`
	Builds []Build `json:"builds"`
	// Installs has the job that installed a lane's wheels as a user does.
	Installs  []Job     `json:"installs,omitempty"`
	Jobs      []Job     `json:"jobs"`
	Publishes []Publish `json:"publishes"`
	Hooks     []Hook    `json:"hooks,omitempty"`
}

// AllJobs are the installs and the suites' jobs.
func (r *Run) AllJobs() []Job { return slices.Concat(r.Installs, r.Jobs) }

// ExitCode is that of the first job that broke, required or not. It is also 1 if the run's commands did not get to run.
// A job whose tests all skipped themselves has still exited with 0.
func (r *Run) ExitCode() int {
	if job, broke := lists.Find(r.Jobs, func(j Job) bool { return j.Status.Broke() }); broke {
		command, _ := job.FirstBroken()
		return max(command.FailedExit().Code, 1)
	}
	ran := func(j Job) bool { return j.Status == Passed || j.HadNothingToRun() || len(j.Commands) > 0 }
	if len(r.Errors) > 0 || !slices.ContainsFunc(r.Jobs, ran) ||
		slices.ContainsFunc(r.Jobs, func(j Job) bool { return j.Required && !ran(j) }) ||
		slices.ContainsFunc(r.Builds, func(b Build) bool { return b.Status != Passed }) {
		return 1
	}
	return 0
}

// FailedExit is that of the first rank on which the command failed by itself, or else of its first rank.
func (c Command) FailedExit() Exit {
	exit, found := lists.Find(c.Ranks, func(e Exit) bool { return e.Code > 0 && !e.Stopped })
	if !found && len(c.Ranks) > 0 {
		return c.Ranks[0]
	}
	return exit
}

// SetSymbolsDir says where the debug information of the wheel with that hash lies, which JSON leaves out.
func (r *Run) SetSymbolsDir(sha256, dir string) {
	for _, build := range r.Builds {
		for i, a := range build.Audits {
			if a.SHA256 == sha256 {
				build.Audits[i].SymbolsDir = dir
			}
		}
	}
}

// Stage is a stage's share of the run's time. Where stages overlap, the time counts for the one that began first.
type Stage struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// Build is what became of a lane, up to the install from the site.
type Build struct {
	Lane    string `json:"lane"`
	Python  string `json:"python"`
	Arch    string `json:"arch,omitempty"`
	Variant string `json:"variant,omitempty"`
	Version string `json:"version"`
	// Optional is set if the other lanes do not wait for it.
	Optional bool `json:"optional,omitempty"`
	// Companion is set if its wheels are tested among those of other lanes, whose records have them too.
	Companion bool `json:"companion,omitempty"`
	// Companions name the lanes whose wheels are among its own.
	Companions []string `json:"companions,omitempty"`
	Outcome
	Course
	// Config is a digest of the lane's settings.
	Config string  `json:"config,omitempty"`
	Wheels []Wheel `json:"wheels"`
	Sdists []Wheel `json:"sdists,omitempty"`
	// Audits say what its wheels run on. Accepted is the reason for which they may lack GPU code of the last night's.
	Audits   []Audit `json:"audits,omitempty"`
	Accepted string  `json:"accepted,omitempty"`
	// Settings and Declares are those of inventory.Lane.
	Settings string            `json:"settings,omitempty"`
	Declares []inventory.Wheel `json:"declares,omitempty"`
	// Image identifies the image of a lane that has no wheel.
	Image string `json:"image,omitempty"`
	// Pushed is set if that image is in a registry for other calls.
	Pushed Pushed `json:"pushed,omitzero"`
	// Environments are those that the build made; a job has its own.
	Environments []inventory.Environment `json:"environments,omitempty"`
	// Libraries are the shared ones that the wheels need from outside.
	Libraries []string `json:"libraries,omitempty"`
	// Times are those by which the lane's shards split their work, by PLATFORM/SUITE.
	// They stay the same for as long as the wheels do.
	Times map[string]inventory.Times `json:"times,omitempty"`
	// Baselines are those that the lane's metrics are held against. They stay the same too.
	Baselines metric.Baselines `json:"baselines,omitempty"`
	// Previous is the commit that the lane's lists are given as the last night's. It is nil if that was not looked up.
	Previous *string `json:"previous_commit,omitempty"`
	// Reused is set if the engine had this very build, so that nothing ran.
	Reused bool `json:"reused,omitempty"`
	// FromSite is set for a step of bisect that took a site's wheels.
	FromSite bool `json:"-"`
	Compiles
	// Log is a path in the artifacts. Cause and Tail are its first error and its end, if the build failed.
	Log   string `json:"log,omitempty"`
	Cause string `json:"cause,omitempty"`
	Tail  string `json:"tail,omitempty"`
	// Tries are the lane's builds in the runs that this one carries on, which failed.
	Tries []Build `json:"tries,omitempty"`
}

// Compiles counts the compilers' calls in a build. The GPU's are among the others too.
type Compiles struct {
	CacheHits   int `json:"cache_hits"`
	CacheMisses int `json:"cache_misses"`
	GPUHits     int `json:"gpu_cache_hits,omitempty"`
	GPUMisses   int `json:"gpu_cache_misses,omitempty"`
	// CPUSeconds is the time of those calls, with the cache's own work. PeakMemory is the most bytes that one took.
	CPUSeconds float64 `json:"compile_cpu_seconds,omitempty"`
	PeakMemory int64   `json:"compile_peak_memory,omitempty"`
	// Slowest are up to three files that took long, the slowest first.
	Slowest []SlowFile `json:"slowest_files,omitempty"`
	// OnCluster counts the misses that a cluster compiled, and Workers those in which each of its workers had a part.
	OnCluster int            `json:"compiled_on_cluster,omitempty"`
	Workers   map[string]int `json:"cluster_workers,omitempty"`
}

// SlowFile is a source, and how long its compiler ran.
type SlowFile struct {
	File    string  `json:"file"`
	Seconds float64 `json:"seconds"`
}

// Pushed is an image's address by digest, and what was found out about it while it was made.
type Pushed struct {
	Address string `json:"address"`
	User    string `json:"user,omitempty"`
	Bin     string `json:"bin"`
	Python  string `json:"python"`
	Arch    string `json:"arch,omitempty"`
	Glibc   string `json:"glibc,omitempty"`
	Torch   string `json:"torch,omitempty"`
}

// IsOf is whether it was built for the Python, the processor, the variant and the companions that a lane has.
func (b Build) IsOf(lane plan.Lane) bool {
	return b.Python == lane.Python && b.Arch == lane.Arch && b.Variant == lane.Variant &&
		slices.Equal(b.Companions, lane.Companions)
}

// Products returns what a job of this lane has to have tested, sorted.
func (b Build) Products() []string {
	if len(b.Wheels) == 0 && b.Image != "" {
		return []string{b.Image}
	}
	var hashes []string
	for _, wheel := range b.Wheels {
		hashes = append(hashes, wheel.SHA256)
	}
	return lists.SortedSet(hashes)
}

// Wheel is a file in dist/, which may be an sdist too.
type Wheel struct {
	File   string `json:"file"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// Publish is what became of a target.
type Publish struct {
	Target   string `json:"target"`
	Type     string `json:"type"`
	Required bool   `json:"required"`
	Outcome
	Promoted bool `json:"promoted"`
	// Incomplete is set if it did not take an optional lane.
	Incomplete bool `json:"incomplete,omitempty"`
	// Notes say what was written, or left as it was.
	Notes []string `json:"notes,omitempty"`
}

// Hook is one call of a hook.
type Hook struct {
	Name string `json:"name"`
	// After is "run", a lane or a job.
	After    string `json:"after"`
	Required bool   `json:"required"`
	Outcome
	// Summary is the Markdown that it added.
	Summary string `json:"summary,omitempty"`
	Log     string `json:"log,omitempty"`
	Tail    string `json:"tail,omitempty"`
}

// Changes is what sets a night on which something broke apart from the last promoted one, beside the run's Moved.
type Changes struct {
	// Date and Commit are that night's.
	Date   string `json:"date"`
	Commit string `json:"commit"`
	// Commits has the hash and subject of each since then, newest first, as far as the checkout knows them.
	Commits []string `json:"commits,omitempty"`
	Link    string   `json:"link,omitempty"`
	// Others are changes of the config, the hosts and their drivers.
	Others []string `json:"others,omitempty"`
}
