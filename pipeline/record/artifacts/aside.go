package artifacts

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"nightwheel/pipeline/record"
)

// TriesDir has a numbered folder for each earlier try of a job or a build, laid out as the artifacts are.
const TriesDir = "tries"

// SetAside moves a job's logs and kept files out of the next try's way, and gives the record that points at them.
func (f Folder) SetAside(j record.Job) record.Job {
	folder := f.setAside(path.Join("logs", j.String()), path.Join("kept", j.String()))
	j.Log = within(folder, j.Log)
	for exit := range j.Exits() {
		exit.Log, exit.StacksLog = within(folder, exit.Log), within(folder, exit.StacksLog)
	}
	return j
}

// SetAsideLog does the same for one log, and gives its new name.
func (f Folder) SetAsideLog(name string) string {
	if name == "" {
		return ""
	}
	return within(f.setAside(name), name)
}

func within(folder, name string) string {
	if name == "" {
		return ""
	}
	return path.Join(folder, name)
}

// setAside takes the first folder that has none of the names. A name that is missing is a try that wrote nothing there.
func (f Folder) setAside(names ...string) (folder string) {
	taken := func(name string) bool {
		_, err := os.Stat(f.Path(path.Join(folder, name)))
		return err == nil
	}
	for try := 1; folder == "" || slices.ContainsFunc(names, taken); try++ {
		folder = path.Join(TriesDir, strconv.Itoa(try))
	}
	for _, name := range names {
		to := f.Path(path.Join(folder, name))
		if _, err := os.Stat(f.Path(name)); err == nil && os.MkdirAll(filepath.Dir(to), 0o755) == nil {
			_ = os.Rename(f.Path(name), to)
		}
	}
	return folder
}
