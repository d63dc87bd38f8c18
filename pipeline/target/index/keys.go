package index

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/sys/words"
)

// Keys are this type's own.
type Keys struct {
	// The address to which twine uploads. Default: twine's own.
	URL string `toml:"url" is:"url"`
	// The address of the index's simple API. Default: `simple/` beside `url`.
	Index string `toml:"index" is:"url"`
	// The account that uploads.
	User string `toml:"user" is:"word"`
	// The secret that holds the token or password.
	Token string `toml:"token" is:"secret"`
	// Whether it logs in by trusted publishing, with no stored token.
	Trusted bool `toml:"trusted"`
	// Whether a target with `trusted` uploads a signed attestation with each file.
	Attest bool `toml:"attest"`
	// The name under which a nightly is uploaded, as a template of `{name}` and `{variant}`.
	// Each variant needs a name of its own.
	Package string `toml:"name"`
	// The platform tag for lanes that have none.
	Manylinux string `toml:"manylinux" is:"manylinux"`
	// The largest file that the index takes.
	MaxFileSize config.Size `toml:"max-file-size"`
	// The lanes whose wheels it takes, as globs. Default: all.
	Lanes []string `toml:"lanes" is:"glob"`
	// The packages that it takes, by their own names. Default: all.
	Packages []string `toml:"packages" is:"word"`
	// What it takes of them: `"wheels"`, `"sdist"` or a list of both. Default: both.
	Files []string `toml:"files" enum:"wheels,sdist" lone:"true"`
}

// Defaults are those of PyPI.
func Defaults(config.Site, config.CI) *Keys {
	return &Keys{
		User: "__token__", Token: "PYPI_TOKEN", Attest: true,
		Package: "{name}", MaxFileSize: 100 << 20, Files: []string{"wheels", "sdist"},
	}
}

var checkTemplate = config.Template(`[\w.-]`, "name", "variant")

// Complete checks the template of the name, and the way of logging in.
func (k *Keys) Complete(t config.Table) {
	t.Get("name").Check(checkTemplate(k.Package))
	k.Lanes = t.Get("lanes").Lanes(k.Lanes)
	if len(k.Files) == 0 {
		t.Get("files").Fail("is empty, so nothing would be uploaded; name wheels, sdist or both")
	}
	k.completeLogin(t)
}

func (k *Keys) takesPackage(name string) bool {
	return k.Packages == nil || slices.ContainsFunc(k.Packages, func(own string) bool {
		return wheel.Normalize(own) == wheel.Normalize(name)
	})
}

// takesWheelsOf is for a lane that is tested. Its companions' wheels are among its own.
func (k *Keys) takesWheelsOf(lane plan.Lane) bool {
	return lane.Wheel && slices.Contains(k.Files, "wheels") && plan.Includes(k.Lanes, lane.Name)
}

// mayTake is whether it takes a lane's package, as far as that can be told before the build.
func (k *Keys) mayTake(lane plan.Lane) bool {
	return lane.Project.Name == "" || lane.Command != "" || k.takesPackage(lane.Project.Name)
}

// wheelLanes are those that build the wheels which it takes.
func (k *Keys) wheelLanes(all []plan.Lane) []plan.Lane {
	return slices.DeleteFunc(slices.Clone(all), func(lane plan.Lane) bool {
		return !k.mayTake(lane) || !slices.ContainsFunc(plan.Tested(all), func(tested plan.Lane) bool {
			return k.takesWheelsOf(tested) && (tested.Name == lane.Name || slices.Contains(tested.Companions, lane.Name))
		})
	})
}

// sdistLanes are those that make the sdists which it takes.
func (k *Keys) sdistLanes(all []plan.Lane, facts plan.Facts) []plan.Lane {
	return slices.DeleteFunc(slices.Clone(all), func(lane plan.Lane) bool {
		return !lane.MakesSdist || !k.mayTake(lane) || !slices.Contains(k.Files, "sdist") ||
			k.whyNoSdist(plannedName(lane), facts) != ""
	})
}

