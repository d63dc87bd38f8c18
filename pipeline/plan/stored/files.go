package stored

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record"
)

// Open gives the files of a build, if they still are the bytes that were recorded.
func (r Runs) Open(build record.Build) (wheels []*wheel.Wheel, sdists []wheel.Dist, _ error) {
	for _, recorded := range build.Wheels {
		w, err := find(r.folders, recorded, wheel.Open, func(w *wheel.Wheel) string { return w.SHA256 })
		if err != nil {
			return nil, nil, err
		}
		wheels = append(wheels, w)
	}
	for _, recorded := range build.Sdists {
		sdist, err := find(r.folders, recorded, wheel.OpenSdist, func(d wheel.Dist) string { return d.SHA256 })
		if err != nil {
			return nil, nil, err
		}
		sdists = append(sdists, sdist)
	}
	return wheels, sdists, nil
}

// find looks in every folder, since lanes that were built apart may each have a file of that name.
func find[T any](
	folders []string, recorded record.Wheel, open func(string) (T, error), hash func(T) string,
) (none T, _ error) {
	name := filepath.Base(recorded.File)
	missing := fmt.Errorf("%s is in the record, but not in the folder: copy the whole folder", name)
	for _, folder := range folders {
		switch file, err := open(filepath.Join(folder, name)); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil || hash(file) == recorded.SHA256:
			return file, err
		default:
			missing = fmt.Errorf("%s is not the file that was built (its hash differs): build it again", name)
		}
	}
	return none, missing
}

// Audits gives those of all builds, a lane's own first, each with the local folder of its debug information.
func (r Runs) Audits(lane string) []record.Audit {
	audits := slices.Clone(r.Build(lane).Audits)
	for _, build := range r.Builds {
		audits = append(audits, build.Audits...)
	}
	for i, a := range audits {
		for _, folder := range r.folders {
			dir := filepath.Join(folder, a.Symbols)
			if _, err := os.Stat(dir); err == nil && filepath.IsLocal(a.Symbols) {
				audits[i].SymbolsDir = dir
			}
		}
	}
	return audits
}
