package wheel

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"nightwheel/pipeline/plan/version"
)

// SdistSuffix ends the name of an sdist.
const SdistSuffix = ".tar.gz"

// Dist is a file that pip can install: a wheel, or an sdist.
type Dist struct {
	// Path is where it lies, and File the base name of that.
	Path, File string
	// Name and Version are spelled as in Metadata.
	Name, Version  string
	SHA256         string
	Size           int64
	RequiresPython string
	// Metadata is a wheel's METADATA, or an sdist's PKG-INFO.
	Metadata []byte
}

// SplitFileName gives the normalised project and the version in the name of a wheel or an sdist, or else neither.
func SplitFileName(file string) (project, version string) {
	if parts := strings.Split(file, "-"); len(parts) >= 5 && strings.HasSuffix(file, ".whl") {
		return Normalize(parts[0]), parts[1]
	}
	stem, isSdist := strings.CutSuffix(file, SdistSuffix)
	if dash := strings.LastIndexByte(stem, '-'); isSdist && dash > 0 {
		return Normalize(stem[:dash]), stem[dash+1:]
	}
	return "", ""
}

// Dists gives the wheels as plain files.
func Dists(wheels []*Wheel) (dists []Dist) {
	for _, w := range wheels {
		dists = append(dists, w.Dist)
	}
	return dists
}

func describe(path string, metadata headers) (Dist, error) {
	file, err := os.Open(path)
	if err != nil {
		return Dist{}, err
	}
	defer file.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	return Dist{
		Path: path, File: filepath.Base(path), Name: metadata.get("Name"), Version: metadata.get("Version"),
		SHA256: hex.EncodeToString(sum.Sum(nil)), Size: size,
		RequiresPython: metadata.get("Requires-Python"), Metadata: metadata.bytes(),
	}, err
}

// OpenSdist reads an sdist, and checks that its file name and its PKG-INFO agree.
func OpenSdist(path string) (Dist, error) {
	file := filepath.Base(path)
	stem := strings.TrimSuffix(file, SdistSuffix)
	text, err := readFromTar(path, stem+"/PKG-INFO")
	if err != nil {
		return Dist{}, fmt.Errorf("sdist %s: %w", file, err)
	}
	d, err := describe(path, parseHeaders(string(text)))
	if dash := strings.LastIndexByte(stem, '-'); err == nil &&
		(dash < 0 || Normalize(stem[:dash]) != Normalize(d.Name) || !version.Equal(stem[dash+1:], d.Version)) {
		err = fmt.Errorf("sdist %s: its PKG-INFO has name %q and version %q, unlike the file name; "+
			"build it with a newer back end", file, d.Name, d.Version)
	}
	return d, err
}

func readFromTar(path, name string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plain, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	for archive := tar.NewReader(plain); ; {
		switch entry, err := archive.Next(); {
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("it has no %s; build it with a newer back end", name)
		case err != nil:
			return nil, err
		case entry.Name == name:
			return io.ReadAll(io.LimitReader(archive, MaxMetadata))
		}
	}
}