// whyNoSdist says why a package's sdist cannot go up.
// Unlike a wheel's, its name and version lie in code that the user runs.
func (k *Keys) whyNoSdist(name string, facts plan.Facts) string {
	renamed := wheel.Normalize(k.PackageName(name, "", facts)) != wheel.Normalize(name)
	return cmp.Or(
		words.When(renamed, "it cannot be renamed"),
		words.When(version.Public(facts.Version) != facts.Version, "it cannot lose the part of its version after the +"),
	)
}

// PackageName is the name under which a variant of a package goes to the index.
// A release keeps its own, with the variant if the template has that.
func (k *Keys) PackageName(name, variant string, facts plan.Facts) string {
	template := k.Package
	if facts.IsRelease() {
		template = "{name}" + words.When(strings.Contains(template, "{variant}"), "-{variant}")
	}
	return strings.Trim(strings.NewReplacer("{name}", name, "{variant}", variant).Replace(template), "._-")
}

// plannedName stands for a package's name before the build, which alone may know it.
func plannedName(lane plan.Lane) string {
	return cmp.Or(lane.Project.Name, words.When(lane.IsCompanion, path.Base(lane.Dir)+"-")+"PROJECT")
}

// Vet refuses variants that the index could not tell apart, as uploads lose their local version.
func (k *Keys) Vet(t plan.Target, v plan.Vetting) {
	k.vetLogin(t, v)
	k.vetSelection(v)
	var untagged []string
	for _, lane := range k.wheelLanes(v.Lanes) {
		if lane.Manylinux == "" && k.Manylinux == "" && !lane.IsCompanion {
			untagged = append(untagged, lane.Name)
		}
		name := k.PackageName(plannedName(lane), lane.Variant, v.Facts)
		switch owner := v.Claim(k.URL+" "+wheel.Normalize(name), lane); {
		case owner.Dir != lane.Dir:
			v.Refuse("name", "the packages in %s and %s would both go up as %q; "+
				"put {name} into it, or list one of them in packages", owner.Dir, lane.Dir, name)
			return
		case owner.Variant != lane.Variant || name == "":
			v.Refuse("name", `lane %s has no name of its own for its variant, and would go up as %q; `+
				`use name = "{name}-{variant}", or list one variant's lanes`, lane.Name, name)
			return
		}
	}
	if len(untagged) > 0 {
		v.Warn("target %s: no manylinux tag is set for %s, and PyPI refuses compiled wheels without one",
			t.Name, words.Commas(untagged...))
	}
}

// vetSelection refuses keys that would leave the index with less than they name.
func (k *Keys) vetSelection(v plan.Vetting) {
	var names []string
	for _, lane := range v.Lanes {
		names = append(names, words.When(lane.Command == "", wheel.Normalize(lane.Project.Name)))
	}
	for _, name := range k.Packages {
		if !slices.Contains(names, "") && !slices.Contains(names, wheel.Normalize(name)) {
			v.Refuse("packages", "%v", config.Unknown("package", name, names))
		}
	}
	if !slices.Contains(k.Files, "wheels") && len(v.Lanes) > 0 && len(k.sdistLanes(v.Lanes, v.Facts)) == 0 {
		why := cmp.Or(k.whyNoSdist(plannedName(v.Lanes[0]), v.Facts), "no lane makes one")
		v.Refuse("files", `names the sdist alone, but in this run %s; check sdist in [build], or set takes = "releases"`, why)
	}
}

// Describe gives each lane's name and tag.
func (k *Keys) Describe(t plan.Target, p *plan.Plan) []plan.Field {
	login := words.When(k.Trusted, "trusted publishing"+words.When(k.Attest, " with attestations"))
	fields := []plan.Field{{Label: t.Type, Text: words.Commas(cmp.Or(k.URL, "twine's default index"), login)}}
	for _, lane := range k.wheelLanes(p.Lanes) {
		name := k.PackageName(plannedName(lane), lane.Variant, p.Facts)
		fields = append(fields, plan.Field{
			Label: "lane", Text: lane.Name + " as " + words.Commas(name, cmp.Or(lane.Manylinux, k.Manylinux)),
		})
	}
	for _, lane := range k.sdistLanes(p.Lanes, p.Facts) {
		fields = append(fields, plan.Field{Label: "sdist", Text: plannedName(lane)})
	}
	return fields
}
