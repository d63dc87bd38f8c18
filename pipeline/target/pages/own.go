package pages

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"nightwheel/pipeline/build"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
)

// Own is the site among a run's artifacts. The module serves it to the lanes itself.
// In its folder, an empty file may stand in for a wheel that the site held before.
type Own struct {
	hosted
	dir string
	// serve starts the server on first use, and gives its address.
	serve func() (string, error)
	turn  sync.Mutex
}

// NewOwn gives the site in a local folder, which the caller may serve at url.
func NewOwn(dir, url string, m target.Means) *Own {
	return &Own{
		hosted: newHosted(store.Direct(store.Folder(dir)), url, m.Plan.MayPromoteOnOwnSite(), m), dir: dir,
		serve: sync.OnceValues(func() (string, error) { return serve(dir) }),
	}
}

// Stage adds a lane's wheels, and gives the summary's command with the address at which a container finds this site.
// With try, it also installs the wheels alone from there.
func (o *Own) Stage(ctx context.Context, built build.Result, try bool) (command string, _ error) {
	places, err := o.add(ctx, built)
	if err != nil {
		return "", err
	}
	address, err := o.serve()
	if err != nil {
		return "", err
	}
	from := server{url: address, tries: 1, direct: true}
	if try {
		err = install(ctx, built, places, from)
	}
	return from.command(built, places), err
}

// Conclude lets a run of images alone stand as promoted, although it has nothing to record here.
func (o *Own) Conclude(ctx context.Context, staged []target.Staged, verdict gate.Verdict) (target.Concluded, error) {
	if !slices.ContainsFunc(staged, func(s target.Staged) bool { return len(s.Wheels) > 0 }) {
		return target.Concluded{Promoted: verdict.Promote}, nil
	}
	return o.hosted.Conclude(ctx, staged, verdict)
}

func (o *Own) add(ctx context.Context, built build.Result) ([]site.Staged, error) {
	o.turn.Lock()
	defer o.turn.Unlock()
	places, err := o.stage(ctx, built)
	for i, place := range places[:min(len(places), len(built.Wheels))] {
		// A wheel that the site already held must be served too.
		path := filepath.Join(o.dir, place.Path)
		if info, statErr := os.Stat(path); statErr == nil && info.Size() == 0 {
			err = errors.Join(err, os.Remove(path), os.Link(built.Wheels[i].Path, path))
		}
	}
	return places, err
}

// serve serves a folder until the module ends, under a path that other containers on the engine cannot guess.
func serve(dir string) (address string, err error) {
	listener, err := container.Listen()
	if err != nil {
		return "", err
	}
	path := "/" + rand.Text()
	server := http.Server{Handler: http.StripPrefix(path, http.FileServer(http.Dir(dir))), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	return "http://" + listener.Addr().String() + path, nil
}
