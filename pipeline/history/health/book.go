package health

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/sys/store"
	"nightwheel/pipeline/sys/words"
)

// Shown is how many nights the front page has.
const Shown = 30

// Book is a project's nights in a store. Each is a file that never changes, and the pages follow from those.
// A file's name tells enough to choose it, so no call reads the whole year.
type Book struct {
	Store store.Store
	// Dir is its folder, with the last slash.
	Dir string
	// Details lets its files and pages quote logs and name hosts.
	Details bool
	// Latest is the last date that counts, if set. A night after it is a caller's slip, and is left alone.
	Latest string
}

// entry is what a night's file name says.
type entry struct {
	name, date, id string
	sequence       int
	promoted       bool
}

var entryName = regexp.MustCompile(`^nights/(\d{4}-\d\d-\d\d)-(\d+)-(promoted-)?([\w-]+)\.json$`)

func (e entry) month() string { return e.date[:len("2006-01")] }

// list gives the entries, newest first.
func (b Book) list(ctx context.Context) (entries []entry, _ error) {
	files, err := b.Store.List(ctx, b.Dir+"nights/")
	for _, file := range files {
		if m := entryName.FindStringSubmatch(strings.TrimPrefix(file.Path, b.Dir)); m != nil &&
			m[1] <= cmp.Or(b.Latest, m[1]) {
			sequence, _ := strconv.Atoi(m[2])
			entries = append(entries, entry{name: m[0], date: m[1], sequence: sequence, promoted: m[3] != "", id: m[4]})
		}
	}
	slices.SortFunc(entries, newestFirst)
	return entries, err
}

func newestFirst(a, b entry) int { return strings.Compare(b.name, a.name) }

// read gives the nights of the entries that are wanted.
func (b Book) read(
	ctx context.Context, entries []entry, wanted func(place int, e entry) bool,
) (nights history.Nights, _ error) {
	var names []string
	for i, e := range entries {
		if wanted(i, e) {
			names = append(names, e.name)
		}
	}
	files, err := store.GetAll(ctx, b.Store, b.Dir, names)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		var n history.Night
		text, there := files[name]
		switch err := json.Unmarshal(text, &n); {
		case !there:
		case n.Format > format:
			return nil, fmt.Errorf("%s has format %d and this release knows %d: update nightwheel", b.Dir+name, n.Format, format)
		case err != nil || n.Format < 1 || n.Date != entryName.FindStringSubmatch(name)[1]:
			return nil, fmt.Errorf("the site's file %s is damaged: restore or delete it", b.Dir+name)
		default:
			nights = append(nights, n)
		}
	}
	return history.Merge(nights), nil
}

// Recent gives the last nights, and with those all that a baseline needs.
func (b Book) Recent(ctx context.Context, count int) (history.Nights, error) {
	entries, err := b.list(ctx)
	if err != nil {
		return nil, err
	}
	promoted := 0
	return b.read(ctx, entries, func(place int, e entry) bool {
		if e.promoted {
			promoted++
		}
		return place < count || e.promoted && promoted <= metric.Window
	})
}

// Add writes a night in place of its earlier tries, forgets the months that ended over a year before it,
// and brings the pages into line. It reports whether the book is new.
func (b Book) Add(ctx context.Context, n history.Night) (first bool, _ error) {
	entries, err := b.list(ctx)
	if err != nil {
		return false, err
	}
	day, err := time.Parse(time.DateOnly, n.Date)
	if err != nil {
		return false, err
	}
	own := entry{date: n.Date, id: n.ID, promoted: n.Promoted, sequence: 1}
	for _, e := range entries {
		own.sequence = max(own.sequence, e.sequence+1)
	}
	own.name = fmt.Sprintf("nights/%s-%06d-%s%s.json", n.Date, own.sequence, words.When(n.Promoted, "promoted-"), n.ID)
	n.Lanes = nil
	text, err := json.Marshal(b.shown(n))
	if err == nil {
		err = b.put(ctx, own.name, text)
	}
	if err != nil {
		return false, err
	}

	// A date that lies ahead deletes nothing that today's would keep.
	if day.After(n.Ended) {
		day = n.Ended
	}
	kept, oldest := []entry{own}, day.AddDate(-1, 0, 0).Format("2006-01")
	var spent []string
	for _, e := range entries {
		switch {
		case e.month() < oldest:
			spent = append(spent, e.month()+".html", e.name)
		case e.id == n.ID && (n.Promoted || !e.promoted): // a promotion stands, whatever a rerun meets
			spent = append(spent, e.name)
		default:
			kept = append(kept, e)
		}
	}
	slices.SortFunc(kept, newestFirst)
	if err := b.writePages(ctx, kept, own); err != nil {
		return false, err
	}
	slices.Sort(spent)
	for _, name := range slices.Compact(spent) {
		if err := b.Store.Delete(ctx, b.Dir+name); err != nil {
			return false, err
		}
	}
	return len(entries) == 0, nil
}

// shown is the night as the book's readers may see it.
func (b Book) shown(n history.Night) history.Night {
	if b.Details {
		return n
	}
	return public(n)
}

func (b Book) put(ctx context.Context, name string, content []byte) error {
	return b.Store.Put(ctx, b.Dir+name, bytes.NewReader(content), int64(len(content)))
}
