package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/job"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/progress"
	"nightwheel/pipeline/sys/retry"
	"nightwheel/pipeline/sys/words"
)

const outDir = "/opt/nightwheel/out"

// Compile is how the build's own commands went.
type Compile struct {
	// Reused is set if the engine had this very build, so that nothing ran.
	Reused bool
	record.Compiles
	// Log is a path in the artifacts. Cause and Tail are its first error and its end, if the build failed.
	Log, Cause, Tail string
	Warnings         []string

	environment inventory.Environment
	calls       calls
	// workspace is the container as the build has left it.
	workspace images.Image
}

// A task is one call of the lane's build.
type task struct {
	// name is that of its log, and purpose that of the local folder which gets its files.
	name, purpose string
	cache         images.Cache
	// gives is what the back end is asked for: a wheel or an sdist.
	// from is the sdist that stands in place of the checkout, if any.
	gives, from string
}

// carryOut gives the local folder with what the task has left in $NIGHTWHEEL_DIST.
func (b Builder) carryOut(ctx context.Context, lane Lane, t task) (dist string, c Compile, err error) {
	e, err := b.buildEnvironment(ctx, lane)
	if c.environment = e.Added; err != nil {
		c.Log = b.Artifacts.WriteFailure(lane.logName(t.name), err)
		return "", c, fmt.Errorf("install the build's tools, and build-system.requires of pyproject.toml: %w", err)
	}
	if b.clusterOf(lane).Scheduler != "" {
		if e.Image, err = e.WithClusterClient(ctx, lane.Pinned("sccache")...); err != nil {
			e.Warnings = append(e.Warnings, fmt.Sprintf("lane %s has no sccache to reach the cluster: %v", lane.Name, err))
		}
	}
	var start container.Container
	if t.from != "" {
		start = b.withSdist(ctx, lane, e.Image, t.from)
	} else if start, err = b.withSource(ctx, lane, e.Image); err != nil {
		return "", c, err
	}
	order := map[string]string{"NIGHTWHEEL_BACKEND": words.When(lane.Command == "", lane.backendOrder(t, e.pipEnv))}
	done, c, err := b.compile(ctx, lane, start.With(container.Change{Env: order}), t)
	if c.environment, c.Warnings = e.Added, append(e.Warnings, c.Warnings...); err != nil {
		return "", c, err
	}
	dir := b.scratch(lane, t.purpose)
	if err := done.Export(ctx, outDir, dir); err != nil {
		return "", c, err
	}

	if list, err := os.ReadFile(filepath.Join(dir, "packages.txt")); err == nil {
		// The back end has asked for more.
		c.environment.Packages = images.ParsePackages(string(list))
		maps.Copy(c.environment.Packages, e.Added.Packages)
	}
	by, _ := os.ReadFile(filepath.Join(dir, "built-by"))
	c.calls = readCalls(dir)
	if c.Reused = strings.TrimSpace(string(by)) != b.RunID; !c.Reused {
		c.Compiles = c.calls.count()
		c.Warnings = append(c.Warnings, c.calls.clusterTrouble(lane.Name)...)
	}
	c.workspace = e.Then(done)
	return filepath.Join(dir, "dist"), c, nil
}

// clusterOf gives none for a lane without the compiler cache, whose keys decide what may be sent.
func (b Builder) clusterOf(lane Lane) config.Cluster {
	if !lane.Ccache {
		return config.Cluster{}
	}
	return b.Cluster
}

// buildWheels compiles into a local folder for that purpose, and opens the wheels there.
func (b Builder) buildWheels(
	ctx context.Context, lane Lane, cache images.Cache, purpose string,
) ([]*wheel.Wheel, Compile, error) {
	dist, c, err := b.carryOut(ctx, lane, task{name: "build", purpose: purpose, cache: cache, gives: "wheel"})
	if err != nil {
		return nil, c, err
	}
	wheels, err := openWheels(dist)
	return wheels, c, err
}

// buildEnvironment is the builder with what the project's back end needs.
func (b Builder) buildEnvironment(ctx context.Context, lane Lane) (Environment, error) {
	image := lane.Builder
	if lane.Repair {
		image = lane.withAuditwheel(image)
	}
	if lane.Command != "" {
		return Environment{Image: image}, image.Sync(ctx)
	}
	image = image.WithTool("build", lane.Pinned("build")...)
	if !lane.Isolation {
		return Environment{Image: image}, image.Sync(ctx)
	}
	want := layer{name: "build", python: images.BuildPython, lines: lane.Project.BuildRequires, env: lane.Env}
	// An extension must be compiled against the torch that will load it.
	image = image.WithBuildEnv(image.Torch != "" && slices.ContainsFunc(want.lines, record.NamesTorch.MatchString))
	e, err := lane.add(ctx, image, want)
	if _, own := lane.Env["PIP_CONSTRAINT"]; err == nil || own || image.Inherited(ctx)("PIP_CONSTRAINT") == "" {
		return e, err
	}
	// A vendor pins the image's packages, and an isolated build has others.
	unpinned := map[string]string{"PIP_CONSTRAINT": os.DevNull}
	e, err = lane.add(ctx, image.WithPipSettings(images.Pip{Env: unpinned}), want)
	e.pipEnv, e.Warnings = unpinned, append(e.Warnings, fmt.Sprintf(
		"lane %s is built without its image's PIP_CONSTRAINT, which forbids the project's build requirements",
		lane.Name))
	return e, err
}

