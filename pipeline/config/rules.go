package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"nightwheel/pipeline/plan/version"
	"nightwheel/pipeline/target/site"
)

// rules are what the "is" tag can name.
var rules = map[string]func(string) error{
	"name": pattern(`[A-Za-z0-9][\w.-]{0,62}`,
		"a name of up to 63 letters, digits, dots, dashes and underscores that starts with a letter or digit"),
	"word":     pattern(`[^\s-]\S*`, "one word that does not start with a dash"),
	"label":    pattern(`\S.*`, "a runner's label; leave the key out for the default"),
	"variable": pattern(identifier, "a variable's name: letters, digits and underscores"),
	"module": pattern(`!?[\pL_][\pL\pN_]*(\.[\pL_][\pL\pN_]*)*`,
		"a module's name, as import takes it, with or without a ! before it"),
	"python": pattern(`3\.\d{1,2}t?`, `a Python version such as "3.12" or "3.14t"`),
	"manylinux": pattern(`|manylinux(1|2010|2014|_\d+_\d+)`,
		`a tag without an architecture, such as "manylinux_2_28"`),
	"percent":  pattern(`([1-9]\d{0,3}(\.\d+)?|0\.\d*[1-9]\d*) ?%`, `a percentage above zero, such as "10%"`),
	"absolute": pattern(`/.+`, "an absolute path"),
	"mount":    pattern(`/[^:]*(:/[^:]*(:[^:]+)?)?`, "SOURCE[:TARGET[:OPTIONS]] with absolute paths"),
	"host": pattern(`\w[\w.-]*|[[:xdigit:]]*:[[:xdigit:]]*:[\w:.%]*`,
		"a host's name or address; its user and port have keys of their own"),
	"jump":       pattern(`(\w[\w.-]*@)?(\w[\w.-]*|\[[\w:.%]+\])(:\d+)?`, "[USER@]HOST[:PORT]"),
	"owner/name": pattern(`[\w.-]+/[\w.-]+`, "OWNER/NAME"),
	"repository": pattern(`([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*`,
		"an image's name in lower case, with no scheme and no tag"),
	"lane-template":  Template(`[\w.:/@+-]`, "python", "py", "variant", "arch"),
	"variant":        checkVariant,
	"secret":         checkSecret,
	"url":            checkURL,
	"requirement":    refuseCredentials,
	"path":           checkPath,
	"glob":           checkGlob,
	"ref":            CheckRef,
	"version-format": version.CheckFormat,
	"regexp":         func(text string) error { _, err := regexp.Compile(text); return err },
	"scalar":         func(string) error { return nil },
}

// check holds text against a key's tags, and gives its clean form.
func (d *decoder) check(n *node, text string, tag reflect.StructTag) string {
	if strings.ContainsRune(text, 0) {
		d.fail(n, "holds a NUL character")
	}
	if enum := tag.Get("enum"); enum != "" {
		d.oneOf(n, text, strings.Split(enum, ","))
	}
	rule := tag.Get("is")
	if rule == "path" {
		text = path.Clean(text)
	}
	sample := text
	if rule == "lane-template" || rule == "variant" {
		sample = d.withSamples(text)
	}
	if rule != "" {
		if err := rules[rule](sample); err != nil {
			d.fail(n, "%v", err)
		}
	}
	return text
}

const identifier = `[A-Za-z_]\w*`

func pattern(expr, want string) func(string) error {
	whole := regexp.MustCompile(`^(?:` + expr + `)$`)
	return func(text string) error {
		if whole.MatchString(text) {
			return nil
		}
		if err := refuseCredentials(text); err != nil {
			return err
		}
		return fmt.Errorf("want %s, got %q", want, text)
	}
}

var placeholder = regexp.MustCompile(`\{([^{}]*)\}`)

// Template gives the check of a word of such characters, which may hold these fields in braces.
func Template(char string, fields ...string) func(string) error {
	shape := pattern(`(`+char+`|\{\w+\})+`, "one word, which may hold {"+strings.Join(fields, "}, {")+"}")
	return func(text string) error {
		if err := refuseCredentials(text); err != nil {
			return err
		}
		for _, found := range placeholder.FindAllStringSubmatch(text, -1) {
			if !slices.Contains(fields, found[1]) {
				return Unknown("placeholder", found[1], fields)
			}
		}
		return shape(text)
	}
}

var variantShape = pattern(`|[a-z0-9]{1,32}([._-][a-z0-9]{1,32}){0,4}`,
	`a short name of lower-case letters and digits, such as "rocm7.2" or "cu128"`)

func checkVariant(text string) error { return cmp.Or(variantShape(text), site.CheckVariant(text)) }

var secretName = regexp.MustCompile(`^` + identifier + `$`)

func checkSecret(text string) error {
	if !secretName.MatchString(text) {
		return errors.New("want the name of a secret, in letters, digits and underscores; " +
			"its value arrives through with-secret")
	}
	return nil
}

var credentials = regexp.MustCompile(`://[^/\s]*:[^/\s]*@|https?://[^/\s]*@`)

func refuseCredentials(text string) error {
	if credentials.MatchString(text) {
		return errors.New("a URL must not hold credentials; pass them with with-secret, and name that secret in the config")
	}
	return nil
}

// checkURL does not quote the URL, since a broken one may hold a password anywhere.
func checkURL(text string) error {
	if err := refuseCredentials(text); err != nil {
		return err
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" ||
		u.User != nil || strings.ContainsAny(text, "?# ") {
		return errors.New("want a URL such as https://example.com/path, with no query, fragment or space")
	}
	return nil
}

func checkPath(text string) error {
	if !fs.ValidPath(text) {
		return fmt.Errorf("%q leaves its folder; give a relative path with no .. in it", text)
	}
	return nil
}

func checkGlob(text string) error {
	if _, err := path.Match(text, ""); err != nil {
		return fmt.Errorf("%q: %w", text, err)
	}
	return nil
}

var (
	refShape = pattern(`\w[\w./+-]{0,254}`,
		"a branch, tag or commit in letters, digits and ._/+- that starts with a letter or digit")
	refFault = regexp.MustCompile(`\.\.|//|/\.|[./]$|\.lock(/|$)`)
)

// CheckRef takes only refs that git accepts, and that no program could read as an option, a refspec or code.
func CheckRef(ref string) error {
	if err := refShape(ref); err != nil {
		return err
	}
	if refFault.MatchString(ref) {
		return fmt.Errorf("%q is not a valid git ref", ref)
	}
	return nil
}
