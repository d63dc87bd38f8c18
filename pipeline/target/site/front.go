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

	"nightwheel/pipeline/plan/version"
)

//go:embed front.html
var frontSource string

var frontTemplate = template.Must(template.New(htmlIndex).Parse(frontSource))

// front is what a page for people shows. Its links start from its own folder.
type front struct {
	Generator, Channel, Variant string
	Projects                    []string
	Latest                      []offer
	Days                        []day
	// Legacy are the dated folders from before the site had records.
	Legacy []string
	// Health names the projects that have such a page.
	Health []string
}

// Title names the projects.
func (f front) Title() string { return strings.Join(f.Projects, ", ") }

// Shared reports whether each build needs the name of its project.
func (f front) Shared() bool { return len(f.Projects) > 1 }

// KeepDays is the retention that the latest builds agree on, or 0.
func (f front) KeepDays() int {
	if len(f.Latest) == 0 || slices.ContainsFunc(f.Latest, func(o offer) bool { return o.keepDays != f.Latest[0].keepDays }) {
		return 0
	}
	return f.Latest[0].keepDays
}

// offer is a project's latest build in a variant.
type offer struct {
	Build
	Variant, Dir, Command, Pythons, Needs string
	GPU                                   []gpuWheel
	keepDays                              int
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
	Gaps  []Gap
}

type lane struct {
	laneKey
	Yanked string
	// Page lists the wheels of the lane's commit.
	Page    string
	Results []Result
	bytes   int64
}

// Size is that of all the lane's wheels.
func (l lane) Size() string { return units.BytesSize(float64(l.bytes)) }

// frontPages returns index.html for each variant, and then for the channel.
func (st *state) frontPages(flat listings, legacy []string) ([]page, error) {
	shown := map[string][]holding{"": nil}
	for h := range st.holdings() {
		shown[""] = append(shown[""], h)
		if h.Variant != "" {
			shown[h.Variant] = append(shown[h.Variant], h)
		}
	}
	var pages []page
	for _, variant := range slices.Backward(slices.Sorted(maps.Keys(shown))) {
		f := front{
			Generator: generator, Channel: st.Channel, Variant: variant, Projects: projectNames(shown[variant]),
			Latest: st.offers(variant), Days: st.days(variant, flat),
		}
		if variant == "" {
			f.Legacy, f.Health = legacy, st.healthPages()
		}
		var content bytes.Buffer
		if err := frontTemplate.Execute(&content, f); err != nil {
			return nil, err
		}
		pages = append(pages, page{path: variantDir(variant) + htmlIndex, content: content.Bytes()})
	}
	return pages, nil
}

// offers returns each project's latest build in one variant or, for "", in each.
func (st *state) offers(only string) []offer {
	var offers []offer
	for _, h := range st.latest() {
		if wheels, _ := st.offered(h); len(wheels) == 0 || only != "" && h.Variant != only {
			continue
		}
		var pythons []string
		for _, f := range slices.SortedFunc(slices.Values(st.wheelsWith(h)), byLane) {
			pythons = append(pythons, f.Python)
		}
		top := variantDir(h.Variant)
		offers = append(offers, offer{
			Build: h.record.Build, Variant: h.Variant, Dir: strings.TrimPrefix(top, variantDir(only)), keepDays: h.record.KeepDays,
			GPU:     h.record.gpuWheels(st.wheelsWith(h)),
			Command: st.pipInstall(latestDir, st.wheelsWith(h)), Needs: strings.Join(h.record.Inventory.Needs(h.Variant), ", "), Pythons: strings.Join(slices.Compact(pythons), ", "),
		})
	}
	slices.SortFunc(offers, func(a, b offer) int {
		return cmp.Or(cmp.Compare(a.Project, b.Project), cmp.Compare(a.Variant, b.Variant))
	})
	return offers
}

// days returns the runs that built one variant or, for "", any, newest first.
func (st *state) days(only string, flat listings) []day {
	var order []string
	runs := map[string][]*record{}
	for _, r := range st.builds {
		id := cmp.Or(r.Build.Night, r.Build.Run)
		if runs[id] == nil {
			order = append(order, id)
		}
		runs[id] = append(runs[id], r)
	}
	var days []day
	for _, id := range order {
		shown := st.describe(runs[id], only, flat)
		if len(shown.Lanes) == 0 {
			continue
		}
		if date := runs[id][0].day(); len(days) == 0 || days[len(days)-1].Date != date {
			days = append(days, day{Date: date})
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
	for _, f := range slices.CompactFunc(slices.DeleteFunc(files, file.isSdist), func(a, b file) bool { return byLane(a, b) == 0 }) {
		dir := variantDir(f.Variant) + commitDir + shown.Commit + "/"
		if only != "" && f.Variant != only || flat[dir] == nil {
			continue
		}
		if n := len(shown.Lanes); n == 0 || shown.Lanes[n-1].laneKey != f.lane() {
			l := lane{laneKey: f.lane(), Page: strings.TrimPrefix(dir, variantDir(only))}
			l.Yanked = st.yanked(shown.Build, f.Variant)
			l.Results = slices.DeleteFunc(slices.Clone(verdict.Results), func(r Result) bool { return f.lane() != laneKey{r.Variant, r.Python, r.Arch} })
			shown.Lanes = append(shown.Lanes, l)
		}
		shown.Lanes[len(shown.Lanes)-1].bytes += f.Size
	}
	shown.Gaps = slices.DeleteFunc(slices.Clone(verdict.Gaps), func(g Gap) bool { return only != "" && g.Variant != only })
	if !slices.ContainsFunc(shown.Lanes, func(l lane) bool { return l.Yanked == "" }) {
		shown.State = string(yanked)
	} else if !slices.ContainsFunc(shown.Lanes, func(l lane) bool { return !verdict.lacks(l.laneKey) }) {
		shown.State = "failed" // in the one variant that the page shows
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

func byLane(a, b file) int {
	return cmp.Or(cmp.Compare(a.Variant, b.Variant), version.ComparePythons(a.Python, b.Python), cmp.Compare(a.Arch, b.Arch), cmp.Compare(a.Name, b.Name))
}
