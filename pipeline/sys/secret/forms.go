// Package secret knows what a secret looks like when it leaks, and finds it in files and archives.
package secret

import (
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// minPart is the length from which a part of a secret is hidden by itself.
	// Shorter ones, such as a closing brace, turn up in ordinary text.
	minPart = 8
	// base64Line is where base64(1) and MIME break their lines.
	base64Line = 76
)

// Forms returns the forms in which a secret may turn up in a log. White
// space around a form is no part of it, so that a masked line keeps its end.
func Forms(secret string) []string {
	trimmed := strings.TrimSpace(secret)
	if trimmed == "" {
		return nil
	}
	forms := encodings(secret)
	for _, part := range slices.Concat(strings.Split(trimmed, "\n"), base64Lines(trimmed)) {
		if part = strings.TrimSpace(part); len(part) >= minPart {
			forms = append(forms, part)
		}
	}
	return sortedSet(forms)
}

// encodings returns the forms that hold the whole of a secret.
func encodings(secret string) (forms []string) {
	trimmed := strings.TrimSpace(secret)
	for _, s := range []string{secret, trimmed} {
		encoded := slices.Concat(jsonForms(s), urlForms(s), xmlForms(s), base64Forms(s))
		for _, form := range append([]string{s, pythonForm(s)}, encoded...) {
			forms = append(forms, strings.TrimSpace(form))
		}
	}
	for _, part := range base64Parts(trimmed) {
		if len(part) >= minPart {
			forms = append(forms, part)
		}
	}
	return sortedSet(forms)
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// pythonForm is what repr() puts between single quotes.
var pythonForm = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\t", `\t`).Replace

// jsonForms covers encoders that escape HTML, nothing more than they must, or all but ASCII.
func jsonForms(s string) []string {
	marshalled, _ := json.Marshal(s) // a string always marshals
	forms := []string{string(marshalled), strconv.Quote(s), strconv.QuoteToASCII(s)}
	for i, quoted := range forms {
		forms[i] = quoted[1 : len(quoted)-1]
	}
	return forms
}

func urlForms(s string) []string {
	strict := strings.ReplaceAll(url.QueryEscape(s), "+", "%20")
	return []string{
		strict, strings.ReplaceAll(strict, "%2F", "/"),
		url.QueryEscape(s), url.PathEscape(s), url.User(s).String(),
	}
}

// xmlForms covers Go's encoders, and Python's for text and for attributes.
func xmlForms(s string) []string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(s)) // a Builder takes every write
	text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(s)
	attribute := strings.NewReplacer(`"`, "&quot;", "\n", "&#10;").Replace(text)
	return []string{escaped.String(), html.EscapeString(s), text, attribute, strings.ReplaceAll(attribute, "'", "&apos;")}
}

func base64Forms(s string) []string {
	var forms []string
	for _, encoding := range []*base64.Encoding{
		base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding,
	} {
		forms = append(forms, encoding.EncodeToString([]byte(s)))
	}
	return forms
}

// base64Parts returns the characters that s alone decides when it is encoded
// within other text, such as the "user:token" of an Authorization header, at
// each of the three offsets that it can have.
func base64Parts(s string) []string {
	var parts []string
	for offset := range 3 {
		data := append(make([]byte, offset), s...)
		from, to := (offset*8+5)/6, len(data)*8/6
		parts = append(parts, base64.StdEncoding.EncodeToString(data)[from:to])
		parts = append(parts, base64.URLEncoding.EncodeToString(data)[from:to])
	}
	return parts
}

func base64Lines(s string) (lines []string) {
	for line := range slices.Chunk([]byte(base64Parts(s)[0]), base64Line) {
		lines = append(lines, string(line))
	}
	return lines
}
