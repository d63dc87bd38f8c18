package images

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/lists"
)

// A GPU stack is the packages that weigh gigabytes.
const stackName = `(?i)^\s*(torch|(?:pytorch[-_])?triton[\w-]*|jaxlib|tensorflow[\w-]*|` +
	`(?:nvidia|cuda|rocm|cupy|jax)[-_][\w-]+)`

var (
	// bringsStack also matches such as torchvision, and pinsStack only a line that gives a version or an address.
	bringsStack = regexp.MustCompile(stackName + `|^\s*jax\[`)
	pinsStack   = regexp.MustCompile(stackName + `\s*(?:\[.*?\]\s*)?(==|@)`)
	otherFile   = regexp.MustCompile(`^\s*(-[rc]|--req|--con)`)
)

// downloadingOnce has lanes that ask for the same GPU stack wait for the first one's downloads.
func downloadingOnce(pip container.Command, lines []string) container.Command {
	stack := lists.Filter(lines, bringsStack.MatchString)
	if len(stack) == 0 {
		return pip
	}
	return downloadOnce.Around(pip, fmt.Sprintf("%s/%.8x.lock", compilerDir, sha256.Sum256(fmt.Append(nil, stack))))
}

// layers puts the GPU stack before the other packages.
func (r Resolved) layers() []Resolved {
	isOfStack := func(line string) bool {
		found := pinsStack.FindStringSubmatch(line)
		// Another line may give the address of the package, which no index need have.
		return found != nil && (found[2] == "@" || !strings.Contains(r.Packages[wheel.Normalize(found[1])], " @ "))
	}
	// A constraint, or a file that only pip reads, may say where a package comes from.
	redirects := func(line string) bool { return pipOption.MatchString(line) || strings.Contains(line, "@") }
	stack := lists.Filter(r.Lines, isOfStack)
	if len(stack) == 0 || r.Sealed || slices.ContainsFunc(r.Constraints, redirects) ||
		slices.ContainsFunc(slices.Concat(r.Lines, r.Constraints), otherFile.MatchString) {
		return []Resolved{r}
	}
	first := Resolved{Lines: append(lists.Filter(r.Lines, pipOption.MatchString), stack...), Files: map[string]string{}}
	for _, line := range stack {
		if name := wheel.Normalize(pinsStack.FindStringSubmatch(line)[1]); r.Files[name] != "" {
			first.Files[name] = r.Files[name]
		}
	}
	r.Lines = slices.DeleteFunc(slices.Clone(r.Lines), isOfStack)
	return []Resolved{first, r}
}
