package build

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"strconv"
	"strings"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/words"
)

// SourceDir is where a container finds the checkout that is built.
const SourceDir = "/src"

// pretendVersion, without a project's name, would also stamp every dependency that the build compiles.
const pretendVersion = "SETUPTOOLS_SCM_PRETEND_VERSION"

// withSource is an image with the source and the variables of the lane's build.
func (b Builder) withSource(ctx context.Context, lane Lane, image images.Image) (container.Container, error) {
	snapshot, err := b.Project.Built.Snapshot()
	if err != nil {
		return nil, err
	}
	change := container.Change{
		Env:     b.environment(lane, image.Inherited(ctx)),
		Workdir: new(path.Join(SourceDir, lane.Dir)),
	}
	if source := map[string]string{SourceDir: snapshot}; lane.Wheel {
		change.Mounts = source
	} else {
		change.Copies = source // an editable install points here
	}
	return image.With(change), nil
}

// sdistFile is where a container finds the sdist that it builds from.
const sdistFile = "/nightwheel/sdist.tar.gz"

var tellsVersion = regexp.MustCompile(`NIGHTWHEEL_(VERSION|TAG)\b|` + pretendVersion)

// withSdist has no checkout, and nothing that tells the build its version.
// The folder is the checkout's, so that the compiler cache serves.
func (b Builder) withSdist(ctx context.Context, lane Lane, image images.Image, sdist string) container.Container {
	lane.Env = maps.Clone(lane.Env)
	maps.DeleteFunc(lane.Env, func(_, value string) bool { return tellsVersion.MatchString(value) })
	env := b.environment(lane, image.Inherited(ctx))
	maps.DeleteFunc(env, func(name, _ string) bool { return tellsVersion.MatchString(name) })
	return image.With(container.Change{
		Env: env, Workdir: new(path.Join(SourceDir, lane.Dir)), Mounts: map[string]string{sdistFile: sdist},
	})
}

func (b Builder) environment(lane Lane, inherited func(string) string) map[string]string {
	env := map[string]string{
		"SOURCE_DATE_EPOCH": b.epoch(),
		"NIGHTWHEEL_OUT":    outDir,
		"NIGHTWHEEL_DIST":   outDir + "/dist",
	}
	// The other facts, such as the branch, would keep the same commit from being built only once.
	for _, name := range []string{"VERSION", "TAG", "DATE", "COMMIT", "LANE", "PYTHON", "VARIANT"} {
		env["NIGHTWHEEL_"+name] = lane.Variables["NIGHTWHEEL_"+name]
	}
	maps.Copy(env, lane.AxisVariables())
	if name := lane.Project.Name; name != "" {
		env[pretendVersion+"_FOR_"+strings.ToUpper(strings.ReplaceAll(wheel.Normalize(name), "-", "_"))] = lane.Version
	} else if lane.Command != "" {
		env[pretendVersion] = lane.Version
	}
	maps.Copy(env, plan.Expand(lane.Env, lane.Variables, inherited))
	return env
}

func (b Builder) epoch() string { return strconv.FormatInt(b.Facts.CommitTime.Unix(), 10) }

// backendOrder is what images/scripts/backend.py reads.
func (l Lane) backendOrder(t task, pipEnv map[string]string) string {
	project, env := l.Project, map[string]string{}
	// hatch-vcs does not tell setuptools_scm which project it asks for.
	if t.from == "" && (project.Name == "" || strings.HasPrefix(project.Backend, "hatchling")) {
		env[pretendVersion] = l.Version
	}
	order, _ := json.Marshal(map[string]any{
		"backend": project.Backend, "gives": t.gives, "from": words.When(t.from != "", sdistFile),
		"isolation": l.Isolation, "settings": l.ConfigSettings, "env": env, "pip": pipEnv,
	})
	return string(order)
}
