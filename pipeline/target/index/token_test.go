package index

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"gopkg.in/macaroon.v2"

	"nightwheel/pipeline/sys/expect"
)

// tokens were made by pypitoken 7.1.1, for the hosts index.test and test.index.test.
func tokens(t *testing.T) (byName map[string]string) {
	raw, err := os.ReadFile("testdata/tokens.json")
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(raw, &byName))
	return byName
}

func TestATokenIsRefusedForWhatItSaysOfItself(t *testing.T) {
	const live, trial = "https://upload.index.test/legacy/", "https://test.index.test/legacy/"
	made := tokens(t)
	for _, c := range []struct {
		token, upload, project string
		year                   int
		want                   string
	}{
		{"account", "", "any", 2030, ""},
		{"old account", live, "any", 2030, ""},
		{"id", "", "any", 2030, ""},
		{"project", "", "Kern_Nightly", 2030, ""},
		{"old project", "", "kern.nightly", 2030, ""},
		{"project", "", "kern", 2030, "PYPI_TOKEN is for kern-nightly, not for kern: give a token for that project"},
		{"old project", live, "kern", 2030, "is for kern-nightly, not for kern"},
		{"narrowed", "", "other", 2030, ""},
		{"narrowed", "", "kern-nightly", 2030, "is for other, not for kern-nightly"},
		{"2030", "", "any", 2030, ""},
		{"old 2030", "", "any", 2030, ""},
		{"2030", "", "any", 2031, "expired at 2031-01-01T00:00:00Z"},
		{"old 2030", "", "any", 2031, "expired at 2031-01-01T00:00:00Z"},
		{"2030", "", "any", 2029, "is not valid before 2030-01-01T00:00:00Z"},
		{"test", trial, "any", 2030, ""},
		{"test", "https://proxy.test/legacy/", "any", 2030, ""},
		{"test", "", "any", 2030, "is a token of test.index.test"},
		{"test", live, "any", 2030, "is a token of test.index.test"},
		{"account", trial, "any", 2030, "is a token of index.test"},
	} {
		err := readToken("PYPI_TOKEN", made[c.token], c.upload).refusal(time.Date(c.year, 1, 1, 0, 0, 0, 0, time.UTC), c.project)
		if c.want == "" {
			expect.Equal(t, c.token+" for "+c.project, err, nil)
			continue
		}
		expect.Error(t, err, c.want)
		if err != nil {
			expect.Lacks(t, err.Error(), made[c.token][len("pypi-"):][:12], "00000000-")
		}
	}
}

func TestATokenThatMayNotLastTheNightGetsANote(t *testing.T) {
	short := readToken("PYPI_TOKEN", tokens(t)["2030"], "")
	expect.List(t, short.doubts(time.Date(2030, 12, 30, 0, 0, 0, 0, time.UTC)))
	expect.List(t, short.doubts(time.Date(2030, 12, 31, 23, 45, 0, 0, time.UTC)),
		"the token in the secret PYPI_TOKEN expires at 2031-01-01T00:00:00Z, and the upload must come before that")
}

func TestWhatCannotBeReadIsLeftToTheIndex(t *testing.T) {
	odd, err := macaroon.New([]byte("key"), []byte("id"), "index.test", macaroon.V2)
	expect.NoError(t, err)
	for _, caveat := range []string{`[9, ["a"]]`, `[1, "a"]`, `[0, "a", 1]`, `[0]`, `[]`, `{"exp": "a"}`, `null`, `text`} {
		expect.NoError(t, odd.AddFirstPartyCaveat([]byte(caveat)))
	}
	raw, err := odd.MarshalBinary()
	expect.NoError(t, err)
	scoped := tokens(t)["project"]
	for _, value := range []string{"", "hunter2", "pypi-", "pypi-!", scoped[:len(scoped)/2], strings.TrimPrefix(scoped, "pypi-"), "pypi-" + base64.RawURLEncoding.EncodeToString(raw)} {
		expect.Same(t, readToken("PYPI_TOKEN", value, ""), token{secret: "PYPI_TOKEN"})
	}
}
