package site

import (
	"slices"

	"nightwheel/pipeline/build/wheel"
)

// project is what one run tells of its project, in normalised names. One name
// would not do: a project that only setup.py names is called after any of its wheels.
type project struct {
	// called holds the Build.Project of the run's records, and names adds those of its wheels.
	called, names []string
	identity      string
}

// learn adds what a record of the run tells.
func (p *project) learn(r *record) {
	p.identity = wheel.Normalize(r.Build.Identity)
	p.called = withName(p.called, r.Build.Project)
	p.names = withName(p.names, r.Build.Project)
	for _, f := range r.Files {
		p.names = withName(p.names, f.Project)
	}
}

func withName(names []string, name string) []string {
	if name = wheel.Normalize(name); name == "" || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// is reports whether two runs are of one project. A wheel in common is not enough, since two projects
// may ship the same helper. All wheels in common is, so that a project outlives a change of its identity.
func (p *project) is(other *project) bool {
	if p.identity != "" && other.identity != "" {
		return p.identity == other.identity || len(p.names) == len(other.names) && !slices.ContainsFunc(p.names, other.lacks)
	}
	return p == other || slices.ContainsFunc(p.called, other.has) || slices.ContainsFunc(other.called, p.has)
}

func (p *project) has(name string) bool { return slices.Contains(p.names, name) }

func (p *project) lacks(name string) bool { return !p.has(name) }

// onePerProject returns the first holding of each project.
func onePerProject(holdings []holding) []holding {
	var firsts []holding
	for _, h := range holdings {
		if !slices.ContainsFunc(firsts, h.sameProject) {
			firsts = append(firsts, h)
		}
	}
	return firsts
}

// projectNames returns a name for each project among the holdings, sorted.
func projectNames(holdings []holding) []string {
	var names []string
	for _, h := range onePerProject(holdings) {
		names = append(names, h.record.Build.Project)
	}
	slices.Sort(names)
	return names
}
