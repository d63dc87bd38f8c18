package gpu

import (
	"slices"
	"strconv"
	"strings"
)

// NewerGlibc reports whether the glibc version need, such as "2.38", is above have.
func NewerGlibc(need, have string) bool {
	return slices.Compare(numbers(need), numbers(have)) > 0
}

// numbers returns major, minor and patch, with 0 for what is missing or no number.
func numbers(version string) []int {
	parts := make([]int, 3)
	for i, part := range strings.SplitN(version, ".", len(parts)) {
		parts[i], _ = strconv.Atoi(part)
	}
	return parts
}
