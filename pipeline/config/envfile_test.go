package config

import (
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

const savedEnv = "\ufeff# tonight\r" +
	"export NIGHTWHEEL_DATE=\"2026-12-25\" # fixed\r\n" +
	"\r\n" +
	"NIGHTWHEEL_LANES = py310, py312,\r\n" +
	"NIGHTWHEEL_SWAP=sglang=#123 # a pull request\r\n" +
	"NIGHTWHEEL_TIER='full'\r\n" +
	"NIGHTWHEEL_KEEP_DAYS=7\r\n" +
	"NIGHTWHEEL_LOCAL=true\r\n" +
	"NIGHTWHEEL_PARALLEL=\r\n" +
	"NIGHTWHEEL_REF= # none\r\n" +
	"GITHUB_REF=refs/heads/main$X\r\n" +
	"GITHUB_ACTOR=someone"

func TestEnvFileAsPeopleSaveIt(t *testing.T) {
	opts, err := ReadOptions(&File{"ci.env", []byte(savedEnv)}, Options{})
	expect.Same(t, err, nil)
	expect.Same(t, opts, Options{
		Date: "2026-12-25", Lanes: []string{"py310", "py312"}, Swap: []string{"sglang=#123"}, Tier: "full", KeepDays: new(7), Local: true,
		CI: CI{Ref: "refs/heads/main$X"},
	})
}

func TestFlagsThatAreSetWin(t *testing.T) {
	opts, err := ReadOptions(&File{"ci.env", []byte(savedEnv)}, Options{Tier: "quick", Lanes: []string{}, KeepDays: new(0), CI: CI{Event: "push"}})
	expect.Same(t, err, nil)
	expect.Same(t, []any{opts.Tier, opts.Lanes, *opts.KeepDays, opts.CI}, []any{"quick", []string{"py310", "py312"}, 0, CI{Ref: "refs/heads/main$X", Event: "push"}})
}

func TestEnvFileMistakesComeTogetherWithoutSecrets(t *testing.T) {
	_, err := ReadOptions(&File{"ci.env", []byte(`NIGHTWHEEL_LANE=py312
NIGHTWHEEL_LOCAL=maybe
PYPI_TOKEN=hunter2
NIGHTWHEEL_TIER="hunter2
GITHUB_SERVER_URL=https://me:hunter2@example.com
NIGHTWHEEL_DATE=2026-02-30`)}, Options{})
	mentions(t, err, `ci.env:1: unknown setting "NIGHTWHEEL_LANE"; the nearest is "NIGHTWHEEL_LANES"`, `ci.env:2: NIGHTWHEEL_LOCAL`,
		`ci.env:3: unknown setting "PYPI_TOKEN"`, "ci.env:4: want NAME=VALUE", "GITHUB_SERVER_URL", `date "2026-02-30"`)
	expect.Same(t, strings.Contains(err.Error(), "hunter2"), false)

	_, err = ReadOptions(nil, Options{Date: "25/12/2026"})
	mentions(t, err, "YYYY-MM-DD")
}

func FuzzEnvFile(f *testing.F) {
	for _, seed := range []string{savedEnv, "", "=", "export", `a "b" $C #d`, "NIGHTWHEEL_KEEP_DAYS=99999999999999999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = ReadOptions(&File{"ci.env", []byte(text)}, Options{})
		if strings.ContainsAny(text, "'\r\n") || len(text) > 1000 {
			return
		}
		opts, err := ReadOptions(&File{"ci.env", []byte("GITHUB_REF='" + text + "'")}, Options{})
		if err != nil || opts.CI.Ref != text {
			t.Errorf("quoted %q reads as %q, %v", text, opts.CI.Ref, err)
		}
	})
}
