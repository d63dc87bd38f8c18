package record_test

import (
	"reflect"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/recordtest"
	"nightwheel/pipeline/sys/expect"
)

func TestJSONHasNoNullsAndReadsBack(t *testing.T) {
	for _, run := range []*record.Run{{}, recordtest.GoodNight(), recordtest.BadNight()} {
		run.Warnings = []string{"a <b> & c"}
		data, err := run.JSON()
		expect.NoError(t, err)
		if text := string(data); strings.Contains(text, "null") || !strings.Contains(text, "a <b> & c") {
			t.Errorf("got %s", text)
		}
		read, err := record.Read(data)
		expect.NoError(t, err)
		if run.Format = record.Format; !reflect.DeepEqual(read, record.Clone(run)) {
			t.Errorf("wrote %+v\nread %+v", run, read)
		}
	}
}

func TestReadRefusesWhatItDoesNotKnow(t *testing.T) {
	for data, want := range map[string]string{
		`{"jobs": {}, "commit_time": 5, "format": 2}`: "update nightwheel", `{}`: "no format number", `{"format": 1, "jo`: "read run.json",
	} {
		_, err := record.Read([]byte(data))
		expect.Error(t, err, want)
	}
}
