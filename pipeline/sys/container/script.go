package container

import (
	"embed"
	"path"
	"slices"
)

// ScriptDir is where a container finds its scripts, side by side.
const ScriptDir = "/opt/nightwheel/scripts/"

// Script is an embedded bash or Python file. Values reach it as arguments or variables, never as text.
type Script struct{ Name, Text string }

// Path is where the script lies in a container that has it.
func (s Script) Path() string { return ScriptDir + s.Name }

// Args run the script in such a container.
func (s Script) Args(args ...string) []string {
	interpreter := map[string]string{".sh": "bash", ".py": "python"}[path.Ext(s.Name)]
	return append([]string{interpreter, s.Path()}, args...)
}

// Command lends a container the script, and runs it.
func (s Script) Command(args ...string) Command { return s.Around(Command{Args: args}) }

// Around is the command as the script runs it: its arguments follow the script's own.
func (s Script) Around(c Command, args ...string) Command {
	c.Args = slices.Concat(s.Args(args...), c.Args)
	c.Scripts = append(slices.Clip(c.Scripts), s)
	return c
}

// OnHost runs a bash script on a machine that lacks the file.
func (s Script) OnHost(args ...string) []string {
	return append([]string{"bash", "-c", s.Text, s.Name}, args...)
}

// Embedded gives the script at a path of embedded files.
func Embedded(files embed.FS, name string) Script {
	text, err := files.ReadFile(name)
	if err != nil {
		panic(err) // the name is a constant, so any test finds this
	}
	return Script{path.Base(name), string(text)}
}
