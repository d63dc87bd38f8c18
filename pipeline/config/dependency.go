package config

// Dependency is a package in the image that a run may swap for another ref.
type Dependency struct {
	Name string `toml:"-"`

	// The HTTP(S) address of the package's repository. Required.
	Repo string `toml:"repo" is:"url"`
	// The secret that opens that repository.
	Token string `toml:"token" is:"secret"`
	// The command that installs the package from its checkout.
	Install string `toml:"install"`
	// The word that starts its line in a pull request's text. Default: `"ci-NAME"`.
	Line string `toml:"line" is:"name"`
}

func (d *decoder) dependencies(tables *node) []Dependency {
	var dependencies []Dependency
	lines := map[string]string{}
	for _, table := range d.named(tables) {
		dep := Dependency{
			Name: table.key, Line: "ci-" + table.key,
			Install: "python -m pip install --no-deps --force-reinstall .",
		}
		d.into(table, &dep)
		d.require(table, "repo")
		if other, taken := lines[dep.Line]; taken {
			d.fail(table.get("line"), "%q is also the line of %s", dep.Line, other)
		}
		lines[dep.Line] = dep.Name
		dependencies = append(dependencies, dep)
	}
	return dependencies
}
