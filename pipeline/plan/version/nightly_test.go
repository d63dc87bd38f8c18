package version

import (
	"errors"
	"strings"
	"testing"
	"time"
)

const commit = "1a2b3c4d5e6f708192a3b4c5d6e7f8091a2b3c4d"

var christmas = time.Date(2026, 12, 25, 23, 59, 59, 0, time.UTC)

func tags(names string) []string { return strings.Fields(names) }

func TestNightly(t *testing.T) {
	const zero = "0882121" + "000000000000000000000000000000000"
	for name, c := range map[string]struct {
		in   Inputs
		want string
	}{
		"after a release":            {Inputs{Tags: tags("v1.1.1")}, "1.1.2.dev20261225+g1a2b3c4"},
		"PEP 440 order":              {Inputs{Tags: tags("v0.5.10rc0 v0.5.10 v0.5.9.post1")}, "0.5.11.dev20261225+g1a2b3c4"},
		"after a candidate":          {Inputs{Tags: tags("v1.1.0 v1.2.0rc1")}, "1.2.0rc2.dev20261225+g1a2b3c4"},
		"candidate spelled out":      {Inputs{Tags: tags("V1.2-Beta.9")}, "1.2b10.dev20261225+g1a2b3c4"},
		"after a post-release":       {Inputs{Tags: tags("v1.2.2 v1.2.2.post1")}, "1.2.3.dev20261225+g1a2b3c4"},
		"two-part tag":               {Inputs{Tags: tags("v2.0")}, "2.0.1.dev20261225+g1a2b3c4"},
		"four-part tag":              {Inputs{Tags: tags("1.2.3.4")}, "1.2.3.5.dev20261225+g1a2b3c4"},
		"dev tag":                    {Inputs{Tags: tags("v1.2.0 v1.3.0.dev0")}, "1.3.0.dev20261225+g1a2b3c4"},
		"tag with a local part":      {Inputs{Tags: tags("v1.2.0+cu128")}, "1.2.1.dev20261225+g1a2b3c4"},
		"other tags are ignored":     {Inputs{Tags: tags("nightly docs-2026 20260101 2026-01 rocm-7.2 ci/v9.0 v1.0.0")}, "1.0.1.dev20261225+g1a2b3c4"},
		"glob narrows the tags":      {Inputs{Tags: tags("v1.4.0 v2.0.0"), TagGlob: "v1.*"}, "1.4.1.dev20261225+g1a2b3c4"},
		"glob picks named tags":      {Inputs{Tags: tags("py3-lib-v0.3.0 v2.0.0"), TagGlob: "py3-lib-*"}, "0.3.1.dev20261225+g1a2b3c4"},
		"base replaces the tags":     {Inputs{Tags: tags("v2.0.0"), Base: "0.9"}, "0.9.1.dev20261225+g1a2b3c4"},
		"declared ahead of the tags": {Inputs{Tags: tags("v3.1.4"), Declared: "3.2.0.dev0"}, "3.2.0.dev20261225+g1a2b3c4"},
		"declared, not yet tagged":   {Inputs{Tags: tags("v3.1.4"), Declared: "3.2.0"}, "3.2.0.dev20261225+g1a2b3c4"},
		"declared as it was tagged":  {Inputs{Tags: tags("v3.1.4"), Declared: "3.1.4"}, "3.1.5.dev20261225+g1a2b3c4"},
		"declared placeholder":       {Inputs{Tags: tags("v3.1.4"), Declared: "0.0.0"}, "3.1.5.dev20261225+g1a2b3c4"},
		"declared after candidate":   {Inputs{Tags: tags("v3.2.0rc1"), Declared: "3.2.0"}, "3.2.0rc2.dev20261225+g1a2b3c4"},
		"declared, no tags":          {Inputs{Declared: "0.13.0"}, "0.13.1.dev20261225+g1a2b3c4"},
		"declared dev, no tags":      {Inputs{Declared: "0.13.0.dev0"}, "0.13.0.dev20261225+g1a2b3c4"},
		"base replaces declared":     {Inputs{Base: "0.9", Declared: "2.0"}, "0.9.1.dev20261225+g1a2b3c4"},
		"leading zero":               {Inputs{Tags: tags("v1.1.1"), Commit: zero}, "1.1.2.dev20261225+g0882121"},
		"leading zero, no letter":    {Inputs{Tags: tags("v1.1.1"), Commit: zero, Format: "{base}.dev{date}+{sha}"}, "1.1.1.dev20261225+882121"},
		"base format":                {Inputs{Tags: tags("v1.1.1"), Format: "{base}.dev{date}+{sha}"}, "1.1.1.dev20261225+1a2b3c4"},
		"format is normalised":       {Inputs{Tags: tags("v1.1.1"), Format: "v{next}-DEV{date}+Git-{sha}"}, "1.1.2.dev20261225+git.1a2b3c4"},
		"dirty":                      {Inputs{Tags: tags("v1.1.1"), Dirty: true}, "1.1.2.dev20261225+g1a2b3c4.dirty"},
		"dirty, no local part":       {Inputs{Tags: tags("v1.1.1"), Dirty: true, Format: "{next}.dev{date}"}, "1.1.2.dev20261225+dirty"},
	} {
		t.Run(name, func(t *testing.T) {
			c.in.Date = christmas
			if c.in.Commit == "" {
				c.in.Commit = commit
			}
			if got, err := Nightly(c.in); got != c.want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestDistanceIsCountedFromTheHighestTag(t *testing.T) {
	shallow := errors.New("shallow")
	in := Inputs{Format: "{next}.dev{distance}", Tags: tags("v1.9.0 v1.10.0"), Distance: func(tag string) (int, error) {
		return map[string]int{"v1.9.0": 40, "v1.10.0": 7, "": 900}[tag], nil
	}}
	if got, err := Nightly(in); got != "1.10.1.dev7" {
		t.Errorf("from the tag: got %q, %v", got, err)
	}
	in.Base = "2.0"
	if got, err := Nightly(in); got != "2.0.1.dev900" {
		t.Errorf("with a base: got %q, %v", got, err)
	}
	in.Distance = func(string) (int, error) { return 0, shallow }
	if _, err := Nightly(in); !errors.Is(err, shallow) {
		t.Errorf("got %v, want the counter's error", err)
	}
}

func TestRefusalsNameTheRemedy(t *testing.T) {
	for name, c := range map[string]struct {
		in   Inputs
		want []string
	}{
		"no tags":             {Inputs{}, []string{"fetch-depth: 0", "version.base"}},
		"no version tag":      {Inputs{Tags: tags("nightly")}, []string{"fetch-depth: 0", "version.base"}},
		"glob matches none":   {Inputs{Tags: tags("v1.0"), TagGlob: "v2*"}, []string{`version.tags "v2*"`, "version.base"}},
		"broken glob":         {Inputs{Tags: tags("v1.0"), TagGlob: "v["}, []string{`"v[" is not a glob`}},
		"base is no version":  {Inputs{Base: "latest"}, []string{`version.base "latest"`}},
		"unknown field":       {Inputs{Format: "{next}.dev{time}"}, []string{"unknown field {time}", "{date}"}},
		"hash in public part": {Inputs{Format: "{next}.dev{sha}"}, []string{`gives "1.2.1.dev1a2b3c4"`}},
		"post of a post":      {Inputs{Format: "{base}.post{date}", Base: "1.0.post1", Date: christmas}, []string{`gives "1.0.post1.post20261225"`}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Nightly(c.in)
			for _, want := range c.want {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want %q in it", err, want)
				}
			}
		})
	}
}

func FuzzNightlyIsNormalised(f *testing.F) {
	f.Add(DefaultFormat, "", "v1.2.0rc1.post2")
	f.Add("{base}+00_{sha}", "lib-*", "lib-1!2.18446744073709551615")
	f.Add("{{next}}", "[", "v1.dev")
	f.Fuzz(func(t *testing.T, format, glob, tag string) {
		got, err := Nightly(Inputs{Format: format, TagGlob: glob, Tags: []string{tag}, Date: christmas, Commit: commit,
			Dirty: true, Distance: func(string) (int, error) { return 3, nil }})
		if err != nil {
			return
		}
		if again, err := normalize(got); again != got {
			t.Errorf("%q normalises to %q, %v", got, again, err)
		}
	})
}

func TestOnlyADateOrDistanceInThePublicPartAdvances(t *testing.T) {
	for format, want := range map[string]bool{"": true, "{base}.post{distance}": true, "{next}.dev0+{date}": false} {
		if Advances(format) != want {
			t.Errorf("Advances(%q) is not %v", format, want)
		}
	}
}
