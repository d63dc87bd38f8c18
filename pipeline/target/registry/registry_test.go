package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"nightwheel/images"
	"nightwheel/pipeline/build"
	"nightwheel/pipeline/gate"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/sys/container"
	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/target"
	"nightwheel/pipeline/target/site"
)

// server is a registry of images that are nothing but their labels.
type server struct {
	container.Engine
	images map[string]image
	outage error
}

type image struct {
	container.Container
	server *server
	labels map[string]string
}

func (s *server) For(string) container.Engine { return s }

func (s *server) Resolve(_ context.Context, address string, _ container.Login) (string, error) {
	held, ok := s.images[address]
	if s.outage != nil || !ok {
		return "", cmp.Or(s.outage, errors.New("not found"))
	}
	return address + "@" + fmt.Sprint(held.labels), nil
}

func (s *server) Pull(_ context.Context, address string, _ container.Login) (container.Container, string, error) {
	return s.images[address], address, nil
}

func (i image) With(change container.Change) container.Container {
	i.labels = maps.Clone(i.labels)
	maps.Copy(i.labels, change.Labels)
	return i
}

func (i image) Label(_ context.Context, name string) (string, error) { return i.labels[name], nil }

func (i image) Push(_ context.Context, address string, _ container.Login) (string, error) {
	digest := fmt.Sprint(i.labels)
	i.server.images[address], i.server.images["kern@"+digest] = i, i
	return address + "@" + digest, nil
}

// night stages a build of that date, and gives the function that concludes it.
func (s *server) night(t *testing.T, date string) func(gate.Verdict) error {
	r := registry{Keys: &Keys{Image: "kern", Tags: []string{"{date}", "any"}, MovingTags: []string{"nightly"}}, facts: plan.Facts{Date: date}, engine: s}
	lane := build.Lane{Runtime: images.Image{Container: image{server: s, labels: map[string]string{}}}}
	lane.Name = "py312"
	staged, err := r.Stage(t.Context(), build.Result{Lane: lane})
	return func(v gate.Verdict) error {
		if err == nil {
			_, err = r.Conclude(t.Context(), []target.Staged{staged}, v)
		}
		return err
	}
}

// at gives the date and the status of a tag's image.
func (s *server) at(tag string) string {
	labels := s.images["kern:"+tag].labels
	date, _, _ := strings.Cut(labels[build.OrderLabel], " ")
	return strings.TrimSpace(date + " " + labels[statusKey])
}

var promote = gate.Verdict{Verdict: site.Verdict{Passed: true, Promote: true}}

func TestAnImageSaysHowItsNightEnded(t *testing.T) {
	for want, verdict := range map[string]gate.Verdict{
		"promoted": promote,
		"passed":   {Verdict: site.Verdict{Passed: true}},
		"failed":   {Failed: true},
		"staged":   {},
		"yanked":   {Verdict: promote.Verdict, Yanked: []string{"py312"}},
	} {
		s := &server{images: map[string]image{}}
		conclude := s.night(t, "25")
		expect.Same(t, s.at("25"), "25 staged")
		expect.NoError(t, conclude(verdict))
		expect.Same(t, s.at("25"), "25 "+want)
		expect.Equal(t, want+" moves the moving tag", s.at("nightly") != "", want == "promoted")
	}
}

func TestOnlyAPromotionTakesATagAndNotFromANewerOne(t *testing.T) {
	s := &server{images: map[string]image{}}
	slow := s.night(t, "25")
	expect.NoError(t, s.night(t, "25")(promote))
	expect.NoError(t, slow(gate.Verdict{Failed: true}))
	expect.NoError(t, s.night(t, "25")(gate.Verdict{Failed: true}))
	expect.NoError(t, s.night(t, "24")(promote))
	expect.List(t, []string{s.at("25"), s.at("any"), s.at("nightly"), s.at("24")}, "25 promoted", "25 promoted", "25 promoted", "24 promoted")

	s = &server{images: map[string]image{}}
	expect.NoError(t, s.night(t, "26")(gate.Verdict{Failed: true}))
	expect.NoError(t, s.night(t, "25")(promote))
	expect.Same(t, s.at("any"), "25 promoted")

	// An older release set no status.
	delete(s.images["kern:nightly"].labels, statusKey)
	s.images["kern@"+fmt.Sprint(s.images["kern:nightly"].labels)] = s.images["kern:nightly"]
	expect.NoError(t, s.night(t, "23")(promote))
	expect.Same(t, s.at("nightly"), "25")
}

