package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"nightwheel/images"
	"nightwheel/internal/dagger"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/report"
	"nightwheel/pipeline/wheel"
)

const (
	sourceDir = "/src"
	outDir    = "/opt/nightwheel/out"
)

// build compiles a lane and checks what it gave.
func (p *Pipeline) build(ctx context.Context, l *lane) {
	release := p.takeCompileSlot()
	p.laneStep(ctx, "build", l, func(ctx context.Context) (err error) {
		if !l.Wheel {
			return p.buildImage(ctx, l)
		}
		built, err := p.buildWheels(ctx, l, l.cache, p.path("built", l.Name))
		if err == nil {
			l.wheels, err = p.checkWheels(ctx, l, built)
		}
		return err
	})
	release()

	defer close(l.compiled)
	if l.ok() {
		l.failIf(p.claimNames(l))
	}
}

// buildWheels compiles into a local folder, and opens the wheels there.
func (p *Pipeline) buildWheels(ctx context.Context, l *lane, cache images.Cache, dir string) (wheels []*wheel.Wheel, err error) {
	image, order := l.builder, ""
	if l.Command == "" {
		if image = image.WithTool(l.Tools, "build"); l.Isolation {
			image = image.WithBuildEnv(l.cache, p.Plan.Facts.Project.BuildRequires)
		}
		order = p.backendOrder(l)
	}
	if _, err := image.Sync(ctx); err != nil {
		return nil, fmt.Errorf("set up the build environment: %w", images.Explain(err))
	}
	workshop, err := p.workshop(ctx, l, image)
	if err != nil {
		return nil, err
	}
	done, err := p.compile(ctx, l, workshop.WithEnvVariable("NIGHTWHEEL_BACKEND", order), cache)
	if err != nil {
		return nil, err
	}
	if _, err := done.Directory(outDir).Export(ctx, dir); err != nil {
		return nil, err
	}

	by, _ := os.ReadFile(filepath.Join(dir, "built-by"))
	if l.result.Reused = strings.TrimSpace(string(by)) != p.id; !l.result.Reused {
		calls, err := os.ReadFile(filepath.Join(dir, "ccache.log"))
		if err != nil && l.Ccache {
			p.warn("lane %s has no compiler cache: add ccache to its image, or set ccache = false", l.Name)
		}
		l.result.CacheHits = strings.Count(string(calls), "_cache_hit\n")
		l.result.CacheMisses = strings.Count(string(calls), "\ncache_miss\n")
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "dist", "*.whl"))
	if len(paths) == 0 {
		return nil, failed("the build left no wheel in $NIGHTWHEEL_DIST")
	}
	for _, path := range paths {
		w, err := wheel.Open(path)
		if err != nil {
			return nil, failed("%v", err)
		}
		wheels = append(wheels, w)
	}
	return wheels, nil
}

// buildImage builds a lane whose image is the product.
func (p *Pipeline) buildImage(ctx context.Context, l *lane) (err error) {
	if l.dockerfileIsTheBuild() {
		err := p.withRetries(l, func(int) error {
			limited, cancel := context.WithTimeout(ctx, l.Timeout)
			defer cancel()
			err := p.makeImage(limited, l, true)
			if err != nil && limited.Err() != nil {
				return timedOut(l.Timeout)
			}
			return p.buildFailure(l, err)
		})
		if err != nil {
			return err
		}
	}
	if l.Command != "" || len(l.Before) > 0 {
		workshop, err := p.workshop(ctx, l, l.runtime)
		if err != nil {
			return err
		}
		done, err := p.compile(ctx, l, workshop, l.cache)
		if err != nil {
			return err
		}
		// Only the files are the product: the build's variables and secrets stay behind.
		l.runtime = l.runtime.Opaque(l.runtime.WithRootfs(done.WithoutDirectory(outDir).Rootfs()))
	}
	l.result.Image, err = l.runtime.Hash(ctx)
	return err
}

// compile runs the build. A failure is an exec that fails, so the engine never caches it.
func (p *Pipeline) compile(ctx context.Context, l *lane, workshop *dagger.Container, cache images.Cache) (done *dagger.Container, err error) {
	const timeoutExit = 124
	command := slices.Concat(
		images.Script("ends.py"),
		[]string{"timeout", "--kill-after=30", fmt.Sprint(l.Timeout.Seconds())},
		images.Script("build.sh", append([]string{l.Command}, l.Before...)...))
	workshop = workshop.With(images.Mount("ends.py", "build.sh", "backend.py")).With(p.withSecrets(l.Secrets)).
		WithVolatileVariable("NIGHTWHEEL_BUILT_BY", p.id)

	err = p.withRetries(l, func(try int) error {
		done = workshop.WithEnvVariable("NIGHTWHEEL_TRY", strconv.Itoa(try)).With(cache.Exec(l.Ccache, command...))
		start := time.Now()
		log, err := done.Stdout(ctx)
		if err == nil {
			return p.logBuild(l, log)
		}
		failure := p.buildFailure(l, err)
		if exec, ok := errors.AsType[*dagger.ExecError](err); ok && exec.ExitCode >= timeoutExit && time.Since(start) >= l.Timeout {
			return timedOut(l.Timeout)
		}
		return failure
	})
	return done, err
}

func (p *Pipeline) withRetries(l *lane, build func(try int) error) error {
	for try := 1; ; try++ {
		l.result.Tail = ""
		err := build(try)
		if _, ran := errors.AsType[job.Halt](err); !ran || try > l.Retries {
			return err
		}
		p.warn("lane %s: try %d of the build ended with: %v", l.Name, try, err)
		logs := p.artifacts.Path(path.Join("logs", l.Name))
		_ = os.Rename(logs+"/build.log", fmt.Sprintf("%s/build-try%d.log", logs, try)) // a timeout may have left none
	}
}

// buildFailure keeps the log of an exec that failed, which is the build's failure and not the machinery's.
func (p *Pipeline) buildFailure(l *lane, err error) error {
	exec, ok := errors.AsType[*dagger.ExecError](err)
	if !ok {
		return err
	}
	if err := p.logBuild(l, exec.Stdout+exec.Stderr); err != nil {
		return err
	}
	l.result.Tail = p.artifacts.Tail(l.result.Log)
	return failed("the build ended with exit code %d", exec.ExitCode)
}

func (p *Pipeline) logBuild(l *lane, text string) error {
	l.result.Log = path.Join("logs", l.Name, "build.log")
	return p.artifacts.Write(l.result.Log, text)
}

func withEnv(env map[string]string) dagger.WithContainerFunc {
	return func(c *dagger.Container) *dagger.Container {
		for _, name := range slices.Sorted(maps.Keys(env)) {
			c = c.WithEnvVariable(name, env[name])
		}
		return c
	}
}

// failed is an error of the project, as opposed to one of the machinery.
func failed(format string, args ...any) error {
	return job.Halt{Status: report.Failed, Reason: fmt.Sprintf(format, args...)}
}

func timedOut(limit time.Duration) error {
	return job.Halt{Status: report.Timeout, Reason: fmt.Sprintf("the build timed out after %s", limit)}
}
