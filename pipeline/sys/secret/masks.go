package secret

import "strings"

const (
	// From these lengths on a fragment is masked: any, and one that lies within a random run of letters and digits.
	// pytest leaves 12 characters at either end of a long value, less those of a prefix such as "Bearer ".
	longFragment, randomFragment = 12, 8
)

// Masks gives the texts that are hidden even in data which is read again, such as a JUnit file or a metric's name:
// all that a scan looks for, the long fragments of that, and a weak password. Forms has more, for logs.
func Masks(name, value string) (masks []string) {
	if isPassword(name, strings.TrimSpace(value)) {
		masks = encodings(value)
	}
	for _, part := range distinctParts(name, value) {
		forms := encodings(part)
		masks = append(masks, forms...)
		if part = strings.TrimSpace(part); isDocument(part) || len(part) < longFragment {
			continue
		}
		// A URL shares its host and its words with others that are no secret.
		if address, isURL := asURL(part); isURL {
			part, forms = strings.Replace(part, address.Host, "/", 1), nil
		}
		for _, piece := range randomPieces(part) {
			masks = append(masks, fragments(piece, randomFragment)...)
		}
		for _, form := range forms {
			masks = append(masks, fragments(form, longFragment)...)
		}
	}
	return sortedSet(masks)
}

// fragments leaves out those that could be padding or a measurement.
func fragments(text string, size int) (all []string) {
	for start := 0; start+size <= len(text); start++ {
		if fragment := text[start : start+size]; variety(fragment) > size/2 && letter.MatchString(fragment) {
			all = append(all, fragment)
		}
	}
	return all
}
