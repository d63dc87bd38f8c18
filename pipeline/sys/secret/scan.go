package secret

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
)

// Scanner looks for a call's secrets in files, and in all that is packed into them.
// It is safe for concurrent use. A nil Scanner has nothing to look for.
type Scanner struct {
	matcher *Matcher
	// names has the secret of each of the matcher's texts.
	names []string
	// scratch is a folder for large zip files that lie inside others.
	scratch string
	buffers sync.Pool
	// verdicts has those of Once, by key.
	verdicts sync.Map
}

// NewScanner takes the values by name. It gives nil if none of them can be told from ordinary text.
func NewScanner(secrets map[string]string, scratch string) *Scanner {
	s := &Scanner{scratch: scratch}
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		var own []string
		for _, part := range distinctParts(name, secrets[name]) {
			for _, form := range encodings(part) {
				own = append(own, string(appendUnbroken(nil, []byte(form))))
			}
		}
		own = sortedSet(own)
		texts, s.names = append(texts, own...), append(s.names, slices.Repeat([]string{name}, len(own))...)
	}
	if len(texts) == 0 {
		return nil
	}
	s.matcher = NewMatcher(texts)
	s.buffers.New = func() any { return new(make([]byte, 0, s.matcher.longest+chunkSize)) }
	return s
}

// Leak is the error for a file that holds a secret.
type Leak struct {
	// Secret is its name. Path leads from the file that was scanned to the one inside it.
	Secret string
	Path   []string
}

// Error may quote a file that is named after the secret, so it must pass the redactor as all errors do.
func (l *Leak) Error() string {
	inward := slices.Clone(l.Path)
	slices.Reverse(inward)
	return fmt.Sprintf("the secret %s is in %s", l.Secret, strings.Join(inward, ", inside "))
}

// File gives a *Leak if the file at path holds a secret, and another error if that cannot be told.
// Messages call it name.
func (s *Scanner) File(name, path string) error {
	if s == nil {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return s.Section(name, io.NewSectionReader(file, 0, info.Size()))
}

// Section is File for one that is open.
func (s *Scanner) Section(name string, content *io.SectionReader) error {
	if s == nil {
		return nil
	}
	return s.newWalk(content.Size()).top(name, content)
}

// Text looks in a text, such as an image's variables.
func (s *Scanner) Text(name, text string) error {
	if s == nil {
		return nil
	}
	return s.find(appendUnbroken(nil, []byte(text))).in([]string{name})
}

// Once remembers the outcome of a scan under a key that stands for the content, such as its hash.
func (s *Scanner) Once(key string, scan func() error) error {
	if s == nil {
		return nil
	}
	verdict, _ := s.verdicts.LoadOrStore(key, sync.OnceValue(scan))
	return verdict.(func() error)()
}

// IsLeak tells a secret that was found from a scan that failed.
func IsLeak(err error) bool { return errors.As(err, new(*Leak)) }

// finding is the name of a secret, or empty.
type finding string

func (f finding) in(path []string) error {
	if f == "" {
		return nil
	}
	return &Leak{string(f), slices.Clone(path)}
}

func (s *Scanner) find(unbroken []byte) finding {
	for _, text := range s.matcher.All(unbroken) {
		return finding(s.names[text])
	}
	return ""
}

// appendUnbroken leaves out the line ends, so that a secret is found however it was wrapped.
func appendUnbroken(to, data []byte) []byte {
	start := len(to)
	to = appendWithout(to, data, '\n')
	if bytes.IndexByte(to[start:], '\r') < 0 {
		return to
	}
	return appendWithout(to[:start], to[start:], '\r')
}

func appendWithout(to, data []byte, unwanted byte) []byte {
	for {
		i := bytes.IndexByte(data, unwanted)
		if i < 0 {
			return append(to, data...)
		}
		to, data = append(to, data[:i]...), data[i+1:]
	}
}

const chunkSize = 64 << 10

// search is a writer that looks for secrets in a stream.
type search struct {
	*Scanner
	// held has the end of what was searched, in which a secret may have begun, and then what is still to search.
	held  *[]byte
	found finding
}

func (s *Scanner) newSearch() *search { return &search{Scanner: s, held: s.buffers.Get().(*[]byte)} }

func (s *search) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0 && s.found == ""; {
		held := *s.held
		n := min(len(rest), cap(held)-len(held))
		if held, rest = appendUnbroken(held, rest[:n]), rest[n:]; len(held) == cap(held) {
			s.found = s.find(held)
			held = held[:copy(held, held[chunkSize:])]
		}
		*s.held = held
	}
	return len(p), nil
}

func (s *search) close() finding {
	if s.found == "" {
		s.found = s.find(*s.held)
	}
	*s.held = (*s.held)[:0]
	s.buffers.Put(s.held)
	return s.found
}
