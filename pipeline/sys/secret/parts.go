package secret

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	pemBoundary = regexp.MustCompile(`^-----(BEGIN|END) [A-Z0-9 ]+-----$`)
	// publicBlock is handed to every peer, and so lies in other people's files too.
	publicBlock = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*(CERTIFICATE|PUBLIC KEY)-----.*?-----END [A-Z ]+-----`)
	// assignment matches a line of YAML, INI or a shell's variables.
	assignment = regexp.MustCompile(`^(?:- +|export +)?["']?([\w.-]+)["']?\s*(?::\s|=)\s*["']?([^=].*?)["']?,?$`)
)

const (
	// openSSHStart begins the first line of OpenSSH's keys, which is the same in all keys of a type.
	openSSHStart = "b3BlbnNzaC1rZXktdjE"
	// minKeyLine leaves out a key's short last line, which may hold only a comment and padding.
	minKeyLine = 40
	// minDocument is the length from which a text of several lines is distinct as a whole.
	minDocument = 24
)

// distinctParts gives what no other file would hold of a secret: the value itself, and the credentials inside a
// URL, a key file or a config. It leaves out what all such files share, such as a PEM header or "kind: Config".
func distinctParts(name, value string) (parts []string) {
	trimmed := strings.TrimSpace(value)
	var document map[string]any
	switch {
	case json.Unmarshal([]byte(trimmed), &document) == nil:
		parts = partsOfJSON(name, document)
	case strings.Contains(trimmed, "\n"):
		parts = partsOfLines(publicBlock.ReplaceAllString(trimmed, ""))
	case isDistinct(name, trimmed):
		return append(passwordOf(trimmed), value)
	}
	if len(parts) > 0 || isDocument(trimmed) && len(ownText(trimmed)) >= minDocument {
		parts = append(parts, value)
	}
	return sortedSet(parts)
}

func isDocument(value string) bool {
	return strings.Contains(value, "\n") || strings.HasPrefix(value, "{") && json.Valid([]byte(value))
}

// ownText leaves out certificates, the comments that a bundle has on them, and PEM's own lines.
func ownText(document string) (text string) {
	for line := range strings.Lines(publicBlock.ReplaceAllString(document, "")) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") && !pemBoundary.MatchString(line) {
			text += line
		}
	}
	return text
}

func passwordOf(value string) []string {
	if address, is := asURL(value); is {
		if password, _ := address.User.Password(); isDistinct("password", password) {
			return []string{password}
		}
	}
	return nil
}

func partsOfJSON(key string, value any) (parts []string) {
	switch value := value.(type) {
	case string:
		return partsOfField(key, value)
	case []any:
		for _, item := range value {
			parts = append(parts, partsOfJSON(key, item)...)
		}
	case map[string]any:
		for key, item := range value {
			parts = append(parts, partsOfJSON(key, item)...)
		}
	}
	return parts
}

func partsOfLines(text string) (parts []string) {
	inKey := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		field := assignment.FindStringSubmatch(line)
		switch {
		case pemBoundary.MatchString(line):
			inKey = strings.Contains(line, "BEGIN")
		case field != nil:
			parts = append(parts, partsOfField(field[1], field[2])...)
		case strings.HasPrefix(line, "#"), strings.HasPrefix(line, openSSHStart), inKey && len(line) < minKeyLine:
		case randomLength(line) >= 12 && !isCommon(line):
			parts = append(parts, line)
		}
	}
	return parts
}

// partsOfField asks more of a field than of a whole secret, since nobody has said that this one is secret.
func partsOfField(key, value string) []string {
	switch {
	case credentialName.MatchString(key), strings.Contains(value, "\n"):
		return distinctParts(key, value)
	case identityName.MatchString(key), strings.Contains(strings.ToLower(key), "cert"), randomLength(value) < 16:
		return passwordOf(value)
	}
	return distinctParts(key, value)
}
