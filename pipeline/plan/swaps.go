package plan

import (
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/config"
)

func (p *planner) planSwaps() {
	var declared []string
	for _, dependency := range p.Config.Dependencies {
		declared = append(declared, dependency.Name)
	}
	asked := map[string]string{}
	for _, swap := range p.Options.Swap {
		name, text, paired := strings.Cut(swap, "=")
		switch ref, err := swapRef(text); {
		case !paired:
			p.fail("--swap: want NAME=REF, got %q", swap)
		case !slices.Contains(declared, name):
			p.fail("--swap: %w", config.Unknown("dependency", name, declared))
		case text == "": // a workflow's input that was left blank
		case err != nil:
			p.fail("--swap %s: %w", name, err)
		default:
			asked[name] = ref
		}
	}
	for _, dependency := range p.Config.Dependencies {
		ref := asked[dependency.Name]
		if ref == "" {
			ref = p.refInText(dependency)
		}
		if ref != "" {
			p.Swaps = append(p.Swaps, Swap{Dependency: dependency, Ref: ref})
		}
	}
}

// refInText reads the first valid line of the pull request's text that asks for a swap
// of this dependency. The text is anyone's, so nothing of it but a valid ref gets out.
func (p *planner) refInText(dependency config.Dependency) string {
	number := 0
	for line := range strings.Lines(p.Facts.PullRequestText) {
		number++
		text, asks := strings.CutPrefix(strings.TrimSpace(line), dependency.Line+":")
		if text = strings.TrimSpace(text); !asks || text == "" {
			continue
		}
		ref, err := swapRef(text)
		if err != nil {
			p.warn("line %d of the pull request's text is ignored: %s takes a branch, tag, commit or #NUMBER",
				number, dependency.Line)
			continue
		}
		return ref
	}
	return ""
}

var pullNumber = regexp.MustCompile(`^#(\d{1,9})$`)

func swapRef(text string) (string, error) {
	ref := pullNumber.ReplaceAllString(text, "refs/pull/$1/head")
	return ref, config.CheckRef(ref)
}
