package scaffold

import (
	"regexp"
	"strings"

	"nightwheel/pipeline/plan/version"
)

var markerToken = regexp.MustCompile(quoted + `|[()]|[<>=!~]+|not\s+in\b|[\w.]+`)

// markerHolds evaluates an environment marker of PEP 508 for CPython on Linux and x86-64, with no extra.
func markerHolds(text, python string) bool {
	m := marker{tokens: markerToken.FindAllString(text, -1), values: map[string]string{
		// A lane gets a late patch release of its Python.
		"python_version": python, "python_full_version": python + ".99", "implementation_version": python + ".99",
		"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix", "platform_machine": "x86_64",
		"implementation_name": "cpython", "platform_python_implementation": "CPython",
	}}
	return len(m.tokens) == 0 || m.or()
}

type marker struct {
	tokens []string
	values map[string]string
}

func (m *marker) next() (token string) {
	if len(m.tokens) > 0 {
		token, m.tokens = m.tokens[0], m.tokens[1:]
	}
	return token
}

func (m *marker) takes(token string) bool {
	return len(m.tokens) > 0 && m.tokens[0] == token && m.next() != ""
}

func (m *marker) or() bool {
	holds := m.and()
	for m.takes("or") {
		holds = m.and() || holds
	}
	return holds
}

func (m *marker) and() bool {
	holds := m.comparison()
	for m.takes("and") {
		holds = m.comparison() && holds
	}
	return holds
}

func (m *marker) comparison() bool {
	if m.takes("(") {
		holds := m.or()
		m.takes(")")
		return holds
	}
	left, operator, right := m.value(), m.next(), m.value()
	switch {
	case strings.HasSuffix(operator, "in"):
		return strings.Contains(right, left) == (operator == "in")
	case version.Valid(left):
		return version.Satisfies(left, operator+right)
	case operator == "!=":
		return left != right
	}
	return left == right
}

func (m *marker) value() string {
	token := m.next()
	if quotedText.MatchString(token) {
		return token[1 : len(token)-1]
	}
	return m.values[token]
}
