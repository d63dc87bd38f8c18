package metric

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"nightwheel/pipeline/sys/expect"
)

const list = `[{"name": "ring", "unit": "GB/s", "value": 101.5, "better": "higher"}]`

func TestAListAsPeopleWriteIt(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	for _, text := range []string{
		list, "\ufeff\r\n" + list + "\r\n", wide, `[{"Name": " ring", "unit": "GB/s", "value": "101.5", "better": "Higher", "note": "NaN", "cv": NaN}]`,
	} {
		points, err := Read([]byte(text))
		expect.NoError(t, err)
		expect.Same(t, points, []Point{{Series: ring, Value: 101.5}})
	}
}

// The files are what pytest-benchmark 5.3 and Google Benchmark 1.7 wrote, less their accounts of the machine.
func TestTheToolsOwnFiles(t *testing.T) {
	for file, want := range map[string][]string{
		"pytest-benchmark.json":  {"test_sum.py::test_sum[10] 682 ns", "test_sum.py::test_sum[1000] 17.81 µs"},
		"google-benchmark.json":  {"Fill/1024 35.93 ns", "Fill/65536 771.8 ns"},
		"google-aggregates.json": {"Fill/1024 36.62 ns", "Fill/65536 779.7 ns"},
	} {
		text, err := os.ReadFile("testdata/" + file)
		expect.NoError(t, err)
		points, err := Read(text)
		expect.NoError(t, err)
		var got []string
		for _, p := range points {
			got = append(got, p.Name+" "+p.Show(p.Value))
		}
		expect.List(t, got, want...)
	}
}

func TestABadFileSaysWhatToMend(t *testing.T) {
	with := func(old, next string) string { return strings.Replace(list, old, next, 1) }
	for text, want := range map[string]string{
		with("101.5", "NaN"):               "ring: its value is NaN",
		with("101.5", "-Infinity"):         "ring: its value is -Infinity",
		with("101.5", "null"):              "ring: its value is null",
		with("101.5", `"1,5"`):             "ring: its value is 1,5",
		with(`"value": 101.5,`, ""):        "ring: its value is missing",
		with("higher", "more"):             `ring: set "better"`,
		with(`"ring"`, `""`):               "entry 1 needs a name",
		with(`"ring"`, "7"):                "name must not be a JSON number",
		list[:30]:                          "it is not JSON",
		`{"ring": 101.5}`:                  "it has no list of results: write a list",
		strings.Repeat(" ", MaxFileSize+1): "larger than the limit",
		`{"benchmarks": ` + list + `}`:     "neither stats nor a time_unit",
		`{"benchmarks": [{"name": "copy", "error_occurred": true, "error_message": "no device"}]}`: "copy has failed: no device",
	} {
		_, err := Read([]byte(text))
		expect.Error(t, err, want)
	}
}
