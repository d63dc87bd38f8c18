package artifacts

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxName is the most bytes that a file system takes in a name.
const maxName = 255

// makePortable renames whatever lies below dir under a name for which GitHub would refuse the whole upload.
func makePortable(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.IsDir() {
			if err := makePortable(path); err != nil {
				return err
			}
		}
		name := portable(entry.Name())
		if name == entry.Name() {
			continue
		}
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil || len(name) > maxName {
			name = fmt.Sprintf("%.4x-%s", sha256.Sum256([]byte(entry.Name())),
				strings.ToValidUTF8(name[max(0, len(name)-maxName+9):], ""))
		}
		if err := os.Rename(path, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// portable writes what Windows or GitHub forbids in a name as a URL would: a colon becomes %3A.
func portable(name string) string {
	var safe strings.Builder
	for len(name) > 0 {
		char, size := utf8.DecodeRuneInString(name)
		if size == 1 && (char == utf8.RuneError || unicode.IsControl(char) || strings.ContainsRune(`":<>|*?\`, char)) {
			fmt.Fprintf(&safe, "%%%02X", name[0])
		} else {
			safe.WriteString(name[:size])
		}
		name = name[size:]
	}
	return safe.String()
}
