package images

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/progress"
)

// BuildPython is that of the isolated build environment.
const BuildPython = "/opt/nightwheel/build-env/bin/python"

// Pip is what an image's pip calls get, and the image does not keep.
type Pip struct {
	// Env holds PIP_* variables, and Secrets the tokens of the indexes.
	Env, Secrets map[string]string
}

// WithPipSettings is the image whose pip calls also get these.
func (i Image) WithPipSettings(p Pip) Image {
	i.pip = Pip{merged(i.pip.Env, p.Env), merged(i.pip.Secrets, p.Secrets)}
	return i
}

// WithPipSettingsOf is the image with the other's settings in place of its own.
func (i Image) WithPipSettingsOf(other Image) Image {
	i.pip = other.pip
	return i
}

// PipSettings are those that the image's pip calls get.
func (i Image) PipSettings() Pip { return i.pip }

// whereFrom matches the settings that say where packages come from, and not what to do with them.
var whereFrom = regexp.MustCompile(
	`^PIP_((EXTRA_)?INDEX_URL|FIND_LINKS|TRUSTED_HOST|(CLIENT_)?CERT|PROXY|(DEFAULT_)?TIMEOUT|RETRIES)$`,
)

// WhereFrom are the settings that say where packages come from.
func (p Pip) WhereFrom() Pip {
	p.Env = maps.Clone(p.Env)
	maps.DeleteFunc(p.Env, func(name, _ string) bool { return !whereFrom.MatchString(name) })
	return p
}

// HasSecretSource reports whether one of those settings is a secret.
func (p Pip) HasSecretSource() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.Secrets)), whereFrom.MatchString)
}

func merged[T any](under, over map[string]T) map[string]T {
	both := map[string]T{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// CallingPip gives a command in the lane the image's pip settings.
func (i Image) CallingPip(c container.Command) container.Command {
	env := []string{"env"}
	for _, name := range slices.Sorted(maps.Keys(i.pip.Env)) {
		env = append(env, name+"="+i.pip.Env[name])
	}
	c.Args, c.Secrets = append(env, c.Args...), merged(i.pip.Secrets, c.Secrets)
	return c
}

// Wanted is what is to be installed for one Python.
type Wanted struct {
	Python             string
	Lines, Constraints []string
	// Wheels are tonight's. What they require is installed, and they are not. A line may name one, to ask for its extras.
	Wheels []*wheel.Wheel
}

// Nothing is whether pip need not be asked.
func (w Wanted) Nothing() bool {
	return len(w.Lines) == 0 && !slices.ContainsFunc(w.Wheels, func(w *wheel.Wheel) bool {
		return slices.ContainsFunc(w.Requires, func(requirement string) bool { return !ofAnExtra.MatchString(requirement) })
	})
}

var ofAnExtra = regexp.MustCompile(`(;|\band)\s*extra\s*==\s*["'][\w.-]+["']\s*$`)

// Resolved is the set of packages that stands for something wanted.
type Resolved struct {
	// Packages has versions by name, and Files the hashes of their files, as an inventory does.
	Packages, Files map[string]string
	// Lines and Constraints install them. Sealed ones have no pins among them, so pip must follow dependencies itself.
	Lines, Constraints []string
	Sealed             bool
	// Silent is the host of an index that did not answer. The set is then Stale, if there was an earlier one.
	Silent string
	Stale  bool
	// Pages has a fingerprint of each index page and of each package's file, if those alone decided the set.
	Pages map[string]string
	// Final is set if the image had all that was wanted, so that no index had a say.
	Final bool
}

var resolver = []container.Script{resolve, script("resolve_known.py"), script("resolve_pages.py")}

// Resolve asks pip what it would install. The engine keeps the answer for that date.
func (i Image) Resolve(ctx context.Context, cache Cache, date string, wanted Wanted) (Resolved, error) {
	wheels := []map[string]any{}
	for _, w := range wanted.Wheels {
		wheels = append(wheels, map[string]any{
			"file": w.File, "name": w.Name, "version": w.Version,
			"requires": append([]string{}, w.Requires...), "extras": append([]string{}, w.Extras...),
		})
	}
	request, _ := json.Marshal(map[string]any{
		"lines":       append([]string{}, wanted.Lines...),
		"constraints": append([]string{}, wanted.Constraints...),
		"wheels":      wheels,
		"image":       fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", i.recipe))),
	})

	ask := func() (Resolved, error) { return i.askPip(ctx, cache, date, wanted, string(request)) }
	if i.opaque || len(i.pip.Secrets) > 0 {
		return ask() // only there is all known that the answer depends on
	}
	question := fmt.Sprint(string(request), wanted.Python, i.pip.Env, i.Packages, cache.Generation, resolver)
	for _, w := range wanted.Wheels {
		question = strings.ReplaceAll(question, w.Version, nightlyPart.ReplaceAllString(w.Version, ""))
	}
	return cache.Answers.get(ctx, fmt.Sprintf("%.12x", sha256.Sum256([]byte(question))), date, ask)
}

var nightlyPart = regexp.MustCompile(`(\.dev|\+).*`)

func (i Image) askPip(
	ctx context.Context, cache Cache, date string, wanted Wanted, request string,
) (r Resolved, _ error) {
	const file, staleExit = "/opt/nightwheel/resolve.json", 75
	command := container.Command{
		Args:    []string{wanted.Python, resolve.Path(), file, cacheDir + "/resolved"},
		Scripts: resolver,
	}
	asked := slices.Clone(wanted.Lines)
	for _, w := range wanted.Wheels {
		asked = append(asked, w.Requires...)
	}
	command = downloadingOnce(command, asked) // pip may download a wheel just to read what that requires
	if i.pip.HasSecretSource() {
		command.Env = map[string]string{"NIGHTWHEEL_SECRET_INDEXES": "1"}
	}
	ask := func(fresh string, tolerated int) (string, error) {
		asking := i.With(container.Change{Texts: map[string]string{file: request}}).With(container.Fresh(fresh)).
			Run(i.CallingPip(cache.Around(Answering(command, tolerated))))
		return progress.Quietly(ctx, "ask pip what it would install", func(ctx context.Context) (string, error) {
			return asking.Read(ctx, AnswerFile)
		})
	}
	answer, err := ask(date, 0)
	if failure, ok := errors.AsType[*container.Failure](err); ok && failure.Code == staleExit {
		// A command that has failed leaves no file, but only its masked output.
		if answer, err = failure.Stdout, nil; strings.Contains(answer, "***") {
			answer, err = ask(rand.Text(), staleExit)
		}
	}
	if err != nil {
		return r, err
	}
	return r, json.Unmarshal([]byte(answer), &r)
}

// Exactly is the set of just these packages.
// Of the lines that once asked for them it keeps the options, such as an index.
func Exactly(packages, files map[string]string, lines []string) Resolved {
	r := Resolved{Packages: packages, Files: files, Lines: slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return !pipOption.MatchString(line)
	})}
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		if _, url, direct := strings.Cut(packages[name], " @ "); direct {
			r.Lines = append(r.Lines, name+" @ "+url)
		} else {
			r.Lines = append(r.Lines, name+"=="+packages[name])
		}
	}
	return r
}