func TestAnOutageDoesNotPassForAFreeTag(t *testing.T) {
	s := &server{images: map[string]image{}, outage: errors.New("503 Service Unavailable")}
	expect.Error(t, s.night(t, "25")(promote), "cannot tell what kern:25 holds", "503")

	s.outage = nil
	conclude := s.night(t, "25")
	s.outage = errors.New("401 Unauthorized")
	expect.Error(t, conclude(promote), "cannot tell what kern:25 holds")
	expect.Same(t, s.at("nightly"), "")
}

func TestAReleaseKeepsItsImageAndABackportLeavesTheMovingTag(t *testing.T) {
	s := &server{images: map[string]image{}}
	for i, version := range []string{"2.0", "1.9.1", "2.1rc1", "2.0"} {
		facts := plan.Facts{Date: fmt.Sprint(20 + i), Version: version, Tag: "v" + version}
		r := registry{Keys: &Keys{Image: "kern", Tags: []string{"{version}"}, MovingTags: []string{"stable"}}, facts: facts, engine: s}
		lane := build.Lane{Runtime: images.Image{Container: image{server: s, labels: map[string]string{}}}}
		lane.Version = version
		staged, err := r.Stage(t.Context(), build.Result{Lane: lane})
		expect.NoError(t, err)
		_, err = r.Conclude(t.Context(), []target.Staged{staged}, promote)
		expect.NoError(t, err)
	}
	expect.List(t, []string{s.at("2.0"), s.at("1.9.1"), s.at("stable")}, "20 promoted", "21 promoted", "20 promoted")
}

// publish takes a commit's lanes through a run that passes. Its config has py311 too.
func (s *server) publish(t *testing.T, facts plan.Facts, names ...string) (target.Concluded, error) {
	keys := &Keys{Image: "kern", Tags: []string{"{version}-{lane}"}, MovingTags: []string{"nightly-{lane}"}}
	r, all := registry{Keys: keys, facts: facts, engine: s}, []target.Staged{}
	laneOf := func(name string) build.Lane {
		lane := build.Lane{Runtime: images.Image{Container: image{server: s, labels: map[string]string{}}}}
		lane.Name, lane.Version = name, facts.Version
		return lane
	}
	for _, name := range append(names, "py311") {
		r.lanes = append(r.lanes, laneOf(name).Planned())
	}
	for _, name := range names {
		staged, err := r.Stage(t.Context(), build.Result{Lane: laneOf(name)})
		if all = append(all, staged); err != nil {
			return target.Concluded{}, err
		}
	}
	return r.Conclude(t.Context(), all, promote)
}

func TestADateThatHasNotComeDoesNotHoldAMovingTag(t *testing.T) {
	s := &server{images: map[string]image{}}
	expect.NoError(t, s.night(t, "2272-01-06")(promote))
	expect.NoError(t, s.night(t, "2026-01-07")(promote))
	expect.Same(t, s.at("nightly"), "2026-01-07 promoted")
}

func TestAVersionHasTheImagesOfOneCommit(t *testing.T) {
	for _, tag := range []string{"", "v1.0"} {
		s := &server{images: map[string]image{}}
		first := plan.Facts{Date: "2026-01-05", Version: "1.0", Tag: tag, Commit: "aaaaaaa"}
		second := first
		second.Commit = "bbbbbbb"
		_, err := s.publish(t, first, "py311")
		expect.NoError(t, err)

		done, err := s.publish(t, second, "py312")
		if tag == "" {
			expect.NoError(t, err)
			expect.Contains(t, done.Notes[0], "users keep getting 1.0 from commit aaaaaaa", "next date")
		} else {
			expect.Error(t, err, "released from commit aaaaaaa", "tag a new version")
		}
		expect.Same(t, []any{done.Promoted, s.at("1.0-py312"), s.at("nightly-py312")}, []any{false, "", ""})

		done, err = s.publish(t, first, "py311", "py312")
		expect.Same(t, []any{err, done.Promoted, s.at("1.0-py312")}, []any{nil, true, "2026-01-05 promoted"})
	}
}

func TestARegistryThatGotNoImageHasNotPromoted(t *testing.T) {
	done, err := (&server{}).publish(t, plan.Facts{Version: "1.0", Commit: "aaaaaaa"})
	expect.Same(t, []any{err, done.Promoted}, []any{nil, false})
}
