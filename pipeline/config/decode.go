package config

import (
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/pelletier/go-toml/v2/unstable"
)

// shorthand is a table for which a plain string can stand.
type shorthand interface {
	// Shorthand names the key that gets the string.
	Shorthand() string
}

// keysOf gives a struct's settings, each under the name of its key.
func keysOf(t reflect.Type) []reflect.StructField {
	var keys []reflect.StructField
	for _, field := range reflect.VisibleFields(t) {
		if field.Name = field.Tag.Get("toml"); field.Name != "" && field.Name != "-" {
			keys = append(keys, field)
		}
	}
	return keys
}

// othersOf gives the map that takes the lists under all other keys, if a struct has one.
func othersOf(t reflect.Type) (reflect.StructField, bool) {
	for _, field := range reflect.VisibleFields(t) {
		if field.Tag.Get("others") != "" {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// into lays a node over the value that target points to. Tables merge and
// all else is replaced, and that is the whole of inheritance.
func (d *decoder) into(n *node, target any) {
	if !n.absent() {
		d.decode(n, reflect.ValueOf(target).Elem(), "")
	}
}

// intoEach is into for a table whose keys belong to several structs.
func (d *decoder) intoEach(n *node, parts ...any) {
	values := make([]reflect.Value, len(parts))
	for i, part := range parts {
		values[i] = reflect.ValueOf(part).Elem()
	}
	for _, item := range n.items {
		d.setting(item, item.key, values...)
	}
}

func (d *decoder) decode(n *node, v reflect.Value, tag reflect.StructTag) {
	switch target := v.Addr().Interface().(type) {
	case *string:
		*target = d.text(n, tag)
	case *bool:
		d.expect(n, unstable.Bool, "true or false")
		*target = n.text == "true"
	case *int, *int64:
		v.SetInt(d.integer(n, tag))
	case *time.Duration:
		*target = d.duration(n, tag)
	case *Size:
		*target = d.size(n)
	case *Secret:
		target.Name, target.Optional = strings.CutSuffix(d.text(n, ""), "?")
		d.check(n, target.Name, `is:"secret"`)
	case *Platform, *Target:
		d.expect(n, unstable.Table, "a table") // their keys are read once their kind is known
	default:
		d.composite(n, v, tag)
	}
}

// composite never writes through a pointer, list or map that v had: others may have inherited it.
func (d *decoder) composite(n *node, v reflect.Value, tag reflect.StructTag) {
	switch v.Kind() {
	case reflect.Pointer:
		fresh := reflect.New(v.Type().Elem())
		if !v.IsNil() {
			fresh.Elem().Set(v.Elem())
		}
		d.decode(n, fresh.Elem(), tag)
		v.Set(fresh)
	case reflect.Slice:
		d.list(n, v, tag)
	case reflect.Map:
		d.table(n, v, tag)
	default:
		d.settings(n, v)
	}
}

func (d *decoder) list(n *node, v reflect.Value, tag reflect.StructTag) {
	items := n.items
	if n.kind == unstable.String && tag.Get("lone") != "" {
		items = []*node{n}
	} else if !d.expect(n, unstable.Array, "a list in [ ]") {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, v.Index(i), tag)
	}
}

func (d *decoder) table(n *node, v reflect.Value, tag reflect.StructTag) {
	if !d.expect(n, unstable.Table, "a table") {
		return
	}
	merged := reflect.MakeMap(v.Type())
	for key, value := range v.Seq2() {
		merged.SetMapIndex(key, value)
	}
	for _, item := range n.items {
		d.check(item, item.key, tag)
		value := reflect.New(v.Type().Elem()).Elem()
		d.decode(item, value, valueTag(tag))
		merged.SetMapIndex(reflect.ValueOf(item.key), value)
	}
	v.Set(merged)
}

// valueTag gives the tags of a table's values.
func valueTag(table reflect.StructTag) reflect.StructTag {
	return reflect.StructTag(`is:"scalar" min:"` + table.Get("min") + `"`)
}

func (d *decoder) settings(n *node, v reflect.Value) {
	if short, ok := v.Interface().(shorthand); ok && n.kind == unstable.String {
		d.setting(n, short.Shorthand(), v)
	} else if d.expect(n, unstable.Table, "a table") {
		for _, item := range n.items {
			d.setting(item, item.key, v)
		}
	}
}

// setting decodes n into the first field of the structs that has this key.
func (d *decoder) setting(n *node, name string, structs ...reflect.Value) {
	var valid []string
	for _, v := range structs {
		for _, key := range keysOf(v.Type()) {
			if key.Name == name {
				d.decode(n, v.FieldByIndex(key.Index), key.Tag)
				return
			}
			valid = append(valid, key.Name)
		}
	}
	if others, open := othersOf(structs[0].Type()); open && n.kind == unstable.Array {
		d.table(&node{kind: unstable.Table, items: []*node{n}}, structs[0].FieldByIndex(others.Index), "")
	} else if n.kind == unstable.Table && strings.IndexAny(name, "0123456789") == 0 {
		d.fail(n, "a name with a dot needs quotes, as in %q", n.parent.key+"."+name)
	} else {
		d.unknown(n, "key", name, valid)
	}
}

// text lets a number or boolean, just as it was written, be a table's value or a Python version.
func (d *decoder) text(n *node, tag reflect.StructTag) string {
	switch scalar := tag.Get("is") == "scalar" || tag.Get("is") == "python"; {
	case scalar && (n.kind == unstable.Integer || n.kind == unstable.Float || n.kind == unstable.Bool):
		return d.check(n, strings.ReplaceAll(n.text, "_", ""), tag)
	case scalar && n.kind == unstable.Table:
		d.fail(n, "want text in quotes, got a table; a key with a dot needs quotes too")
	case d.expect(n, unstable.String, "text in quotes"):
		return d.check(n, n.text, tag)
	}
	return n.text
}

func (d *decoder) integer(n *node, tag reflect.StructTag) int64 {
	if !d.expect(n, unstable.Integer, "a whole number") {
		return 0
	}
	value, _ := strconv.ParseInt(n.text, 0, 64) // parse has checked it
	if least, _ := bound(tag, "min"); value < least {
		d.fail(n, "%d is less than %d", value, least)
	}
	if most, bounded := bound(tag, "max"); bounded && value > most {
		d.fail(n, "%d is more than %d", value, most)
	}
	return value
}

func bound(tag reflect.StructTag, name string) (int64, bool) {
	value, err := strconv.ParseInt(tag.Get(name), 10, 64)
	return value, err == nil
}

func (d *decoder) duration(n *node, tag reflect.StructTag) time.Duration {
	const want = `a duration such as "90s", "5m" or "1h30m"`
	d.expect(n, unstable.String, want)
	value, err := time.ParseDuration(n.text)
	if least, _ := bound(tag, "min"); err != nil {
		d.fail(n, "want %s, got %q", want, n.text)
	} else if int64(value) < least {
		d.fail(n, "%q is too short; give a time above zero", n.text)
	}
	return value
}

func (d *decoder) size(n *node) Size {
	const want = `a size such as "100MB" or "32g"`
	if n.kind == unstable.Integer {
		return Size(d.integer(n, `min:"1"`))
	}
	d.expect(n, unstable.String, want)
	value, err := units.RAMInBytes(n.text)
	if err != nil || value <= 0 {
		d.fail(n, "want %s, got %q", want, n.text)
	}
	return Size(value)
}

// expect never quotes text, which may be a credential in the wrong place.
func (d *decoder) expect(n *node, kind unstable.Kind, want string) bool {
	if n.kind == kind {
		return true
	}
	got := n.text
	switch n.kind {
	case unstable.String:
		got = "text"
	case unstable.Array:
		got = "a list"
	case unstable.Table:
		got = "a table"
	}
	d.fail(n, "want %s, got %s", want, got)
	return false
}
