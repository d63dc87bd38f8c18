package plan

import (
	"path"
	"slices"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/words"
)

// Lane finds a lane that this run builds.
func (p *Plan) Lane(name string) (Lane, bool) {
	if i := slices.IndexFunc(p.Lanes, func(lane Lane) bool { return lane.Name == name }); i >= 0 {
		return p.Lanes[i], true
	}
	return Lane{}, false
}

// Optional is whether the config lets a night be promoted without that lane.
func (p *Plan) Optional(lane string) bool {
	return slices.ContainsFunc(p.Config.Lanes, func(l config.Lane) bool { return l.Name == lane && !l.Required })
}

// Tested leaves out the companions, whose wheels are tested and published as part of the other lanes.
func Tested(lanes []Lane) []Lane {
	return slices.DeleteFunc(slices.Clone(lanes), func(lane Lane) bool { return lane.IsCompanion })
}

// withCompanions gives the lanes of those names, and those that go with them.
func withCompanions(lanes []Lane, names ...string) []Lane {
	for _, lane := range lanes {
		if slices.Contains(names, lane.Name) {
			names = slices.Concat(names, lane.Companions)
		}
	}
	return slices.DeleteFunc(slices.Clone(lanes), func(lane Lane) bool { return !slices.Contains(names, lane.Name) })
}

// ProjectIn gives the package in a lane's folder.
func (f Facts) ProjectIn(dir string) config.Project {
	if other, is := f.Others[dir]; is {
		return other
	}
	return f.Project
}

func (p *planner) planLanes() {
	var names []string
	settings := p.settings()
	for _, lane := range p.Config.Lanes {
		if !p.allows(lane) {
			continue
		}
		own, err := version.WithVariant(p.Facts.Version, lane.Variant)
		if err != nil {
			p.refuse("lanes."+lane.Name, "%v", err)
		}
		if lane.Registry != nil && !lane.Wheel {
			p.vetting("lanes."+lane.Name).LogIn("registry", *lane.Registry)
		}
		planned := Lane{
			Lane: lane, Version: own, Project: p.Facts.ProjectIn(lane.Dir),
			MakesSdist: p.makesSdist(lane), Settings: settings,
		}
		p.allLanes, names = append(p.allLanes, planned), append(names, lane.Name)
	}
	if len(names) == 0 {
		p.refuse("lanes", "requires-python is %s, which forbids the default Pythons; add a lane with an image and a python",
			p.Facts.Project.RequiresPython)
	}
	p.checkPackages()
	p.checkClashes()
	p.Lanes = withCompanions(p.allLanes, p.chooseLanes(names)...)
}

// chooseLanes counts a companion as selected if a lane that it goes with is.
func (p *planner) chooseLanes(names []string) []string {
	globs := p.Options.Lanes
	for _, lane := range p.allLanes {
		if config.Matches(p.Options.Lanes, lane.Name) {
			globs = slices.Concat(globs, lane.Companions)
		}
	}
	return p.choose("lane", globs, names)
}

// allows holds a lane's Python against every package that it installs.
// Only a default lane is left out for that, and not refused.
func (p *planner) allows(lane config.Lane) bool {
	dirs := p.Config.Dirs()
	if lane.IsCompanion {
		dirs = []string{lane.Dir}
	}
	for _, dir := range dirs {
		requires := p.Facts.ProjectIn(dir).RequiresPython
		if lane.Python == "" || requires == "" {
			continue
		}
		switch allowed, err := version.Allows(requires, lane.Python); {
		case err != nil:
			p.fail("%s: %w", path.Join(dir, "pyproject.toml"), err)
		case !allowed && p.Config.DefaultLanes:
			p.leaveOut("lane %s: requires-python is %s", lane.Name, requires)
			return false
		case !allowed:
			p.refuse("lanes."+lane.Name, "the project's requires-python%s, %s, forbids Python %s; change one of them",
				words.When(len(dirs) > 1, " in "+dir), requires, lane.Python)
		}
	}
	return true
}

func (p *planner) checkPackages() {
	dirs := map[string]string{}
	for _, dir := range p.Config.Dirs() {
		name := wheel.Normalize(p.Facts.ProjectIn(dir).Name)
		if other, taken := dirs[name]; taken && name != "" {
			p.refuse("lanes", "%s and %s both hold the package %s, so they cannot be installed together; "+
				"rename one, or give each a config of its own",
				other, dir, name)
		}
		dirs[name] = dir
	}
}

// checkNightly warns of a version that would not do its work.
func (p *planner) checkNightly() {
	if !version.Advances(p.Config.Version.Format) {
		p.warn("version.format has no {date} or {distance} before its +, " +
			"so an index such as PyPI takes only the first build after each release")
	}
	if own := p.Facts.Project.Version; version.Behind(p.Facts.Version, own) {
		p.warn("the project calls itself %s, but the nightly is %s: "+
			"leave out version.base, and have {next} in version.format", own, p.Facts.Version)
	}
}

// checkClashes finds builds that would get the same file name.
func (p *planner) checkClashes() {
	first := map[[4]string]Lane{}
	for _, lane := range p.allLanes {
		key := [4]string{lane.Dir, lane.Version, lane.Python, lane.Arch}
		switch other, taken := first[key]; {
		case !lane.Wheel:
		case !taken:
			first[key] = lane
		case lane.Required && other.Required:
			p.warn("lanes %s and %s have the same Python and version, so compiled wheels will clash; give each its own variant",
				other.Name, lane.Name)
		default:
			p.refuse("lanes."+lane.Name,
				"has the Python and version of lane %s, so a site could not offer one without the other; "+
					"give each its own variant", other.Name)
		}
	}
}
