package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A call's secrets also hold user names, regions and flags. These rules tell a value that
// can only have come from the secret from one that any file might have.

const (
	// minDistinct is the length below which a value turns up by chance in a large file.
	minDistinct = 8
	// minPassword is the length from which a password is masked in data, although no file is refused for it.
	minPassword = 6
)

var (
	credentialName = regexp.MustCompile(`(?i)pass(word|wd|phrase)?$|pwd$|token$|secret|key([_-]?(id|data))?$|` +
		`credentials?$|auth$|(^|_)pat$|licen[cs]e$`)
	identityName = regexp.MustCompile(`(?i)(user|login|name|owner|org|account|e?mail|host|server|region|bucket|` +
		`repo|repository|registry|project|cluster|context|namespace|endpoint|url|uri|id|` +
		`partition|queue|model|image|branch)$`)

	pieces     = regexp.MustCompile(`[A-Za-z0-9]+`)
	wordShape  = regexp.MustCompile(`^([A-Z]{0,19}|[A-Z]?[a-z]{1,19})([A-Z][a-z]{2,19})*[0-9]{0,4}$|^[0-9]{1,11}$`)
	consonants = regexp.MustCompile(`(?i)[bcdfghjklmnpqrstvwxz]{6}`)
	letter     = regexp.MustCompile(`[A-Za-z]`)
	notInWords = regexp.MustCompile(`[^A-Za-z_ -]`)
)

// common are the placeholders that stand in for a password, and the words of the reports that we read.
var common = strings.Fields(`password password1 password123 changeme secret default example testing placeholder
	anonymous postgres minioadmin __token__ x-access-token x-oauth-basic gitlab-ci-token
	python python3 pytest nightly failure failed passed skipped errors status message classname testcase testsuite
	promoted version commit`)

// boilerplate is what nearly every wheel holds: alphabets, and the words of packaging. Any part of it is common.
const boilerplate = `012345678901234567890123456789 0123456789abcdefghijklmnopqrstuvwxyz0123456789 qwertyuiop
	metadata-version: 2.4 wheel-version: 1.0 root-is-purelib: true requires-python requires-dist provides-extra
	description-content-type license-file project-url py3-none-any.whl .dist-info/metadata .dist-info/record
	top_level.txt entry_points.txt console_scripts __init__.py site-packages pyproject.toml setuptools.build_meta
	setuptools_scm manylinux2014_x86_64 manylinux_2_28_x86_64 x86_64-linux-gnu aarch64-linux-gnu
	application/json administrator authorization configuration documentation service_account us-east-1
	nightwheel testsuites failures properties property system-out system-err hostname timestamp encoding`

func isCommon(value string) bool {
	lower := strings.ToLower(value)
	return slices.Contains(common, lower) || strings.Contains(boilerplate, lower) || variety(value) <= 2 ||
		pemBoundary.MatchString(value)
}

// variety counts the different bytes.
func variety(text string) (n int) {
	var seen [256]bool
	for i := range len(text) {
		if !seen[text[i]] {
			seen[text[i]], n = true, n+1
		}
	}
	return n
}

// randomPieces are the runs of letters and digits that are neither a word nor a short number.
func randomPieces(value string) []string {
	return slices.DeleteFunc(pieces.FindAllString(value, -1), func(piece string) bool {
		return wordShape.MatchString(piece) && !consonants.MatchString(piece)
	})
}

func randomLength(value string) int { return len(strings.Join(randomPieces(value), "")) }

func asURL(value string) (*url.URL, bool) {
	address, err := url.Parse(value)
	return address, err == nil && address.Scheme != "" && address.Host != ""
}

// isDistinct reports whether a value of one line can be told from ordinary text.
// One that is made of words counts only if its name calls it a credential, or if it is long.
func isDistinct(name, value string) bool {
	if len(value) < minDistinct || isCommon(value) {
		return false
	}
	random := randomLength(value)
	if address, is := asURL(value); is {
		password, _ := address.User.Password()
		isHook := strings.Contains(strings.ToUpper(name), "HOOK") && len(address.Path) > 1
		return random >= 8 || isHook || isDistinct("password", password)
	}
	switch {
	case credentialName.MatchString(name):
		return random >= 8 || len(value) >= 12 || letter.MatchString(value) && notInWords.MatchString(value)
	case identityName.MatchString(name):
		return random >= 12
	}
	return random >= 8 || len(value) >= 12 && random >= 4 || len(value) >= 16 && !strings.ContainsAny(value, "./@ ")
}

// isPassword also takes a credential that is too weak to be distinct, but is no number and no common word.
func isPassword(name, value string) bool {
	_, isURL := asURL(value)
	return credentialName.MatchString(name) && len(value) >= minPassword && letter.MatchString(value) &&
		!isCommon(value) && !isURL
}

// Unsearchable reports whether a secret is a credential by its name, but has a value that no scan looks for.
func Unsearchable(name, value string) bool {
	return credentialName.MatchString(name) && len(distinctParts(name, value)) == 0
}
