package images

import "nightwheel/pipeline/sys/container"

var (
	loadPackages = script("load_packages.py")
	loadUser     = script("load_user.py")
)

// loadScripts are the parts of installed.py.
var loadScripts = []container.Script{
	loadPackages,
	loadUser,
	script("load_check.py"),
	script("load_child.py"),
	script("load_elf.py"),
	script("load_errors.py"),
	script("load_imports.py"),
	script("load_parts.py"),
	script("load_wheel.py"),
}

// WithCopiesOf copies installed distributions to where UserCheck finds them once pip has replaced them.
func (i Image) WithCopiesOf(names []string) Image {
	if len(names) == 0 {
		return i
	}
	command := loadUser.Command(names...)
	command.Scripts = append(command.Scripts, loadPackages)
	return i.Then(i.Run(InLane(command)), append(command.Args, loadUser.Text, loadPackages.Text)...)
}
