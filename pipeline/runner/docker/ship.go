package docker

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/runner"
	"nightwheel/pipeline/runner/remote"
	"nightwheel/pipeline/sys/progress"
)

// imagesKept of a series stay on a host, so that two branches do not evict each other's.
const imagesKept = 2

// Ship gives the host the image unless it has it, and returns its name there.
func (r Runtime) Ship(ctx context.Context, h *remote.Host, image runner.Image) (name string, _ []string, err error) {
	name, err = r.provide(ctx, h, image)
	return name, nil, err
}

func (r Runtime) provide(ctx context.Context, h *remote.Host, image runner.Image) (name string, err error) {
	hash, err := image.Hash(ctx)
	if err != nil {
		return "", err
	}
	const ours = "localhost/nightwheel/"
	series, runtime := ours+image.Series+":", r.Platform.Runtime
	name = series + hash
	listing, err := h.Output(ctx, runtime, "images", "--format={{.Repository}}:{{.Tag}}")
	held := strings.Fields(listing) // newest first
	if err != nil || slices.Contains(held, name) {
		return name, err
	}

	// Suites with the same requirements have one image.
	if i := slices.IndexFunc(held, func(n string) bool {
		return strings.HasPrefix(n, ours) && strings.HasSuffix(n, ":"+hash)
	}); i >= 0 {
		_, err = h.Output(ctx, runtime, "tag", held[i], name)
	} else {
		err = r.send(ctx, h, image, name, held)
	}
	if err != nil {
		return "", err
	}

	older := slices.DeleteFunc(held, func(n string) bool { return !strings.HasPrefix(n, series) })
	for _, old := range older[min(len(older), imagesKept-1):] {
		_, _ = h.Output(ctx, runtime, "rmi", old) // one that a container uses stays until the next time
	}
	return name, nil
}

func (r Runtime) send(ctx context.Context, h *remote.Host, image runner.Image, name string, held []string) (err error) {
	ctx, done := progress.Start(ctx, r.Redactor, "send the image to "+h.Name)
	defer done(&err)
	defer progress.FollowUpload(ctx)()
	if r.Platform.Registry != nil {
		return r.throughRegistry(ctx, h, image, name)
	}
	return r.fromFile(ctx, h, image, name, held)
}

func (r Runtime) throughRegistry(ctx context.Context, h *remote.Host, image runner.Image, name string) error {
	registry := *r.Platform.Registry
	address, err := r.Push(ctx, registry, image)
	if err != nil {
		return err
	}
	token := strings.NewReader(r.Secrets.Token(registry.Token))
	_, err = h.Feed(ctx, token, pullScript.OnHost(r.Platform.Runtime, address, name, registry.User)...)
	return err
}

var imageID = regexp.MustCompile(`[0-9a-f]{64}`)

// fromFile streams the image, less the layers that the held images have. Its size costs disk and no memory.
func (r Runtime) fromFile(ctx context.Context, h *remote.Host, image runner.Image, name string, held []string) error {
	path, err := r.Save(ctx, image)
	if err != nil {
		return err
	}
	saved, err := os.Open(path)
	if err != nil {
		return err
	}
	defer saved.Close()

	const newest = 200
	held = slices.DeleteFunc(slices.Clone(held[:min(len(held), newest)]), func(n string) bool {
		return strings.Contains(n, "<none>")
	})
	// It fails for no image, or for one that has just gone, and then tells of the others.
	inspect := []string{r.Platform.Runtime, "image", "inspect", "--format={{range .RootFS.Layers}}{{.}} {{end}}"}
	layers, _ := h.Output(ctx, append(inspect, held...)...)
	without, err := layersHeld(saved, layers)
	if err != nil {
		return err
	}
	id, err := r.load(ctx, h, saved, without)
	if err != nil && len(without) > 0 && ctx.Err() == nil {
		// A store that knows a layer only as it was once compressed wants it again.
		id, err = r.load(ctx, h, saved, nil)
	}
	if err == nil {
		_, err = h.Output(ctx, r.Platform.Runtime, "tag", id, name)
	}
	return err
}

func (r Runtime) load(ctx context.Context, h *remote.Host, saved *os.File, without []string) (id string, _ error) {
	stream, copied := io.Pipe()
	size := make(chan int64)
	go func() {
		n, err := copyWithout(copied, saved, without)
		_ = copied.CloseWithError(err)
		size <- n
	}()
	loaded, err := h.Feed(ctx, stream, r.Platform.Runtime, "load", "--quiet")
	_ = stream.Close()

	display := progress.Output(ctx, r.Redactor)
	defer display.Close()
	_, _ = fmt.Fprintf(display, "sent %.1f MB; %s had %d of the layers\n", float64(<-size)/1e6, h.Name, len(without))
	// docker exits 0 after an "Error unpacking image".
	if id = imageID.FindString(loaded); err == nil && (id == "" || strings.Contains(loaded, "Error")) {
		err = fmt.Errorf("%s load gives no image: %s", r.Platform.Runtime, loaded)
	}
	return id, err
}
