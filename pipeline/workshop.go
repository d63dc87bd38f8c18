package pipeline

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"strconv"
	"strings"

	"nightwheel/images"
	"nightwheel/internal/dagger"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/wheel"
)

// workshop is an image with the source and the variables of the lane's build.
func (p *Pipeline) workshop(ctx context.Context, l *lane, image images.Image) (*dagger.Container, error) {
	snapshot, err := p.built.snapshot()
	if err != nil {
		return nil, err
	}
	c := image.WithMountedDirectory(sourceDir, engineDirectory(snapshot))
	if !l.Wheel {
		c = image.WithDirectory(sourceDir, engineDirectory(snapshot)) // an editable install points here
	}

	facts := p.Plan.Env(l.Lane)
	env := map[string]string{
		"SOURCE_DATE_EPOCH": strconv.FormatInt(p.Plan.Facts.CommitTime.Unix(), 10),
		"NIGHTWHEEL_OUT":    outDir,
		"NIGHTWHEEL_DIST":   outDir + "/dist",
	}
	// The other facts, such as the branch, would keep the same commit from being built only once.
	for _, name := range []string{"VERSION", "DATE", "COMMIT", "LANE", "PYTHON", "VARIANT"} {
		env["NIGHTWHEEL_"+name] = facts["NIGHTWHEEL_"+name]
	}
	if name := p.Plan.Facts.Project.Name; name != "" {
		env[pretendVersion+"_FOR_"+strings.ToUpper(strings.ReplaceAll(wheel.Normalize(name), "-", "_"))] = l.Version
	} else if l.Command != "" {
		env[pretendVersion] = l.Version
	}
	maps.Copy(env, plan.Expand(l.Env, facts, func(name string) string {
		value, _ := image.EnvVariable(ctx, name) // an engine that fails here fails the build too
		return value
	}))
	return c.With(withEnv(env)).WithWorkdir(path.Join(sourceDir, p.Plan.Config.Source.Dir)), nil
}

// pretendVersion, without a project's name, would also stamp every dependency that the build compiles.
const pretendVersion = "SETUPTOOLS_SCM_PRETEND_VERSION"

// backendOrder is what images/scripts/backend.py reads.
func (p *Pipeline) backendOrder(l *lane) string {
	project := p.Plan.Facts.Project
	env, settings := map[string]string{}, map[string]string{}
	// hatch-vcs does not tell setuptools_scm which project it asks for.
	if project.Name == "" || strings.HasPrefix(project.Backend, "hatchling") {
		env[pretendVersion] = l.Version
	}
	// These two would choose a new folder every night, and its name gets into what they compile.
	if project.Backend == "mesonpy" || strings.HasPrefix(project.Backend, "scikit_build_core.build") {
		settings["build-dir"] = "/opt/nightwheel/build"
	}
	maps.Copy(settings, l.ConfigSettings)
	order, _ := json.Marshal(map[string]any{"isolation": l.Isolation, "settings": settings, "env": env})
	return string(order)
}
