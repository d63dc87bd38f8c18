package suite

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/job/launch"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/words"
)

// Install does what a user does: it runs the command that installs a lane's wheels, where no test tool is, and
// loads what they offer. Suites are the lane's. The error is nil only if that worked.
func (t Tester) Install(
	ctx context.Context, built build.Result, command string, suites []config.Suite,
) (result record.Job, err error) {
	user, err := built.ForUser(ctx)
	if err != nil {
		result = record.Job{Environments: inventory.With(nil, user.Added), Log: t.pipLog(plan.InstallJob(built.Name), err)}
		if _, ran := errors.AsType[*container.Failure](err); ran {
			err = job.Failed("pip cannot install what the wheels require; "+
				"if another index has it, name that in the lane's indexes:\n%v", err)
		}
		return result, err
	}

	j := launch.OneOff(plan.InstallJob(built.Name), config.Suite{Timeout: built.Timeout})
	// pip has just asked the indexes, and their answer is installed. Asking again could only leave the recorded set.
	j.Env = map[string]string{"PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1"}
	fromURL := func(version string) bool { return strings.Contains(version, " @ ") }
	if slices.ContainsFunc(slices.Collect(maps.Values(user.Added.Packages)), fromURL) {
		// pip takes a dependency from its URL again, and may have to build it.
		j.Env = map[string]string{"PIP_NO_INPUT": "1", "PIP_NO_CACHE_DIR": "1"}
		maps.Copy(j.Env, user.PipSettings().Env)
		for _, name := range slices.Sorted(maps.Keys(user.PipSettings().Secrets)) {
			j.Suite.Secrets = append(j.Suite.Secrets, config.Secret{Name: name})
		}
	}
	check := launch.InstallCheck(built.Wheels, onlyImports(suites), notOffered(suites))
	check.Env["NIGHTWHEEL_CHANGED"] = strings.Join(slices.Sorted(maps.Keys(user.Added.Packages)), " ")
	check.Env["NIGHTWHEEL_SETTINGS"] = strings.Join(settings(suites), " ")
	// With no index, pip can only confirm a torch that is there. A job must load what needs one that is not.
	if torch := built.TorchRequirement(); built.Meets(user, torch) {
		command += " " + words.Shell(torch)
	}
	j.Steps = []plan.Step{{Name: "pip install", Run: command}, check}
	result, err = t.Launcher.Run(ctx, t.Launcher.Engine, launch.Job{
		Job: j, IsInstall: true, Image: runner.Image{Image: user.Image}, Variables: built.Variables,
	})
	result.Tested, result.Environments = built.Record(record.Outcome{}).Products(), inventory.With(nil, user.Added)
	result.Needs, result.Warnings = needs(built.Assumes, result.Needs), slices.Concat(user.Warnings, result.Warnings)
	return result, err
}

// onlyImports are the modules to which every one of the suites narrows the import check, or nil if one does not.
func onlyImports(suites []config.Suite) (modules []string) {
	for _, suite := range suites {
		wanted, _ := suite.SplitImports()
		if wanted == nil {
			return nil
		}
		modules = append(append([]string{}, modules...), wanted...)
	}
	return modules
}

// notOffered are the modules that every one of the suites leaves out. If only some do, the others' jobs must load them.
func notOffered(suites []config.Suite) (modules []string) {
	for _, suite := range suites {
		_, own := suite.SplitImports()
		modules = append(modules, own...)
	}
	return slices.DeleteFunc(modules, func(module string) bool {
		return slices.ContainsFunc(suites, func(suite config.Suite) bool { return suite.Offers(module) })
	})
}

// settings names the variables that the suites give their jobs.
func settings(suites []config.Suite) (names []string) {
	for _, suite := range suites {
		names = slices.AppendSeq(names, maps.Keys(suite.Env))
		for _, secret := range suite.Secrets {
			names = append(names, secret.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// needs are what the lane assumes, and the modules that the wheels were seen to import beyond that.
func needs(assumes, imported []string) []string {
	all := slices.DeleteFunc(slices.Clone(assumes), func(line string) bool { return strings.HasPrefix(line, "-") })
	for _, module := range imported {
		// cupy-cuda12x is a build of cupy, but jaxlib is not jax.
		provides := regexp.MustCompile(`^` + regexp.QuoteMeta(wheel.Normalize(module)) + `($|[^\w-]|-(cu|rocm|gpu|nightly))`)
		if !slices.ContainsFunc(all, func(line string) bool { return provides.MatchString(wheel.Normalize(line)) }) {
			all = append(all, module)
		}
	}
	return all
}
