package site

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"maps"
	"slices"
	"strings"

	"github.com/docker/go-units"
)

//go:embed front.html
var frontSource string

var frontTemplate = template.Must(template.New(htmlIndex).Parse(frontSource))

// front is what a page for people shows. Its links start from its own folder.
type front struct {
	Generator, Project, Channel, Variant string
	KeepDays                             int
	Latest                               []offer
	Days                                 []day
	// Legacy are the dated folders from before the site had records.
	Legacy []string
}

// offer is a variant's latest build.
type offer struct {
	Build
	Variant, Dir, Command, Pythons string
}

type day struct {
	Date string
	Runs []*run
}

type run struct {
	Build
	// State is staged, incomplete, failed, passed, promoted or yanked.
	State string
	Lanes []lane
}

type lane struct {
	Python, Variant, Yanked string
	// Page lists the wheels of the lane's commit.
	Page    string
	Results []Result
	bytes   int64
}

// Size is that of all the lane's wheels.
func (l lane) Size() string { return units.BytesSize(float64(l.bytes)) }

// frontPages returns index.html for each variant, and then for the channel.
func (st *state) frontPages(flat listings, legacy []string) ([]page, error) {
	variants := map[string]bool{"": true}
	for h := range st.holdings() {
		variants[h.Variant] = true
	}
	var pages []page
	for _, variant := range slices.Backward(slices.Sorted(maps.Keys(variants))) {
		f := front{
			Generator: generator, Channel: st.Channel, Variant: variant, KeepDays: st.KeepDays,
			Latest: st.offers(variant, flat), Days: st.days(variant, flat),
		}
		if len(st.builds) > 0 {
			f.Project = st.builds[0].Build.Project
		}
		if variant == "" {
			f.Legacy = legacy
		}
		var content bytes.Buffer
		if err := frontTemplate.Execute(&content, f); err != nil {
			return nil, err
		}
		pages = append(pages, page{path: variantDir(variant) + htmlIndex, content: content.Bytes()})
	}
	return pages, nil
}

// offers returns the latest build of one variant or, for "", of each.
func (st *state) offers(only string, flat listings) []offer {
	var offers []offer
	latest := st.latest()
	for _, variant := range slices.Sorted(maps.Keys(latest)) {
		r, top := latest[variant], variantDir(variant)
		if only != "" && variant != only || flat[top+latestDir] == nil {
			continue
		}
		files := slices.DeleteFunc(slices.Clone(r.Files), func(f file) bool { return f.Variant != variant })
		var pythons []string
		for _, f := range slices.SortedFunc(slices.Values(files), byLane) {
			pythons = append(pythons, f.Python)
		}
		offers = append(offers, offer{
			Build: r.Build, Variant: variant, Dir: strings.TrimPrefix(top, variantDir(only)),
			Command: st.pipInstall(top+latestDir, files), Pythons: strings.Join(slices.Compact(pythons), ", "),
		})
	}
	return offers
}

// days returns the runs that built one variant or, for "", any, newest first.
func (st *state) days(only string, flat listings) []day {
	var order []string
	runs := map[string][]*record{}
	for _, r := range st.builds {
		if runs[r.Build.Run] == nil {
			order = append(order, r.Build.Run)
		}
		runs[r.Build.Run] = append(runs[r.Build.Run], r)
	}
	var days []day
	for _, id := range order {
		shown := st.describe(runs[id], only, flat)
		if len(shown.Lanes) == 0 {
			continue
		}
		if len(days) == 0 || days[len(days)-1].Date != shown.Date {
			days = append(days, day{Date: shown.Date})
		}
		last := &days[len(days)-1]
		last.Runs = append(last.Runs, shown)
	}
	return days
}

// describe sums up the records of one run, given newest first.
func (st *state) describe(records []*record, only string, flat listings) *run {
	verdict := records[0]
	var files []file
	for _, r := range records {
		if r.Kind == staged {
			files = append(files, r.Files...)
		} else if r.Kind == promoted || verdict.Kind == staged {
			verdict = r
		}
	}
	slices.SortFunc(files, byLane)

	shown := &run{Build: verdict.Build, State: verdict.state()}
	for _, f := range slices.CompactFunc(files, func(a, b file) bool { return byLane(a, b) == 0 }) {
		dir := variantDir(f.Variant) + commitDir + shown.Commit + "/"
		if only != "" && f.Variant != only || flat[dir] == nil {
			continue
		}
		if n := len(shown.Lanes); n == 0 || shown.Lanes[n-1].Variant != f.Variant || shown.Lanes[n-1].Python != f.Python {
			l := lane{Python: f.Python, Variant: f.Variant, Page: strings.TrimPrefix(dir, variantDir(only))}
			l.Yanked = st.yanked(shown.Build, f.Variant)
			l.Results = slices.DeleteFunc(slices.Clone(verdict.Results), func(r Result) bool {
				return r.Variant != f.Variant || r.Python != f.Python
			})
			shown.Lanes = append(shown.Lanes, l)
		}
		shown.Lanes[len(shown.Lanes)-1].bytes += f.Size
	}
	if !slices.ContainsFunc(shown.Lanes, func(l lane) bool { return l.Yanked == "" }) {
		shown.State = string(yanked)
	}
	return shown
}

func (r *record) state() string {
	switch {
	case r.Kind != tested:
		return string(r.Kind)
	case r.Passed:
		return "passed"
	case slices.ContainsFunc(r.Results, func(r Result) bool { return r.Status != "passed" && r.Status != "skipped" }):
		return "failed"
	}
	return "incomplete"
}

// byLane puts Python 3.9 before 3.10.
func byLane(a, b file) int {
	return cmp.Or(cmp.Compare(a.Variant, b.Variant), cmp.Compare(len(a.Python), len(b.Python)),
		cmp.Compare(a.Python, b.Python), cmp.Compare(a.Name, b.Name))
}
