package config

import (
	"fmt"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func pairs(cfg *Config) []string {
	return names(cfg.Lanes, func(l Lane) string { return fmt.Sprint(l.Name, l.Companions, l.Required) })
}

func TestEachTestedLaneGetsTheBestLaneOfEveryOtherPackage(t *testing.T) {
	cfg := load(t, `
build = { python = "3.12", dir = "kernels" }
matrix = { variant = ["cu12", "cu13"], arch = ["x86_64", "aarch64"], with.aarch64.required = false }
lanes.core = { dir = "." }
lanes.tool = { dir = "tool", arch = "x86_64" }
lanes.tool-arm = { dir = "tool", arch = "aarch64" }
lanes.tool13 = { dir = "tool", arch = "x86_64", variant = "cu13" }`)
	expect.List(t, pairs(cfg), "cu12-x86_64[tool core] true", "cu13-x86_64[tool13 core] true", "cu12-aarch64[tool-arm core] false", "cu13-aarch64[tool-arm core] false",
		"tool[] true", "tool-arm[] false", "tool13[] true", "core[] true")
	expect.Same(t, []string{cfg.Source.Dir, cfg.Lanes[2].Variant, cfg.Lanes[2].Arch}, []string{".", "cu12", "aarch64"})
}

func TestATopFolderThatNoLaneBuildsIsNotTheProject(t *testing.T) {
	cfg := load(t, `lanes = { a = { python = "3.12", dir = "a/" }, b = { python = "3.12", dir = "./b" } }`)
	expect.List(t, pairs(cfg), "a[b] true", "b[] true")
	main, others, err := cfg.ReadProjects(checkout("a/pyproject.toml", "project.name = 'one'", "b/pyproject.toml", "project.name = 'two'"))
	expect.Same(t, []any{main.Name, others["b"].Name, len(others), err}, []any{"one", "two", 1, nil})
	_, _, err = cfg.ReadProjects(checkout("a/setup.py", ""))
	expect.Error(t, err, "b has no pyproject.toml")
}

func TestPackagesThatCannotBeTestedTogetherAreRefused(t *testing.T) {
	const two = "build.python = '3.12'\nmatrix.variant = ['a', 'b']\n"
	for text, want := range map[string]string{
		two + `lanes.x = { dir = "x", variant = "a" }`:            "no lane of x can be tested with lane b",
		two + "lanes.x.dir = 'x'\nlanes.y.dir = 'x'":              "lane y would never be tested",
		two + `lanes.x = { dir = "x", wheel = false }`:            "lane x has no wheel",
		two + `build.image = "builder:{arch}"`:                    "lane a has no arch to fill in",
		two + `matrix.arch = ["arm64"]`:                           "is not one of x86_64, aarch64",
		two + `platforms.p.lanes = ["x"]` + "\nlanes.x.dir = 'x'": `unknown lane "x"`,
	} {
		expect.Error(t, refusal(text), want)
	}
}
