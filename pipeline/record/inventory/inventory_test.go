package inventory

import (
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// lane takes the packages of its image, install and suite, each as "NAME=VERSION ...".
func lane(image string, packages ...string) Lane {
	l := Lane{Name: "py"}
	for i, name := range []string{"image", "install", "box/unit"} {
		e := Environment{Name: name, Packages: map[string]string{}}
		for pin := range strings.FieldsSeq(packages[i]) {
			name, version, _ := strings.Cut(pin, "=")
			e.Packages[name] = version
		}
		l.Environments = append(l.Environments, e)
	}
	l.Environments[0].Image = image
	return l
}

func TestAPackageThatMovesBetweenEnvironmentsIsNeitherNewNorGone(t *testing.T) {
	const image = "the image a → b"
	for name, c := range map[string]struct {
		then, now    Lane
		moved, stops string
	}{
		"the same version": {lane("a", "", "", "six=1"), lane("a", "", "six=1", ""), "", ""},
		"another version":  {lane("a", "", "", "six=1"), lane("a", "", "six=2", ""), "six 1 → 2", "six 1 → 2"},
		"into the image":   {lane("a", "", "six=1", ""), lane("b", "six=1", "", ""), image, image},
		"out of the image": {lane("a", "six=1", "", ""), lane("b", "", "six=2", ""), image + "; six 1 → 2", image},
		"from two places":  {lane("a", "", "six=1", "six=2"), lane("b", "six=2", "", ""), image + "; six 1 → 2", image},
		"other packages": {
			lane("a", "", "", "old=1"), lane("a", "", "six=1", ""), "six 1 is new; old 1 is gone", "six 1 is new; old 1 is gone",
		},
	} {
		moved := strings.Join(Lanes{c.now}.MovedSince(Lanes{c.then}), "; ")
		expect.Equal(t, name, strings.ReplaceAll(moved, " (py)", ""), c.moved)

		stops := c.then.Towards(c.now)
		var changes []string
		for _, stop := range stops[1:] {
			changes = append(changes, stop.Change)
		}
		expect.Equal(t, name+": the stops", strings.Join(changes, "; "), c.stops)
		expect.Equal(t, name+": the way ends at the later night", stops[len(stops)-1].Has(c.now.Environments), true)
		expect.Equal(t, name+": the nights have the same environments", c.then.Has(c.now.Environments), false)
	}
}

func TestAVersionWithOtherBytesHasMoved(t *testing.T) {
	with := func(file string) Lane {
		l := lane("a", "", "six=1", "")
		l.Environments[1] = l.Environments[1].Plus(Environment{Files: map[string]string{"six": file}})
		return l
	}
	then, now := with("0a"), with("0b")
	expect.Equal(t, "what moved", Lanes{now}.MovedSince(Lanes{then}), []string{"six 1 is another file (py)"})
	expect.Equal(t, "the nights are alike", then.Has(now.Environments), false)
	expect.Equal(t, "the last stop", then.Towards(now)[1].Environments[1].Files, now.Environments[1].Files)
	expect.Equal(t, "a record that has no hashes is alike", lane("a", "", "six=1", "").Has(now.Environments), true)
}
