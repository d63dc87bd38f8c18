package wheel

import (
	"slices"
	"strings"
)

// headers is a METADATA or WHEEL file. Unlike net/mail it keeps every byte, so
// that an edit changes nothing but its own field.
type headers struct {
	// fields hold a line each, with its continuation lines and line ends.
	fields []string
	// body starts at the first empty line.
	body string
}

func parseHeaders(text string) headers {
	var h headers
	start, end := 0, 0
	for line := range strings.Lines(text) {
		if line == "\n" || line == "\r\n" {
			break
		}
		end += len(line)
		if end == len(text) || text[end] != ' ' && text[end] != '\t' {
			h.fields = append(h.fields, text[start:end])
			start = end
		}
	}
	h.body = text[end:]
	return h
}

func (h headers) bytes() []byte { return []byte(strings.Join(h.fields, "") + h.body) }

var unfold = strings.NewReplacer("\r", "", "\n", "")

// valueOf returns the field's value if it has that name.
func valueOf(field, name string) (string, bool) {
	key, value, _ := strings.Cut(field, ":")
	if !strings.EqualFold(key, name) {
		return "", false
	}
	return strings.TrimSpace(unfold.Replace(value)), true
}

func (h headers) all(name string) []string {
	var values []string
	for _, field := range h.fields {
		if value, ok := valueOf(field, name); ok {
			values = append(values, value)
		}
	}
	return values
}

// get joins the values of a repeated field, which then match no name or version.
func (h headers) get(name string) string { return strings.Join(h.all(name), ", ") }

// set puts values in the places of the fields of that name, one for one.
// Further values follow the last of them, and further fields are dropped.
func (h *headers) set(name string, values ...string) {
	left := len(h.all(name))
	var fields []string
	for _, field := range h.fields {
		old, ok := valueOf(field, name)
		if !ok {
			fields = append(fields, field)
			continue
		}
		count := min(1, len(values))
		if left--; left == 0 {
			count = len(values)
		}
		if slices.Equal(values[:count], []string{old}) {
			fields = append(fields, field)
		} else {
			for _, value := range values[:count] {
				fields = append(fields, name+": "+value+"\n")
			}
		}
		values = values[count:]
	}
	h.fields = fields
}
