package images

import (
	"context"
	"path"

	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/progress"
)

const nightsDir = "/var/cache/nightwheel-nights"

// ReadNights gives the files of a project's volume of nights, one after the other.
func (i Image) ReadNights(ctx context.Context, project, runID string) (string, error) {
	const all = memoDir + "/nights"
	read := i.withNights(project, runID, script("nights.sh").Command("read", nightsDir, all))
	return progress.Quietly(ctx, "read the earlier nights", func(ctx context.Context) (string, error) {
		return read.Read(ctx, all)
	})
}

// AddNight puts a local file into that volume, and deletes others by their names.
func (i Image) AddNight(ctx context.Context, project, runID, local string, forgotten []string) error {
	file := path.Join(memoDir, path.Base(local))
	add := script("nights.sh").Command(append([]string{"add", nightsDir, file}, forgotten...)...)
	add.Mounts = map[string]string{file: local}
	return i.withNights(project, runID, add).Sync(ctx)
}

func (i Image) withNights(project, runID string, command container.Command) container.Container {
	// No lane has an @ in its name.
	command.Caches = map[string]string{nightsDir: project + "/@nights"}
	return i.With(container.Fresh(runID)).Run(command)
}
