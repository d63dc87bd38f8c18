package wheel

import (
	"archive/zip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/csv"
	"errors"
	"fmt"
	"hash"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// recorded is what RECORD says of one file.
type recorded struct{ hash, size string }

var algorithms = map[string]func() hash.Hash{"sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New}

func digest(algorithm string, sum []byte) string {
	return algorithm + "=" + base64.RawURLEncoding.EncodeToString(sum)
}

func parseRecord(text string) (map[string]recorded, error) {
	rows := csv.NewReader(strings.NewReader(text))
	rows.FieldsPerRecord = 3
	record := map[string]recorded{}
	for len(record) <= MaxEntries {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return record, nil
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read its RECORD: %w", err)
		}
		if _, repeated := record[row[0]]; repeated {
			return nil, fmt.Errorf("its RECORD lists %q twice", row[0])
		}
		record[row[0]] = recorded{strings.TrimRight(row[1], "="), row[2]}
	}
	return nil, fmt.Errorf("its RECORD lists more than the limit of %d entries", MaxEntries)
}

// Copies lists the wheel's files whose content is one of the texts, sorted. It goes by RECORD, which Open has checked.
func (w *Wheel) Copies(texts []string) (paths []string, _ error) {
	a, err := openArchive(w.Path)
	if err != nil {
		return nil, fmt.Errorf("wheel %s: %w", w.File, err)
	}
	defer a.close()

	wanted := map[string]bool{}
	for _, text := range texts {
		for algorithm, newHash := range algorithms {
			sum := newHash()
			sum.Write([]byte(text))
			wanted[digest(algorithm, sum.Sum(nil))] = true
		}
	}
	for path, file := range a.record {
		if wanted[file.hash] {
			paths = append(paths, path)
		}
	}
	return sortedSet(paths), nil
}

const repack = "if a step edits the built wheel, have it use `wheel unpack` and `wheel pack`"

func (a *archive) checkRecord() error {
	for _, path := range slices.Sorted(maps.Keys(a.record)) {
		if a.byPath[strings.TrimSuffix(path, "/")] == nil {
			return fmt.Errorf("its RECORD lists %q, which it does not hold; %s", path, repack)
		}
	}
	for _, entry := range a.entries {
		if isFolder(entry) || entry.Name == a.distInfo+"/RECORD" || a.isSignature(entry) {
			continue
		}
		if err := a.checkEntry(entry); err != nil {
			return fmt.Errorf("%w; %s", err, repack)
		}
	}
	return nil
}

// isSignature reports whether entry signs RECORD, and so cannot be listed in it.
func (a *archive) isSignature(entry *zip.File) bool {
	return entry.Name == a.distInfo+"/RECORD.jws" || entry.Name == a.distInfo+"/RECORD.p7s"
}

func (a *archive) checkEntry(entry *zip.File) error {
	want, listed := a.record[entry.Name]
	if !listed {
		return fmt.Errorf("its RECORD does not list %s", entry.Name)
	}
	if want.size != strconv.FormatUint(entry.UncompressedSize64, 10) {
		return fmt.Errorf("%s has %d bytes, but its RECORD says %q", entry.Name, entry.UncompressedSize64, want.size)
	}
	algorithm, _, _ := strings.Cut(want.hash, "=")
	newHash := algorithms[algorithm]
	if newHash == nil {
		return fmt.Errorf("its RECORD hashes %s with %q, not sha256, sha384 or sha512", entry.Name, algorithm)
	}
	sum := newHash()
	var start firstBytes
	if err := unpack(io.MultiWriter(sum, &start), entry); err != nil {
		return err
	}
	a.classify(entry.Name, string(start))
	if got := digest(algorithm, sum.Sum(nil)); got != want.hash {
		return fmt.Errorf("%s has the hash %s, but its RECORD says %q", entry.Name, got, want.hash)
	}
	return nil
}
