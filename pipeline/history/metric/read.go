package metric

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits, all far above real use.
const (
	MaxFileSize = 64 << 20
	// MaxSeries bounds those of a job.
	MaxSeries = 2000
	maxName   = 500
)

const (
	seconds = "s"
	formats = `write a list such as [{"name": "ring", "unit": "GB/s", "value": 101.5, "better": "higher"}], ` +
		`or the JSON of pytest-benchmark or Google Benchmark`
)

// entry has the fields of all three formats.
type entry struct {
	Name, Unit, Better string
	Value              number

	// These are pytest-benchmark's.
	Fullname string
	Stats    *struct{ Median number }

	// These are Google Benchmark's.
	RunName      string `json:"run_name"`
	Aggregate    string `json:"aggregate_name"`
	RealTime     number `json:"real_time"`
	TimeUnit     string `json:"time_unit"`
	Skipped      bool
	ErrorMessage string `json:"error_message"`
	Erred        bool   `json:"error_occurred"`
}

// number is read only where it counts, since Google Benchmark has NaN in the statistics of a counter that is 0.
type number struct{ json.RawMessage }

func (n number) float() (float64, error) {
	text := strings.Trim(string(n.RawMessage), `"`)
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || math.Abs(value) > 1e300 {
		return 0, fmt.Errorf("its value is %.40s: have the benchmark give a finite number", cmp.Or(text, "missing"))
	}
	return value, nil
}

// nonFinite finds what Python and Google Benchmark write although JSON has no such numbers.
// It passes over strings by matching them too.
var nonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?(?i:nan|infinity|inf)`)

// Read gives the points of a plain list, or of the JSON of pytest-benchmark or Google Benchmark.
func Read(file []byte) ([]Point, error) {
	if len(file) > MaxFileSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB: leave out the single samples", MaxFileSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, err
	}
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return nil, nil // as pytest-benchmark leaves it if it ran no benchmark
	} else if !json.Valid(text) {
		text = nonFinite.ReplaceAllFunc(text, func(found []byte) []byte {
			if found[0] == '"' {
				return found
			}
			return fmt.Appendf(nil, "%q", found)
		})
	}
	var document struct{ Benchmarks []entry }
	read, into := readTools, any(&document)
	if bytes.HasPrefix(text, []byte("[")) {
		read, into = readList, &document.Benchmarks
	}
	if err := json.Unmarshal(text, into); err != nil {
		if mistyped, is := errors.AsType[*json.UnmarshalTypeError](err); is {
			return nil, fmt.Errorf("%s must not be a JSON %s: %s",
				cmp.Or(strings.ToLower(mistyped.Field), "an entry"), mistyped.Value, formats)
		}
		return nil, fmt.Errorf("it is not JSON (%w): %s", err, formats)
	}
	if document.Benchmarks == nil {
		return nil, errors.New("it has no list of results: " + formats)
	}
	return read(document.Benchmarks)
}

func pointOf(index int, s Series, n number) (p Point, err error) {
	p.Series = s
	if strings.TrimSpace(s.Name) == "" || len(s.Name)+len(s.Unit) > maxName {
		return p, fmt.Errorf("entry %d needs a name, of up to %d bytes with its unit", index+1, maxName)
	}
	if p.Value, err = n.float(); err != nil {
		return p, fmt.Errorf("%s: %w", s.Name, err)
	}
	return p, nil
}

func readList(entries []entry) (points []Point, _ error) {
	for i, e := range entries {
		better := strings.ToLower(strings.TrimSpace(e.Better))
		p, err := pointOf(i, Series{
			Name: strings.TrimSpace(e.Name), Unit: strings.TrimSpace(e.Unit), Higher: better == "higher",
		}, e.Value)
		if err != nil {
			return nil, err
		}
		if better != "higher" && better != "lower" {
			return nil, fmt.Errorf(`%s: set "better" to "higher" or "lower"`, e.Name)
		}
		points = append(points, p)
	}
	return points, nil
}

var perSecond = map[string]float64{"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}

// readTools gives each benchmark's median time in seconds.
func readTools(entries []entry) (points []Point, _ error) {
	repetitions := map[Series][]float64{}
	for i, e := range entries {
		name, value, scale := cmp.Or(e.RunName, e.Name), e.RealTime, perSecond[e.TimeUnit]
		switch {
		case e.Stats != nil:
			name, value, scale = cmp.Or(e.Fullname, e.Name), e.Stats.Median, 1
		case e.Erred:
			return nil, fmt.Errorf("%s has failed: %s", name, e.ErrorMessage)
		case e.Skipped || e.Aggregate != "" && e.Aggregate != "median":
			continue
		case scale == 0:
			return nil, fmt.Errorf("entry %d has neither stats nor a time_unit: %s", i+1, formats)
		}
		p, err := pointOf(i, Series{Name: name, Unit: seconds}, value)
		if err != nil {
			return nil, err
		}
		if repetitions[p.Series] == nil {
			points = append(points, p)
		}
		repetitions[p.Series] = append(repetitions[p.Series], p.Value/scale)
	}
	for i, p := range points {
		points[i].Value = median(repetitions[p.Series])
	}
	return points, nil
}