var pipOption = regexp.MustCompile(
	`^\s*(-[if]|--(index-url|extra-index-url|no-index|find-links|trusted-host|no-binary|only-binary|prefer-binary))`,
)

// Install adds a resolved set. The engine keeps the layer for as long as the set is the same.
// A GPU stack has a layer of its own, which a change to the other packages leaves alone.
func (i Image) Install(cache Cache, python string, r Resolved) Image {
	for _, layer := range r.layers() {
		i = i.install(cache, python, layer)
	}
	return i
}

// requirements has the files' hashes as comments, which renew the layer when a version gets other bytes.
func (r Resolved) requirements() string {
	lines := slices.Clone(r.Lines)
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		lines = append(lines, "# "+name+" "+r.Files[name])
	}
	return strings.Join(lines, "\n") + "\n"
}

func (i Image) install(cache Cache, python string, r Resolved) Image {
	if len(r.Lines) == 0 {
		return i
	}
	const path, pins = "/opt/nightwheel/requirements.txt", "/opt/nightwheel/constraints.txt"
	texts := map[string]string{path: r.requirements(), pins: strings.Join(r.Constraints, "\n") + "\n"}
	install := container.Command{Args: []string{
		python, "-m", "pip", "install", "--no-input", "--requirement", path, "--constraint", pins,
	}}
	if !r.Sealed {
		install.Args = append(install.Args, "--no-deps")
	}
	if slices.ContainsFunc(r.Lines, pinsStack.MatchString) {
		install = downloadingOnce(install, r.Lines)
	} else {
		install.Args = append(install.Args, "--quiet")
	}
	return i.Then(i.With(container.Change{Texts: texts}).Run(i.CallingPip(cache.Around(install))),
		python, texts[path], cache.Generation)
}

// WithBuildEnv adds the environment of an isolated build, with nothing in it.
// It may see the image's packages below its own.
func (i Image) WithBuildEnv(seesImage bool) Image {
	venv := script("build-env.sh")
	command := venv.Command(strconv.FormatBool(seesImage))
	return i.Then(i.Run(InLane(command)), append(command.Args, venv.Text)...)
}
