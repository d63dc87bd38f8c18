package secret

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

const mask = "***"

// Redactor replaces secrets with ***. It is safe for concurrent use.
type Redactor struct {
	// hidden is one of the other two.
	hidden, inLogs, inData *hiddenTexts
}

// hiddenTexts are sorted.
type hiddenTexts struct {
	texts   []string
	matcher *Matcher
}

func hide(texts []string) *hiddenTexts {
	texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	return &hiddenTexts{texts, NewMatcher(texts)}
}

// NewNamedRedactor hides each secret, each long line and fragment of it, and its JSON, URL,
// XML and base64 forms. It ignores secrets that are empty or all white space.
func NewNamedRedactor(secrets map[string]string) *Redactor {
	var forms, masks []string
	for name, value := range secrets {
		forms, masks = append(forms, Forms(value)...), append(masks, Masks(name, value)...)
	}
	inLogs := hide(append(forms, masks...))
	return &Redactor{inLogs, inLogs, hide(masks)}
}

// NewRedactor takes each of the secrets for a password.
func NewRedactor(secrets ...string) *Redactor {
	named := map[string]string{}
	for i, value := range secrets {
		named[fmt.Sprint(i, "_PASSWORD")] = value
	}
	return NewNamedRedactor(named)
}

// ForData is the redactor for what a program reads again. It leaves a value such as "true" or "1" alone,
// since masking that would change what a report says.
func (r *Redactor) ForData() *Redactor { return &Redactor{r.inData, r.inLogs, r.inData} }

// ForLogs is the redactor for what only people read. It hides every value, however short.
func (r *Redactor) ForLogs() *Redactor { return &Redactor{r.inLogs, r.inLogs, r.inData} }

// String returns text without the secrets.
func (r *Redactor) String(text string) string {
	var out strings.Builder
	w := r.Writer(&out)
	_, _ = io.WriteString(w, text) // a Builder takes every write
	_ = w.Close()
	return out.String()
}

// Error returns err without the secrets, or nil for nil. The result answers
// errors.Is, but cannot be unwrapped, which would give the secrets back.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	return &redactedError{r.String(err.Error()), err}
}

type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string        { return e.text }
func (e *redactedError) Is(target error) bool { return errors.Is(e.cause, target) }

// Writer returns a writer that passes all but the secrets on to out. It holds
// back only what may be the start of one, until Close, which leaves out open.
func (r *Redactor) Writer(out io.Writer) io.WriteCloser {
	return &redactingWriter{hiddenTexts: r.hidden, out: out}
}

// redactingWriter marks the bytes of every match and writes one mask for each
// run of marks, so that secrets that overlap leave nothing of each other.
type redactingWriter struct {
	*hiddenTexts
	out io.Writer

	mu sync.Mutex
	// held is not yet written, and secret has a mark for each byte of it.
	held   []byte
	secret []bool
	// masking is whether the last byte that left was marked.
	masking bool
}

func (w *redactingWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	written := 0
	for chunk := range slices.Chunk(p, 32<<10) {
		w.held = append(w.held, chunk...)
		w.secret = append(w.secret, make([]bool, len(chunk))...)
		w.mark()
		if err := w.release(w.decided()); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

func (w *redactingWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.release(len(w.held))
}

func (w *redactingWriter) mark() {
	for start, text := range w.matcher.All(w.held) {
		for i := range len(w.texts[text]) {
			w.secret[start+i] = true
		}
	}
}

// decided returns how many of the held bytes no later write can make part of a secret.
func (w *redactingWriter) decided() int {
	end := string(w.held[max(0, len(w.held)-w.matcher.Longest()):])
	for ; end != ""; end = end[1:] {
		// The texts that go on from end come right after it.
		i, whole := slices.BinarySearch(w.texts, end)
		if whole {
			i++
		}
		if i < len(w.texts) && strings.HasPrefix(w.texts[i], end) {
			break
		}
	}
	return len(w.held) - len(end)
}

// release writes the first n of the held bytes.
func (w *redactingWriter) release(n int) error {
	clean := make([]byte, 0, n)
	for i, marked := range w.secret[:n] {
		switch {
		case !marked:
			clean = append(clean, w.held[i])
		case !w.masking:
			clean = append(clean, mask...)
		}
		w.masking = marked
	}
	w.held, w.secret = slices.Delete(w.held, 0, n), slices.Delete(w.secret, 0, n)
	if len(clean) == 0 {
		return nil
	}
	_, err := w.out.Write(clean)
	return err
}
