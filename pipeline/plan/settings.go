package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// rules is raised when nightwheel builds or judges more strictly, so that no earlier night stands in for tonight.
const rules = 3

// settings leaves out the date, and keeps the rest of the version: a new tag on the same commit makes a new night.
func (p *Plan) settings() string {
	f, cfg := p.Facts, *p.Config
	cfg.Parallel = 0 // a runner's own matter
	all := []any{rules, cfg, f.Publish && len(cfg.Targets) > 0, f.ConfigCommit, f.Inputs, p.VersionOn("")}
	text, _ := json.Marshal(all) // all are plain values
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// VersionOn is the version that the run would have had on another date.
func (p *Plan) VersionOn(date string) string {
	return strings.Replace(p.Facts.Version, strings.ReplaceAll(p.Facts.Date, "-", ""),
		strings.ReplaceAll(date, "-", ""), 1)
}
