package site

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/sys/words"
)

// InstallCommand returns the pip command that installs the files from "latest/", "commit/SHA/"
// or a dated page, given as "2026-12-25/" or as Staged.Page: mostly one line for each variant.
func (s Site) InstallCommand(folder string, files []File) string {
	if !strings.HasPrefix(folder, commitDir) {
		folder = path.Base(folder) + "/"
	}
	return s.pipInstall(folder, recorded(files))
}

// pipInstall has a line for each lane whose command differs, since a wheel of one Python alone would fail on the others.
func (s Site) pipInstall(folder string, files []file) string {
	files = slices.DeleteFunc(slices.Clone(files), file.isSdist)
	lanes := map[laneKey][]file{}
	for _, f := range files {
		key := f.lane()
		// Processors share a line, unless each needs a torch of its own.
		otherTorch := func(o file) bool { return o.Variant == f.Variant && o.Python == f.Python && o.Torch != f.Torch }
		key.Arch = words.When(slices.ContainsFunc(files, otherTorch), key.Arch)
		lanes[key] = append(lanes[key], f)
	}
	var lines []string
	pythons := map[string][]string{}
	inOrder := func(a, b laneKey) int { return byLane(lanes[a][0], lanes[b][0]) }
	for _, key := range slices.SortedFunc(maps.Keys(lanes), inOrder) {
		line := s.pipLine(variantDir(key.Variant)+folder, lanes[key])
		if pythons[line] == nil {
			lines = append(lines, line)
		}
		pythons[line] = append(pythons[line], key.Python+words.Prefixed(" on ", key.Arch))
	}
	variants := map[string]bool{}
	for lane := range lanes {
		variants[lane.Variant] = true
	}
	for i, line := range lines {
		lines[i] += words.When(len(lines) > len(variants), "  # Python "+words.Commas(pythons[line]...))
	}
	return strings.Join(lines, "\n")
}

// pipLine pins each project, so that no other index has a better offer and an
// installed release gives way, while dependencies come from where they always do.
// A name is spelt as in the metadata: pip 23.0, which Debian 12 has, refuses the wheel otherwise.
func (s Site) pipLine(dir string, files []file) string {
	var pins, indexes []string
	for _, f := range files {
		pins, indexes = append(pins, f.Project+"=="+f.Version), append(indexes, f.Indexes...)
	}
	slices.Sort(pins)
	return PipInstall([]string{s.address(dir)}, indexes, append(slices.Compact(pins), strings.Fields(files[0].Torch)...))
}

// PipInstall writes the command that pip and uv take alike.
func PipInstall(pages, indexes, requirements []string) string {
	command := []string{"pip", "install"}
	add := func(option, value string) {
		if i := slices.Index(command, value); i < 0 || command[i-1] != option {
			command = append(command, option, value)
		}
	}
	for i, address := range slices.Concat(pages, indexes) {
		add(cmp.Or(words.When(i < len(pages), "--find-links"), "--extra-index-url"), address)
		// pip ignores a plain HTTP page unless it is told to trust the host.
		if u, err := url.Parse(address); err == nil && u.Scheme == "http" {
			add("--trusted-host", u.Host)
		}
	}
	return words.Shell(append(command, requirements...)...)
}

// address is where a user finds a page of the channel: without a URL, in the artifacts' site/.
func (s Site) address(dir string) string {
	if s.URL == "" {
		return "site/" + s.path(dir) + htmlIndex // given a folder, uv looks only for wheels in it
	}
	return strings.TrimRight(s.URL, "/") + "/" + s.path(dir)
}
