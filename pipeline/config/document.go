package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// File is a file that the caller handed in.
type File struct {
	Name string
	Text []byte
}

// readFile reads no more of a file than it takes to see that it is too large.
func readFile(dir fs.FS, name string) (*File, error) {
	f, err := dir.Open(name)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(f, int64(MaxFileSize)+1))
	return &File{Name: name, Text: text}, errors.Join(err, f.Close())
}

var lineEnd = regexp.MustCompile(`\r\n?`)

// plain gives the file as UTF-8 with Unix line ends.
func (f *File) plain() ([]byte, error) {
	if Size(len(f.Text)) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %v", f.Name, MaxFileSize)
	}
	return f.decoded()
}

// decoded is plain without the limit.
func (f *File) decoded() ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), f.Text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return lineEnd.ReplaceAll(text, []byte("\n")), nil
}

// node is a TOML value that remembers what a Go map forgets: the order of its
// keys, its line, and how a number was written (3.10 is not 3.1).
type node struct {
	kind  unstable.Kind // Invalid if the file does not have this key
	text  string
	items []*node // of a list or a table
	byKey map[string]*node

	parent *node
	key    string // in a list, the index
	file   string
	line   int
}

// ReadTOML fills target from a file, with the limit, encodings and line numbers of a config.
func ReadTOML(dir fs.FS, name string, target any) error {
	file, err := readFile(dir, name)
	if err == nil {
		_, err = file.unmarshal(target)
	}
	return err
}

// unmarshal fills target, and gives the plain text.
func (f *File) unmarshal(target any) ([]byte, error) {
	text, err := f.plain()
	if err != nil {
		return nil, err
	}
	if err := toml.Unmarshal(text, target); err != nil {
		var at *toml.DecodeError
		if errors.As(err, &at) {
			line, column := at.Position()
			// The library names only the first byte of a character, such as a pasted no-break space or curly quote.
			row := bytes.Split(text, []byte("\n"))[line-1]
			if char, size := utf8.DecodeRune(row[min(column-1, len(row)):]); size > 1 {
				err = fmt.Errorf("TOML takes the character %#U only in quotes; "+
					"type a plain space, quote or letter in its place", char)
			}
			return nil, fmt.Errorf("%s:%d: %w", f.Name, line, err)
		}
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return text, nil
}

// parse gives the root table of a TOML file.
func parse(file *File) (*node, error) {
	// The parser below reads syntax alone; this also refuses keys that are given twice.
	text, err := file.unmarshal(new(any))
	if err != nil {
		return nil, err
	}

	root := &node{kind: unstable.Table, file: file.Name}
	b := builder{text: text, line: 1}
	var parser unstable.Parser
	parser.Reset(text)
	for table := root; parser.NextExpression(); {
		switch expr := parser.Expression(); expr.Kind {
		case unstable.Table:
			table = b.descend(root, expr.Key())
		case unstable.ArrayTable:
			list := b.descend(root, expr.Key())
			list.kind = unstable.Array
			table = b.add(list, strconv.Itoa(len(list.items)))
		default:
			b.set(b.descend(table, expr.Key()), expr.Value())
		}
	}
	return root, parser.Error()
}

// builder makes nodes in the order of the text, counting lines as it goes.
type builder struct {
	text         []byte
	offset, line int
}

func (b *builder) reach(n *unstable.Node) {
	if offset := int(n.Raw.Offset); offset > b.offset {
		b.line += bytes.Count(b.text[b.offset:offset], []byte("\n"))
		b.offset = offset
	}
}

func (b *builder) add(parent *node, key string) *node {
	n := &node{kind: unstable.Table, parent: parent, key: key, file: parent.file, line: b.line}
	if parent.byKey == nil {
		parent.byKey = map[string]*node{}
	}
	parent.items, parent.byKey[key] = append(parent.items, n), n
	return n
}

// descend follows a dotted key, adding the tables that it implies.
func (b *builder) descend(n *node, keys unstable.Iterator) *node {
	for keys.Next() {
		b.reach(keys.Node())
		if n.kind == unstable.Array {
			n = n.items[len(n.items)-1]
		}
		if key := string(keys.Node().Data); n.has(key) {
			n = n.get(key)
		} else {
			n = b.add(n, key)
		}
	}
	return n
}

func (b *builder) set(n *node, value *unstable.Node) {
	switch children := value.Children(); value.Kind {
	case unstable.InlineTable:
		for children.Next() {
			b.set(b.descend(n, children.Node().Key()), children.Node().Value())
		}
	case unstable.Array:
		n.kind = unstable.Array
		for children.Next() {
			b.reach(children.Node())
			b.set(b.add(n, strconv.Itoa(len(n.items))), children.Node())
		}
	default:
		n.kind, n.text = value.Kind, string(value.Data)
	}
}

func (n *node) has(key string) bool { return n.byKey[key] != nil }

func (n *node) absent() bool { return n.kind == unstable.Invalid }

// get follows keys. What the file lacks is an absent node, so that an error can still name it.
func (n *node) get(keys ...string) *node {
	for _, key := range keys {
		if n.has(key) {
			n = n.byKey[key]
		} else {
			n = &node{parent: n, key: key, file: n.file, line: n.line}
		}
	}
	return n
}

var bareKey = regexp.MustCompile(`^[\w-]+$`)

// path spells the node's whole key as TOML does.
func (n *node) path() string {
	if n.parent == nil {
		return n.key
	}
	above, key := n.parent.path(), n.key
	if !bareKey.MatchString(key) {
		key = strconv.Quote(key)
	}
	switch {
	case n.parent.kind == unstable.Array:
		return above + "[" + key + "]"
	case above == "":
		return key
	}
	return above + "." + key
}

// String says where the node is.
func (n *node) String() string {
	if n.line == 0 {
		return n.file + ": " + n.path()
	}
	return fmt.Sprintf("%s:%d: %s", n.file, n.line, n.path())
}

// layers are the tables that something inherits from, the most specific last.
type layers []*node

func (l layers) with(table *node) layers { return append(slices.Clip(l), table) }

// origin finds where a key got its value, or else where it should be given.
func (l layers) origin(keys ...string) *node {
	for _, table := range slices.Backward(l) {
		if n := table.get(keys...); !n.absent() {
			return n
		}
	}
	return l[len(l)-1].get(keys...)
}
