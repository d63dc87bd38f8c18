package pipeline

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"nightwheel/internal/dagger"
	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/site"
)

// localSite is the site among a run's artifacts. The module serves it to the lanes itself.
type localSite struct {
	site.Site
	dir, address string
	mu           sync.Mutex

	// existing is the site that the call brought. Its wheels stay in the
	// engine, and an empty file stands in for each of those in held.
	existing *dagger.Directory
	held     []string
	loaded   bool
}

// untouched is whether there is an existing site that this run has not added to.
func (s *localSite) untouched() bool { return s.existing != nil && !s.loaded }

func (p *Pipeline) newLocalSite() *localSite {
	dir, settings, existing := p.path("site"), p.Plan.Config.Site, p.call.Site
	s := &localSite{dir: dir, existing: existing, Site: site.Site{Store: site.Folder(dir), Channel: settings.Channel, KeepDays: settings.KeepDays}}
	if existing != nil {
		s.URL = settings.URL // the caller serves it there; a new site is only a folder
	}
	return s
}

// openSite starts the run's site, from the existing one if the build may go onto that, and serves it.
func (p *Pipeline) openSite(ctx context.Context) error {
	s := p.site
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	if unfit := p.Plan.Unfit(); s.existing != nil && len(unfit) > 0 {
		p.warn("the existing site is left as it was: %s", unfit[0])
	} else if s.existing != nil {
		if err := s.load(ctx); err != nil {
			return err
		}
	}

	listener, err := runner.Listen()
	if err != nil {
		return err
	}
	// Under the run's id, which other containers on the engine cannot guess.
	s.address = "http://" + listener.Addr().String() + "/" + p.id
	server := http.Server{Handler: http.StripPrefix("/"+p.id, http.FileServer(http.Dir(s.dir))), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // until the module ends
	return nil
}

func (s *localSite) load(ctx context.Context) (err error) {
	const wheels = "**/*.whl"
	if _, err := s.existing.Filter(dagger.DirectoryFilterOpts{Exclude: []string{wheels}}).Export(ctx, s.dir); err != nil {
		return err
	}
	if s.held, err = s.existing.Glob(ctx, wheels); err != nil {
		return err
	}
	for _, name := range s.held {
		path := filepath.Join(s.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)); err != nil {
			return err
		}
	}
	err = s.Check(ctx)
	s.loaded = err == nil
	return err
}

func (s *localSite) stage(ctx context.Context, build site.Build, files []site.File) ([]site.Staged, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	staged, err := s.Stage(ctx, build, files, time.Now())
	for i, file := range staged {
		// A wheel that the site already held must be served too.
		if path := filepath.Join(s.dir, file.Path); isStandIn(path) {
			err = errors.Join(err, os.Remove(path), os.Link(files[i].Path, path))
		}
	}
	return staged, err
}

// directory is the site as it stands now. It is the last use of s.
func (s *localSite) directory() (*dagger.Directory, error) {
	if s.untouched() {
		return s.existing, nil
	}
	if !exists(s.dir) {
		return dag.Directory(), nil
	}
	var kept []string
	for _, name := range s.held {
		if path := filepath.Join(s.dir, name); isStandIn(path) {
			kept = append(kept, literally(name))
			if err := os.Remove(path); err != nil {
				return nil, err
			}
		}
	}
	whole := engineDirectory(s.dir)
	if len(kept) > 0 {
		whole = whole.WithDirectory("/", s.existing, dagger.DirectoryWithDirectoryOpts{Include: kept})
	}
	return whole, nil
}

func isStandIn(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == 0
}
