// Package launch has a runner start a job's containers, and runs the job in them.
// Suites, hooks and targets all run their commands this way.
package launch

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/artifacts"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/words"
)

// Launcher runs the jobs of one run.
type Launcher struct {
	// Engine is the runner of the engine's machine.
	Engine    runner.Runner
	Secrets   config.Secrets
	Artifacts artifacts.Folder
	// Scratch is a folder that exists.
	Scratch string
}

// Job is a planned job with all that its containers get.
type Job struct {
	plan.Job
	Image runner.Image
	// Variables are the run's facts.
	Variables map[string]string
	// Wheels are installed first, unless the image has them. Imports are checked after the set-up.
	Wheels  []*wheel.Wheel
	Imports []string
	Audits  []record.Audit
	// TestTools names the distributions that a user does not have. The wheels must import without them.
	TestTools []string
	// UserPackages has the version of each package that a user has. The wheels must load with those.
	UserPackages map[string]string
	// IsSuite makes test cases part of the verdict.
	IsSuite bool
	// IsInstall marks the job whose last step is an InstallCheck.
	IsInstall bool
	Judge     metric.Judge
	// Files map paths in the container to local files, and Texts to their content.
	Files, Texts map[string]string
	// Spy is the requirement for py-spy, if native stacks are wanted of a command that hangs.
	Spy   string
	Visit *job.Visit
}

// OneOff is a job of nightwheel's own making, for one container on the engine.
func OneOff(id plan.JobID, suite config.Suite) plan.Job {
	suite.Nodes, suite.JobTimeout, suite.Grace = 1, 2*suite.Timeout, 10*time.Second
	return plan.Job{ID: id, Platform: config.LocalPlatform(), Suite: suite}
}

// noticeable is the least wait for machines that is told apart from a job's own time.
const noticeable = time.Second

// Run runs a job on a runner, and gives what happened in its containers. The error is nil only if it passed.
func (l Launcher) Run(ctx context.Context, r runner.Runner, j Job) (result record.Job, err error) {
	spec, err := l.spec(j)
	if err != nil {
		return result, err
	}
	if j.Spy != "" {
		spec.Spy = sync.OnceValue(func() string { return l.fetchSpy(ctx, j) })
	}
	j.Image.Image = j.Image.ForJobs()
	asked := time.Now()
	lease, err := r.Start(ctx, spec.Job, j.Image)
	if waited := time.Since(asked); waited > noticeable {
		result.Waited = waited.Round(time.Millisecond).Seconds()
	}
	if err != nil {
		return result, err
	}
	spec.GPU, result.Warnings = lease.GPU, lease.Warnings
	var found findings
	if j.IsSuite || j.IsInstall {
		spec.Answer = &job.Answer{Path: findingsFile, Take: found.add}
	}
	err = job.Run(ctx, spec, lease.Containers, &result)
	result.Needs, result.Deferred, result.Loaded = found.Needs, found.Deferred, found.Loaded
	result.Warnings = append(result.Warnings, found.Warnings...)
	if err == nil && j.IsInstall && !found.whole {
		err = errors.New("the import check left no findings, so it proves nothing; run it again")
	}
	for _, fault := range result.GPUFaults {
		lease.LeaveOut(fault.Rank, fault.GPU)
	}
	// If the platform ended the job, that is why it did not pass.
	if ended := lease.Release(); err != nil && ended != nil {
		return result, ended
	}
	return result, err
}

// fetchSpy gives a local copy of py-spy, or "".
// It comes only now so that it is in no image, and costs a good night nothing.
func (l Launcher) fetchSpy(ctx context.Context, j Job) string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	folder := filepath.Join(l.Scratch, rand.Text())
	return words.When(j.Image.FetchSpy(ctx, j.Spy, folder) == nil, filepath.Join(folder, "py-spy"))
}

// InstallCheck checks the installed wheels' requirements, and loads what they offer.
// If only is not nil, it loads just those packages.
func InstallCheck(wheels []*wheel.Wheel, only, notOffered []string) plan.Step {
	return userCheck("install", wheels, only, notOffered)
}

func userCheck(mode string, wheels []*wheel.Wheel, only, notOffered []string) plan.Step {
	env := map[string]string{"NIGHTWHEEL_NOT_OFFERED": strings.Join(notOffered, " ")}
	for _, w := range wheels {
		env["NIGHTWHEEL_WHEELS"] += w.File + " "
	}
	if only != nil {
		env["NIGHTWHEEL_ONLY"] = ""
	}
	for _, module := range only {
		top, _, _ := strings.Cut(module, ".")
		env["NIGHTWHEEL_ONLY"] += top + " "
	}
	return plan.Step{Name: job.ImportCheck, Run: words.Join(" ", images.UserCheck, mode, findingsFile), Env: env}
}

// spec adds the two commands that start every job: the install and the import check.
func (l Launcher) spec(j Job) (spec job.Spec, err error) {
	spec = job.Spec{
		Job: j.Job, Facts: j.Variables, Files: map[string]string{}, Artifacts: l.Artifacts,
		CountsTests: j.IsSuite, Judge: j.Judge, Visit: j.Visit, Audits: j.Audits,
	}
	for _, w := range j.Wheels {
		spec.Wheels = append(spec.Wheels, w.File)
	}
	if spec.Secrets, err = l.Secrets.Pick(j.Suite.Secrets...); err != nil {
		return spec, err
	}
	if logins := j.Image.IndexLogins(spec.Secrets); logins != nil {
		const name = "PIP_EXTRA_INDEX_URL"
		spec.Secrets[name] = words.Join(" ", append(logins, j.Env[name], spec.Secrets[name])...)
	}
	texts := map[string]string{}
	maps.Copy(texts, j.Texts)
	maps.Copy(spec.Files, j.Files)

	var install, imports []plan.Step
	if len(j.Wheels) > 0 && !j.Suite.InRuntimeImage {
		const list = images.WheelDir + "requirements.txt"
		maps.Copy(spec.Files, images.WheelFiles(j.Wheels...))
		texts[list] = images.Pins(j.Wheels)
		install = []plan.Step{{Name: "install", Run: strings.Join(images.InstallExactly(list), " ")}}
	}
	if len(j.Imports)+len(j.Wheels) > 0 || j.IsSuite && j.GPUs > 0 {
		_, notOffered := j.Suite.SplitImports()
		check := userCheck("suite", j.Wheels, append([]string{}, j.Imports...), notOffered)
		check.Run = images.ImportCheck + words.When(j.IsSuite && len(j.Wheels) > 0, " && "+check.Run)
		check.Env["NIGHTWHEEL_IMPORTS"] = strings.Join(j.Imports, " ")
		check.Env["NIGHTWHEEL_TEST_TOOLS"] = strings.Join(j.TestTools, " ")
		maps.Copy(check.Env, j.loadVariables())
		imports = []plan.Step{check}
	}
	// The suite's own set-up may provide what an import needs.
	spec.Before = slices.Concat(install, j.Before, imports)

	for path, text := range texts {
		spec.Files[path] = filepath.Join(l.Scratch, rand.Text())
		if err := os.WriteFile(spec.Files[path], []byte(text), 0o600); err != nil {
			return spec, err
		}
	}
	return spec, nil
}
