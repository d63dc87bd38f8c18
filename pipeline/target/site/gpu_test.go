package site_test

import (
	"html"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target/site"
	"nightwheel/pipeline/target/site/sitetest"
)

func TestThePageTellsTestedOnFromBuiltFor(t *testing.T) {
	audit := inventory.Audit{Name: "demo-lib", TestedOn: gpucode.Set{"sm_90"}, GPU: []gpucode.Library{
		{Path: "demo/<b>.so", Code: gpucode.Set{"sm_80", "sm_90", "compute_90"}, Driver: 525, PTXDriver: 570},
	}}
	untested := audit
	untested.TestedOn = nil
	lane := func(name, variant string, a inventory.Audit) inventory.Lane {
		return inventory.Lane{Name: name, Variant: variant, Audits: []inventory.Audit{a}}
	}
	s, verdict := serve(t, t.TempDir()), promote
	verdict.Inventory = inventory.Lanes{
		lane("py311", "cu128", audit), lane("py312", "cu128", audit), lane("py313", "cu128", untested),
		lane("cpu", "cpu", inventory.Audit{Name: "demo-lib"}),
	}
	night(t, s, "2026-12-25", "1a2b3c4", verdict, "cu128", "cpu")
	expect.Contains(t, get(t, s, "cu128/index.html"),
		"demo-lib (py311, py312): Built for sm_80 sm_90 compute_90 · tested on sm_90<",
		"demo-lib (py313): Built for sm_80 sm_90 compute_90 · tested on no known GPU<",
		"<code>demo/&lt;b&gt;.so</code>: machine code sm_80 sm_90; PTX compute_90; oldest driver 525, 570 for PTX")
	expect.Lacks(t, get(t, s, "cpu/index.html"), "details", "Built for")
}

func TestProcessorsThatNeedDifferentTorchesGetALineEach(t *testing.T) {
	core := sitetest.Wheel(t, "core", "2.0", "").Dist
	command := site.Site{Channel: "n", URL: "https://example.com"}.InstallCommand("latest/", []site.File{
		{Dist: core, Python: "3.12", Arch: "aarch64", Torch: "torch==2.9.*"},
		{Dist: core, Python: "3.12", Arch: "x86_64", Torch: "torch==2.9.1+cu130"},
	})
	expect.Contains(t, command, "'torch==2.9.*'  # Python 3.12 on aarch64\n", "+cu130  # Python 3.12 on x86_64")
}

func TestThePrintedCommandBringsTheBuildOfTorchOrIsRefused(t *testing.T) {
	t.Parallel()
	python := sitetest.Program(t, "python3")
	index := func(versions ...string) string {
		s, r := serve(t, t.TempDir()), newRun(t, "2026-01-01", "aaaaaaa", "")
		r.Files = nil
		for _, version := range versions {
			r.Files = append(r.Files, site.File{Dist: sitetest.Wheel(t, "torch", version, version).Dist})
		}
		expect.NoError(t, r.Publish(t, s, promote))
		return s.URL + "nightly/simple/"
	}
	usual, cu130 := index("2.9.1", "2.16.0"), index("2.9.1+cu130")
	for _, c := range []struct{ torch, index, want string }{
		{"torch==2.9.*", "", "2.9.1"}, {"torch==2.9.1+cu130", cu130, "2.9.1+cu130"}, {"torch==2.9.1+cu130", "", ""},
	} {
		s, r := serve(t, t.TempDir()), newRun(t, "2026-12-25", "1a2b3c4", "")
		r.Files[0].Torch, r.Files[0].Indexes = c.torch, strings.Fields(c.index)
		expect.NoError(t, r.Publish(t, s, promote))
		command := s.InstallCommand("latest/", r.Files)
		expect.Contains(t, html.UnescapeString(get(t, s, "index.html")), "<pre>"+command+"</pre>")
		tools := []string{`"$0" -m pip --python env/bin/python "$@"`}
		if _, err := exec.LookPath("uv"); err == nil {
			tools = append(tools, `uv pip "$@" --python env/bin/python`)
		}
		for _, tool := range tools {
			work, env := t.TempDir(), []string{"PIP_INDEX_URL=" + usual, "UV_DEFAULT_INDEX=" + usual}
			script := `"$0" -m venv --without-pip env; pip() { ` + tool + `; }; pip install torch; ` + command
			output, err := run(t, work, env, "bash", "-ec", script, python)
			if expect.Equal(t, output, err != nil, c.want == ""); err != nil {
				expect.Contains(t, output, c.torch)
				continue
			}
			output, _ = run(t, work, nil, filepath.Join(work, "env/bin/python"), "-c", "import torch")
			expect.Same(t, output, c.want+"\n")
		}
	}
}