func openWheels(dir string) (wheels []*wheel.Wheel, err error) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.whl"))
	if len(paths) == 0 {
		return nil, job.Failed("the build left no wheel in $NIGHTWHEEL_DIST")
	}
	for _, path := range paths {
		w, err := wheel.Open(path)
		if err != nil {
			return nil, job.Failed("%v", err)
		}
		wheels = append(wheels, w)
	}
	return wheels, nil
}

// compile runs the build. A failure is a command that fails, so the engine never caches it.
func (b Builder) compile(
	ctx context.Context, lane Lane, start container.Container, t task,
) (done container.Container, c Compile, err error) {
	const timeoutExit = 124
	cluster, wanted := b.clusterOf(lane), slices.Clone(lane.Secrets)
	if cluster.Scheduler != "" {
		wanted = append(wanted, config.Secret{Name: config.ClusterSecret, Optional: true})
	}
	secrets, err := b.Secrets.Pick(wanted...)
	if err != nil {
		return nil, c, err
	}
	command := images.Compile{
		Command: lane.Command, Before: lane.Before, Scheduler: cluster.Scheduler, Token: cluster.Token,
		Cached: lane.Ccache, OwnObjects: b.Facts.IsRelease(), NotesLinks: lane.Repair && lane.Wheel,
		TorchOf: lane.torchPython(t),
	}.Run()
	_, command.Secrets = lane.indexes()
	for name := range secrets {
		command.Secrets[name] = name
	}

	c, err = b.withRetries(ctx, lane, t.name, func(try int) (string, error) {
		meter, stop := progress.FollowBuild(ctx)
		defer stop()
		// The engine would show the output under the whole command line, and each failure once more.
		display := progress.Output(ctx, b.Artifacts.Redactor.ForLogs())
		defer display.Close()
		address, copied, err := receiveCopy(io.MultiWriter(meter, display))
		if err != nil {
			return "", err
		}
		limit, outOfTime := b.timeFor(lane, time.Now())
		command := t.cache.Around(images.Ends.Around(command, "timeout", "--kill-after=30", fmt.Sprint(limit.Seconds())))
		command.Env = map[string]string{"NIGHTWHEEL_TRY": strconv.Itoa(try)}
		command.Volatile = map[string]string{
			"NIGHTWHEEL_BUILT_BY": b.RunID,
			fmt.Sprintf("NIGHTWHEEL_COPY_TO_%X", lane.Name+"/"+t.name): address,
		}
		done = start.Run(command)
		began := time.Now()
		log, err := progress.Hidden(ctx, "compile", done.Stdout)
		log = cmp.Or(log, copied())
		failure, failed := errors.AsType[*container.Failure](err)
		if failed && failure.Code >= timeoutExit && time.Since(began) >= limit {
			return log, outOfTime
		} else if reason := images.Refusal(failure); reason != "" {
			return log, job.Failed("%s", reason)
		}
		return log, err
	})
	return done, c, err
}

// receiveCopy takes the copy of its output that ends.py sends to the address. Call copied once the command has ended.
func receiveCopy(shown io.Writer) (address string, copied func() string, err error) {
	const patience = 10 * time.Second
	callback, err := container.NewCallback()
	if err != nil {
		return "", nil, err
	}
	text := make(chan []byte, 1)
	go func() {
		defer close(text)
		if conn, err := callback.Accept(patience); err == nil {
			defer conn.Close()
			all, _ := io.ReadAll(io.TeeReader(conn, shown)) // as much as came is the log
			text <- all
		}
	}()
	return strings.Join([]string{callback.Host, callback.Port, callback.Ticket}, " "), func() string {
		defer callback.Close()
		callback.Finish()
		select {
		case all := <-text:
			return string(all)
		case <-time.After(patience): // a container that was killed may never hang up
			return ""
		}
	}, nil
}

// withRetries tries a build until it passes, the machinery fails or the lane's retries are spent.
// It keeps each try's log under that name.
func (b Builder) withRetries(
	ctx context.Context, lane Lane, name string, build func(try int) (log string, err error),
) (c Compile, err error) {
	var log string
	err = retry.Do(ctx, 1+lane.Retries, func(try int) error {
		if try > 1 {
			c.Warnings = append(c.Warnings, fmt.Sprintf("lane %s: try %d of the build ended with: %v", lane.Name, try-1, err))
			if err := b.Artifacts.Write(lane.logName(fmt.Sprint(name, "-try", try-1)), log); err != nil {
				return err
			}
		}
		log, err = build(try)
		if failure, ok := errors.AsType[*container.Failure](err); ok {
			log = cmp.Or(log, failure.Stdout) + failure.Stderr
			err = job.Failed("the build ended with exit code %d", failure.Code)
		}
		if _, ran := errors.AsType[job.Halt](err); ran {
			return retry.After(0, err)
		}
		return err
	})
	c.Log = lane.logName(name)
	written := b.Artifacts.Write(c.Log, log)
	if err != nil {
		c.Cause, c.Tail = b.Artifacts.Evidence(c.Log)
	}
	return c, cmp.Or(err, written)
}

func timedOut(limit time.Duration) error {
	return job.Halt{Status: record.Timeout, Reason: fmt.Sprintf("the build timed out after %s", limit)}
}
