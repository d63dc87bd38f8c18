package config

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sethvargo/go-envconfig"
)

// ReadOptions lays the flags that are set over an env file, which may be nil.
func ReadOptions(envFile *File, flags Options) (Options, error) {
	var opts Options
	var errs []error
	if envFile != nil {
		values, fileErr := readEnv(envFile)
		errs = append(errs, fileErr, process(values, &opts))
	}
	overlay(reflect.ValueOf(&opts).Elem(), reflect.ValueOf(flags))
	for _, list := range []*[]string{&opts.Lanes, &opts.Platforms, &opts.Suites, &opts.Swap} {
		*list = slices.DeleteFunc(slices.Clone(*list), func(item string) bool { return item == "" })
	}
	if _, err := time.Parse(time.DateOnly, opts.Date); opts.Date != "" && err != nil {
		errs = append(errs, fmt.Errorf("date %q is not a day written as YYYY-MM-DD", opts.Date))
	}
	if opts.CI.Server != "" {
		if err := checkURL(opts.CI.Server); err != nil {
			errs = append(errs, fmt.Errorf("GITHUB_SERVER_URL: %w", err))
		}
	}
	return opts, errors.Join(errs...)
}

func process(values map[string]string, opts *Options) error {
	return envconfig.ProcessWith(context.Background(),
		&envconfig.Config{Target: opts, Lookuper: envconfig.MapLookuper(values)})
}

func overlay(opts, flags reflect.Value) {
	for i := range flags.NumField() {
		switch flag := flags.Field(i); {
		case flag.Kind() == reflect.Struct:
			overlay(opts.Field(i), flag)
		case !flag.IsZero() && (flag.Kind() != reflect.Slice || flag.Len() > 0):
			opts.Field(i).Set(flag)
		}
	}
}

// assignment is a line of an env file. Values are literal, where dotenv
// libraries expand them and would read a branch named main$X as main.
var assignment = regexp.MustCompile(`^(?:export\s+)?(` + identifier + `)\s*=` +
	`(?:\s*(?:"([^"]*)"|'([^']*)'|([^\s"'].*?)))??(?:\s+#.*)?$`)

// readEnv gives the file's valid settings. Its errors quote no value of an
// unknown name and no broken line, as either may hold a secret.
func readEnv(file *File) (map[string]string, error) {
	text, err := file.plain()
	if err != nil {
		return nil, err
	}
	known := envNames(reflect.TypeFor[Options]())
	values := map[string]string{}
	var errs []error
	for i, line := range strings.Split(string(text), "\n") {
		if err := readAssignment(strings.TrimSpace(line), known, values); err != nil {
			if errs = append(errs, fmt.Errorf("%s:%d: %w", file.Name, i+1, err)); len(errs) == maxProblems {
				break
			}
		}
	}
	return values, errors.Join(errs...)
}

func readAssignment(line string, known []string, values map[string]string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	parts := assignment.FindStringSubmatch(line)
	if parts == nil {
		return errors.New("want NAME=VALUE on one line, with any quotes closed")
	}
	name, value := parts[1], parts[2]+parts[3]+parts[4]
	switch {
	case value == "":
	case slices.Contains(known, name):
		if err := process(map[string]string{name: value}, new(Options)); err != nil {
			return fmt.Errorf("%s: want true or false for a switch and a whole number for a count, got %q", name, value)
		}
		values[name] = value
	case strings.HasPrefix(name, "NIGHTWHEEL_"):
		return Unknown("setting", name, known)
	case !strings.HasPrefix(name, "GITHUB_"):
		return fmt.Errorf("%w; secrets arrive through with-secret, and variables through env in the config",
			Unknown("setting", name, known))
	}
	return nil
}

func envNames(t reflect.Type) []string {
	var list []string
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("env"), ","); name != "" {
			list = append(list, name)
		} else {
			list = append(list, envNames(field.Type)...)
		}
	}
	return list
}
