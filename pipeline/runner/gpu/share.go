package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Share is the part of a box's GPUs that a run keeps to, in the vendors' own variables.
type Share struct {
	CUDA string `env:"CUDA_VISIBLE_DEVICES"`
	HIP  string `env:"HIP_VISIBLE_DEVICES"`
	ROCR string `env:"ROCR_VISIBLE_DEVICES"`
}

// Variables gives those that are set, as NAME=VALUE.
func (s Share) Variables() []string {
	all := []string{"CUDA_VISIBLE_DEVICES=" + s.CUDA, "HIP_VISIBLE_DEVICES=" + s.HIP, "ROCR_VISIBLE_DEVICES=" + s.ROCR}
	return slices.DeleteFunc(all, func(v string) bool { return strings.HasSuffix(v, "=") })
}

// Limits is whether the share leaves out any of a vendor's GPUs.
func (s Share) Limits(vendor string) bool {
	return vendor == "nvidia" && s.CUDA != "" || vendor == "amd" && s != Share{}
}

// amongAMD follows HIP, which counts among those that ROCr leaves, and reads CUDA's variable if its own is not set.
func (s Share) amongAMD(cards []Card) ([]Card, error) {
	cards, err := among(cards, s.ROCR)
	if err != nil {
		return nil, err
	}
	return among(cards, cmp.Or(s.HIP, s.CUDA))
}

// entries end at a negative one, as in -1 for no GPU at all.
func entries(list string) []string {
	found := []string{}
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); strings.HasPrefix(entry, "-") || entry == "NoDevFiles" {
			break
		} else if entry != "" && !slices.Contains(found, entry) {
			found = append(found, entry)
		}
	}
	return found
}

func among(cards []Card, list string) (picked []Card, _ error) {
	if list == "" {
		return cards, nil
	}
	for _, entry := range entries(list) {
		i, err := strconv.Atoi(entry)
		if err != nil {
			i = slices.IndexFunc(cards, func(c Card) bool { return strings.EqualFold(c.UUID, entry) })
		}
		if i < 0 || i >= len(cards) {
			return nil, fmt.Errorf("there is no GPU %s among the %d that %q chooses from: "+
				"mend the *_VISIBLE_DEVICES of the env file", entry, len(cards), list)
		}
		picked = append(picked, cards[i])
	}
	return picked, nil
}
