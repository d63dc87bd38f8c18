// Package kinds is the table of the targets and the runners. A new one is a package, and a line here.
package kinds

import (
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/engine"
	"nightwheel/pipeline/runner/kubernetes"
	"nightwheel/pipeline/runner/slurm"
	"nightwheel/pipeline/runner/socket"
	"nightwheel/pipeline/runner/ssh"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/index"
	"nightwheel/pipeline/target/pages"
	"nightwheel/pipeline/target/registry"
	"nightwheel/pipeline/target/webhook"
)

// All is what a config can name.
var All = config.Kinds{
	// A required target that fails stops those after it, so what cannot be taken back comes last.
	Targets: []config.TargetKind{
		target.Kind("git", pages.GitDefaults),
		target.Kind("s3", pages.S3Defaults),
		target.Kind("github", pages.GitHubDefaults),
		target.Kind("registry", registry.Defaults),
		target.Kind("pypi", index.Defaults),
		target.Kind("webhook", webhook.Defaults),
	},
	Runners: []func() config.RunnerKeys{
		runner.Kind(kubernetes.Defaults),
		runner.Kind(slurm.Defaults),
		runner.Kind(ssh.Defaults),
	},
}

// Runner gives the runner whose keys a platform has.
// One with none runs on the caller's box: by its socket, or else in the engine.
func Runner(platform config.Platform, bySocket bool, shared *runner.Shared) runner.Runner {
	switch {
	case platform.Remote():
		return platform.Runner.(runner.Keys).Open(platform, shared)
	case bySocket:
		return socket.Open(platform, shared)
	}
	return engine.Open(platform, shared)
}
