package artifacts

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/secret"
)

// CheckDists gives a *secret.Leak for the first wheel or sdist that holds a secret. It reads each once in a call.
func (f Folder) CheckDists(dists ...wheel.Dist) error {
	for _, d := range dists {
		if err := f.Scanner.Once(d.SHA256, func() error { return f.Scanner.File(d.File, d.Path) }); err != nil {
			return err
		}
	}
	return nil
}

// Withhold deletes the files below a folder that hold a secret where the redactor could not see it: in an archive,
// or in what came from an earlier call. So it does with those that cannot be searched. It gives a warning for each.
func (f Folder) Withhold(folder string) (warnings []string, _ error) {
	if f.Scanner == nil {
		return nil, nil
	}
	err := filepath.WalkDir(f.Path(folder), func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || !entry.Type().IsRegular() {
			return err
		}
		name, _ := filepath.Rel(f.Dir, path)
		fault := errors.Join(f.Scanner.Text("the name of "+name, name), f.Scanner.File(name, path))
		if fault == nil {
			return nil
		}
		warning := fault.Error() + ", so that is left out of the artifacts"
		if secret.IsLeak(fault) {
			warning += ": keep the secret out of it, or keep its files unpacked, which masks them"
		}
		warnings = append(warnings, warning)
		return os.Remove(path)
	})
	return warnings, err
}
