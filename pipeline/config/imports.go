package config

import "strings"

// SplitImports gives the modules that must import, or nil for the default, and those that the build does not offer.
func (s Suite) SplitImports() (wanted, notOffered []string) {
	if len(s.Imports) == 0 {
		return s.Imports, nil
	}
	for _, entry := range s.Imports {
		if module, negated := strings.CutPrefix(entry, "!"); negated {
			notOffered = append(notOffered, module)
		} else {
			wanted = append(wanted, module)
		}
	}
	return wanted, notOffered
}

// Offers reports whether the suite leaves a module among those that the build offers.
func (s Suite) Offers(module string) bool {
	_, notOffered := s.SplitImports()
	for _, other := range notOffered {
		if strings.HasPrefix(module+".", other+".") {
			return false
		}
	}
	return true
}
