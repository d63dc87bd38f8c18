package config

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
)

var update = flag.Bool("update", false, "rewrite nightwheel.schema.json and the tables of docs/config.md")

// wantCurrent compares a file with what is generated for it, or with -update rewrites it.
func wantCurrent(t *testing.T, path, text string) {
	t.Helper()
	if *update {
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	if read(t, path) != text {
		t.Errorf("%s is out of date; run go test ./pipeline/config -update", filepath.Base(path))
	}
}

func TestSchemaIsCurrent(t *testing.T) {
	text, err := json.MarshalIndent(generateSchema(t), "", "  ")
	expect.NoError(t, err)
	wantCurrent(t, "../../nightwheel.schema.json", string(text)+"\n")
}

// schema is the part of JSON Schema draft 7, which TOML editors read, that the config needs.
type schema struct {
	Draft       string            `json:"$schema,omitempty"`
	Ref         string            `json:"$ref,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        any               `json:"type,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Minimum     *int64            `json:"minimum,omitempty"`
	Maximum     *int64            `json:"maximum,omitempty"`
	AllOf       []schema          `json:"allOf,omitempty"`
	AnyOf       []schema          `json:"anyOf,omitempty"`
	If          *schema           `json:"if,omitempty"`
	Then        *schema           `json:"then,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Keys        *schema           `json:"propertyNames,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Others      any               `json:"additionalProperties,omitempty"`
	Definitions map[string]schema `json:"definitions,omitempty"`
}

type generator struct {
	t           *testing.T
	comments    comments
	definitions map[string]schema
	types       map[string]reflect.Type
}

func generateSchema(t *testing.T) schema {
	t.Helper()
	g := generator{t, fieldComments(t), map[string]schema{}, map[string]reflect.Type{}}
	root := g.object(reflect.TypeFor[layout]())
	root.Draft, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", configFile, g.definitions
	return root
}

// comments are those of the keys' fields, by package.Type.Field. The schema and the manual both quote them.
type comments map[string]string

func (c comments) of(t reflect.Type, key reflect.StructField) string {
	for _, embedded := range key.Index[:len(key.Index)-1] {
		t = t.Field(embedded).Type
	}
	return c[t.String()+"."+t.Field(key.Index[len(key.Index)-1]).Name]
}

func fieldComments(t *testing.T) comments {
	t.Helper()
	comments := comments{}
	paths, _ := filepath.Glob("*.go")
	ofKinds, _ := filepath.Glob("../[rt]*/*/*.go") // the runners and the targets
	paths = append(paths, ofKinds...)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		var owner string
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.TypeSpec:
				owner = file.Name.Name + "." + n.Name.Name
			case *ast.Field:
				if n.Tag != nil && n.Doc != nil {
					comments[owner+"."+n.Names[0].Name] = strings.Join(strings.Fields(n.Doc.Text()), " ")
				}
			}
		}
	}
	return comments
}

func (g generator) object(t reflect.Type) schema {
	s := schema{Type: "object", Properties: map[string]schema{}, Others: false}
	for _, key := range keysOf(t) {
		property := g.of(key.Type, key.Tag)
		if property.Ref != "" { // draft 7 ignores what stands beside a $ref
			property = schema{AllOf: []schema{property}}
		}
		property.Description = g.comments.of(t, key)
		s.Properties[key.Name] = property
	}
	if others, open := othersOf(t); open {
		s.Others = g.of(others.Type.Elem(), valueTag(""))
	}
	return s
}

func (g generator) of(t reflect.Type, tag reflect.StructTag) schema {
	switch t {
	case reflect.TypeFor[time.Duration]():
		return schema{Type: "string", Pattern: `^(0|([0-9.]+(h|m|s|ms|us|µs|ns))+)$`}
	case reflect.TypeFor[Size]():
		return schema{Type: []string{"string", "integer"}}
	case reflect.TypeFor[Secret]():
		return schema{Type: "string", Pattern: `^` + identifier + `\??$`}
	}
	switch t.Kind() {
	case reflect.String:
		return textSchema(tag)
	case reflect.Bool:
		return schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		least, _ := bound(tag, "min")
		s := schema{Type: "integer", Minimum: &least}
		if most, bounded := bound(tag, "max"); bounded {
			s.Maximum = &most
		}
		return s
	case reflect.Pointer:
		return g.of(t.Elem(), tag)
	case reflect.Slice:
		list := schema{Type: "array", Items: new(g.of(t.Elem(), tag))}
		if tag.Get("lone") != "" {
			return schema{AnyOf: []schema{*list.Items, list}}
		}
		return list
	case reflect.Map:
		table := schema{Type: "object", Others: g.of(t.Elem(), valueTag(tag))}
		if tag.Get("enum") != "" {
			table.Keys = new(textSchema(tag))
		}
		return table
	}
	// Two packages may each have a type of one name.
	name := strings.ToLower(strings.TrimPrefix(t.String(), "config."))
	if other, taken := g.types[name]; taken && other != t {
		g.t.Fatalf("the schema would have one definition for both %s and %s", other, t)
	}
	g.types[name] = t
	g.definitions[name] = g.withKinds(t, g.object(t))
	ref := schema{Ref: "#/definitions/" + name}
	if t.Implements(reflect.TypeFor[shorthand]()) {
		return schema{AnyOf: []schema{{Type: "string"}, ref}}
	}
	return ref
}

// withKinds adds the keys of every runner to a platform, and those of every type to a target.
func (g generator) withKinds(t reflect.Type, s schema) schema {
	switch t {
	case reflect.TypeFor[Platform]():
		for _, newKeys := range TestKinds.Runners {
			for key, property := range g.object(reflect.TypeOf(newKeys()).Elem()).Properties {
				g.addKey(s, key, property)
			}
		}
	case reflect.TypeFor[Target]():
		common, types := slices.Sorted(maps.Keys(s.Properties)), s.Properties["type"]
		s.Required = []string{"type"}
		for _, kind := range TestKinds.Targets {
			own := g.object(reflect.TypeOf(kind.New(Site{}, CI{})).Elem()).Properties
			for key, property := range own {
				property.Description = kind.Type + ": " + property.Description
				g.addKey(s, key, property)
			}
			types.Enum = append(types.Enum, kind.Type)
			s.AllOf = append(s.AllOf, schema{
				If:   &schema{Required: s.Required, Properties: map[string]schema{"type": {Enum: []string{kind.Type}}}},
				Then: &schema{Keys: &schema{Enum: slices.Concat(common, slices.Sorted(maps.Keys(own)))}},
			})
		}
		s.Properties["type"] = types
	}
	return s
}

// addKey lets kinds share a key only if they take the same values for it, since the table has one entry for each.
func (g generator) addKey(table schema, key string, property schema) {
	if other, taken := table.Properties[key]; taken {
		property.Description = other.Description + "\n" + property.Description
		if other.Description = property.Description; !reflect.DeepEqual(other, property) {
			g.t.Errorf("two kinds take different values for the key %s", key)
		}
	}
	table.Properties[key] = property
}

// textSchema asks for quotes around a Python version: other readers of the file take 3.10 for 3.1.
func textSchema(tag reflect.StructTag) schema {
	if tag.Get("is") == "scalar" {
		return schema{Type: []string{"string", "number", "boolean"}}
	}
	return schema{Type: "string", Enum: strings.FieldsFunc(tag.Get("enum"), func(r rune) bool { return r == ',' })}
}
