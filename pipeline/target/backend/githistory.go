package backend

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/target/site"
)

// scaffoldRef exists on the remote for the moment of a rewrite.
const scaffoldRef = "refs/nightwheel/scaffold"

// pushWithoutPruned replaces the branch with a copy of commit's history that
// lacks the site's pruned wheels and nothing else. It returns the new tip.
func (b *branch) pushWithoutPruned(ctx context.Context, commit string) (string, error) {
	const whole = "--depth=2147483647" // unlike --unshallow, also fine if it is whole already
	if _, err := b.repo.Run(ctx,
		"fetch", "--quiet", "--no-tags", "--filter=blob:none", whole, "origin", b.tip); err != nil {
		return "", err
	}
	pruned, err := b.prunedWheels(ctx, commit)
	if err != nil {
		return "", err
	}
	tip, replaced, err := b.copyHistory(ctx, commit, pruned)
	if err != nil {
		return "", err
	}
	// Git sends every blob that it cannot find in a parent of what it pushes, and we
	// have none of the old ones. A scaffold makes each replaced commit such a parent.
	scaffold, err := b.emptyCommit(ctx, slices.DeleteFunc(replaced, func(id string) bool { return id == commit })...)
	if err != nil {
		return "", err
	}
	if err := b.push(ctx, "--atomic", "--force-with-lease="+b.ref+":"+b.tip,
		tip+":"+b.ref, "+"+scaffold+":"+scaffoldRef); err != nil {
		return "", err
	}
	// The update has landed. A scaffold that stays is replaced and deleted by the next rewrite.
	_ = b.push(ctx, ":"+scaffoldRef)
	return tip, nil
}

// prunedWheels maps commits to the site's wheels that they added and that tip no longer has.
func (b *branch) prunedWheels(ctx context.Context, tip string) (map[string][]string, error) {
	listing, err := b.repo.Run(ctx, "ls-tree", "-r", "-z", "--name-only", tip)
	if err != nil {
		return nil, err
	}
	kept := map[string]bool{}
	for name := range strings.SplitSeq(listing, "\x00") {
		kept[name] = true
	}
	// No path starts with a slash, so that tells a commit from its files.
	log, err := b.repo.Run(ctx, "log", "-z", "-m", "--no-renames", "--diff-filter=A", "--name-only", "--format=/%H", tip)
	if err != nil {
		return nil, err
	}
	pruned := map[string][]string{}
	var commit string
	for field := range strings.SplitSeq(log, "\x00") {
		name := strings.TrimPrefix(field, "\n")
		if id, ok := strings.CutPrefix(name, "/"); ok {
			commit = id
		} else if !kept[name] && strings.HasPrefix(name, b.Prefix) && site.IsWheelFile(name) {
			pruned[commit] = append(pruned[commit], name)
		}
	}
	return pruned, nil
}

// copyHistory makes again each commit from the first that has a pruned wheel, with the same people,
// times, message and other files. It returns the copy of tip and the commits that it replaced.
func (b *branch) copyHistory(
	ctx context.Context, tip string, pruned map[string][]string,
) (copied string, replaced []string, err error) {
	const ref = "refs/nightwheel/copy"
	log, err := b.repo.Run(ctx, "log", "-z", "--reverse", "--topo-order", "--date=raw", "--format="+logFormat, tip)
	if err != nil {
		return "", nil, err
	}
	commits, err := parseLog(log)
	if err != nil {
		return "", nil, err
	}
	var script strings.Builder
	marks := map[string]string{}
	drops := map[string]map[string]bool{} // the pruned wheels that a commit or its ancestors added
	for _, commit := range commits {
		id, parents, root, author, committer, message :=
			commit[0], strings.Fields(commit[1]), commit[2], commit[3], commit[4], commit[5]
		drop := map[string]bool{}
		for _, name := range pruned[id] {
			drop[name] = true
		}
		for _, parent := range parents {
			maps.Copy(drop, drops[parent])
		}
		if len(drop) == 0 {
			marks[id] = id
			continue
		}
		replaced = append(replaced, id)
		drops[id], marks[id] = drop, fmt.Sprintf(":%d", len(replaced))

		fmt.Fprintf(&script, "reset %s\ncommit %[1]s\nmark %s\nauthor %s\ncommitter %s\ndata %d\n%s\n",
			ref, marks[id], author, committer, len(message), message)
		verb := "from"
		for _, parent := range parents {
			fmt.Fprintln(&script, verb, marks[parent])
			verb = "merge"
		}
		fmt.Fprintf(&script, "M 040000 %s \"\"\n", root)
		for name := range drop {
			fmt.Fprintf(&script, "D \"%s\"\n", quotePath.Replace(name))
		}
	}
	if _, err := b.repo.Feed(ctx, script.String(), "fast-import", "--quiet", "--force"); err != nil {
		return "", nil, err
	}
	copied, err = b.repo.Run(ctx, "rev-parse", ref)
	return copied, replaced, err
}

const (
	logFormat = "%H%x00%P%x00%T%x00%an <%ae> %ad%x00%cn <%ce> %cd%x00%B"
	logFields = 6
)

// parseLog returns the fields of each commit in logFormat.
func parseLog(log string) ([][]string, error) {
	fields := strings.Split(strings.TrimSuffix(log, "\x00"), "\x00")
	if len(fields)%logFields != 0 {
		return nil, fmt.Errorf("git log gave %d fields, not %d for each commit", len(fields), logFields)
	}
	return slices.Collect(slices.Chunk(fields, logFields)), nil
}

var quotePath = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
