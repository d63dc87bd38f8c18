package site

import (
	"context"
	"path"
	"slices"
	"time"

	"nightwheel/pipeline/build/wheel"
)

const (
	healthDir = "health/"
	// Badge is the file by which a folder is known to hold a health page.
	Badge = "badge.svg"
)

// HealthDir is the folder of the store that belongs to the caller's health page.
func (s Site) HealthDir() string { return s.path(healthDir + wheel.Normalize(s.Identity) + "/") }

// Refresh brings the pages into line with what the store holds.
func (s Site) Refresh(ctx context.Context, now time.Time) error {
	st, err := s.open(ctx)
	if err != nil {
		return err
	}
	return st.write(ctx, now, func() error { return nil })
}

// healthPages names the projects that have one.
func (st *state) healthPages() (projects []string) {
	for name := range st.present {
		if is, _ := path.Match(healthDir+"*/"+Badge, name); is {
			projects = append(projects, path.Base(path.Dir(name)))
		}
	}
	slices.Sort(projects)
	return projects
}
