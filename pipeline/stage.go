package pipeline

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"nightwheel/images"
	"nightwheel/pipeline/site"
)

// stage puts a lane's build on the run's own site and on every target, and installs it from a site.
func (p *Pipeline) stage(ctx context.Context, l *lane) {
	if !l.ok() {
		return
	}
	for _, t := range p.targets {
		p.targetStep(ctx, "stage", t, l.Name+" on ", func(ctx context.Context) error { return t.stage(ctx, l) })
	}
	if !l.Wheel {
		return
	}
	p.laneStep(ctx, "stage", l, func(ctx context.Context) error {
		staged, err := p.site.stage(ctx, p.siteBuild(l), l.siteFiles())
		if err != nil || l.installed {
			return err
		}
		return p.installFrom(ctx, l, p.site.address, staged, 1)
	})
}

func (p *Pipeline) siteBuild(l *lane) site.Build {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.run.Project == "" && l != nil {
		p.run.Project = l.wheels[0].Name // only setup.py knew it
	}
	r := &p.run
	return site.Build{Run: r.ID, Project: r.Project, Version: r.Version, Date: r.Date, Commit: r.Commit, CommitTime: r.CommitTime, Branch: r.Branch}
}

func (l *lane) siteFiles() []site.File {
	files := make([]site.File, len(l.wheels))
	for i, w := range l.wheels {
		files[i] = site.File{Wheel: w, Variant: l.Variant, Python: l.Python}
	}
	return files
}

// siteFiles are the wheels of all lanes.
func (p *Pipeline) siteFiles() (files []site.File) {
	for _, l := range p.lanes {
		files = append(files, l.siteFiles()...)
	}
	return files
}

// pipInstall takes nothing from any index, and only the bytes that the file of requirements after it names.
var pipInstall = []string{"python", "-m", "pip", "install", "--no-index", "--no-deps", "--force-reinstall", "--require-hashes", "--requirement"}

// installFrom installs the staged wheels as a user would, in a fresh container of the lane.
func (p *Pipeline) installFrom(ctx context.Context, l *lane, address string, staged []site.Staged, tries int) error {
	base, err := url.Parse(address)
	if err != nil {
		return err
	}
	link := func(path string) string { return strings.ReplaceAll(base.JoinPath(path).String(), "+", "%2B") }
	page := link(staged[0].Page + "index.html")
	var requirements strings.Builder
	for i, w := range l.wheels {
		pin := "==" + w.Version
		if staged[i].Frozen {
			pin = " @ " + link(staged[i].Path) // the page lists the promoted bytes of this name
		}
		fmt.Fprintf(&requirements, "%s%s --hash=sha256:%s\n", w.Name, pin, w.SHA256)
	}

	const list = "/nightwheel/requirements.txt"
	command := append(slices.Clone(pipInstall), list, "--find-links="+page, "--no-cache-dir", "--no-compile", "--retries=1")
	container := l.runtime.WithNewFile(list, requirements.String())
	if base.Scheme == "http" {
		command = append(command, "--trusted-host="+base.Host)
	}
	if address == p.site.address {
		container = container.With(withEnv(map[string]string{"no_proxy": base.Hostname(), "NO_PROXY": base.Hostname()}))
	}
	for try := 1; ; try++ {
		_, err := container.With(images.Fresh(p.id + strconv.Itoa(try))).With(images.Throwaway(images.InLane(command...))).Sync(ctx)
		if err == nil {
			return nil
		}
		if try >= tries {
			return fmt.Errorf("pip cannot install from %s (try %d of %d): %w", page, try, tries, images.Explain(err))
		}
		time.Sleep(p.Plan.Config.Site.Pause)
	}
}
