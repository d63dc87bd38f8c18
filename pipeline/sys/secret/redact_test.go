package secret

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

func TestSecretsAreHiddenHoweverTheWritesFall(t *testing.T) {
	const key = "-----BEGIN KEY-----\r\nb3BlbnNzaC1rZXk\r\n}\r\n-----END KEY-----\r\n"
	redactor := NewRedactor("", " \n", " hunter2\n", "abcdef", "defghi", "abcdefXYZ", key)
	for text, want := range map[string]string{
		"nothing \n here":            "nothing \n here",
		"a hunter2\nb=hunter2":       "a ***\nb=***",
		"almost hunter":              "almost hunter",
		"overlap abcdefghi.":         "overlap ***.",
		"abcdefXYZ abcdefXY":         "*** ***XY",
		key:                          "***\r\n",
		"[0] b3BlbnNzaC1rZXk\n[0] }": "[0] ***\n[0] }",
	} {
		for size := 1; size <= len(text); size++ {
			if got := stream(t, redactor, []byte(text), size); got != want {
				t.Errorf("%q in writes of %d: got %q, want %q", text, size, got, want)
			}
		}
	}
}

func stream(t *testing.T, redactor *Redactor, data []byte, size int) string {
	t.Helper()
	var out strings.Builder
	w := redactor.Writer(&out)
	for chunk := range slices.Chunk(data, size) {
		_, err := w.Write(chunk)
		expect.NoError(t, err)
	}
	expect.NoError(t, w.Close())
	return out.String()
}

func TestSecretsAreHiddenAsPythonEncodesThem(t *testing.T) {
	const secret = `p@ss "wörd"/<&'+?>~`
	const script = `
import base64, json, sys, urllib.parse as url, xml.sax.saxutils as xml
s = sys.stdin.buffer.read().decode()
print(json.dumps(s)[1:-1], json.dumps(s, ensure_ascii=False)[1:-1], url.quote(s), url.quote(s, safe=""), url.quote_plus(s),
      xml.escape(s), xml.quoteattr(s)[1:-1], base64.b64encode(s.encode()).decode(), base64.urlsafe_b64encode(s.encode()).decode())`
	python := exec.CommandContext(t.Context(), "python3", "-X", "utf8", "-c", script)
	python.Stdin = strings.NewReader(secret)
	out, err := python.Output()
	expect.NoError(t, err)
	if got := NewRedactor(secret).String(string(out)); got != strings.Repeat("*** ", 8)+"***\n" {
		t.Errorf("%s became %s", out, got)
	}
}

func TestATokenIsHiddenInsideOtherBase64(t *testing.T) {
	token := strings.Repeat("0123456789abcdefghijk", 4)
	redactor := NewRedactor(token)
	for _, user := range []string{"", "a:", "ab:", "abc:"} {
		if got := redactor.String(base64.StdEncoding.EncodeToString([]byte(user + token + "\n"))); len(got) > 15 {
			t.Errorf("after %q: %s", user, got)
		}
	}
	encoded := base64.StdEncoding.EncodeToString([]byte(token))
	if got := redactor.String(encoded[:76] + "\n" + encoded[76:]); got != "***\n***" {
		t.Errorf("wrapped: %s", got)
	}
}

func TestWriterHoldsBackOnlyTheStartOfASecret(t *testing.T) {
	var out bytes.Buffer
	w := NewRedactor("hunter2").Writer(&out)
	for _, step := range [][2]string{{"ok, no newline.", "ok, no newline."}, {" hun", " "}, {"gry.", "hungry."}, {"hunter2", "***"}} {
		_, err := io.WriteString(w, step[0])
		expect.NoError(t, err)
		if got := string(out.Next(out.Len())); got != step[1] {
			t.Errorf("after %q: got %q, want %q", step[0], got, step[1])
		}
	}
}

func TestBinaryDataPassesUnchanged(t *testing.T) {
	data := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	if stream(t, NewRedactor("hunter2"), data, 100_000) != string(data) {
		t.Error("the data changed")
	}
}

func TestARedactedErrorKeepsItsKindButNotItsCause(t *testing.T) {
	redactor := NewRedactor("hunter2")
	err := redactor.Error(fmt.Errorf("log in with hunter2: %w", fs.ErrPermission))
	if err.Error() != "log in with ***: permission denied" || !errors.Is(err, fs.ErrPermission) || errors.Unwrap(err) != nil {
		t.Errorf("got %#v", err)
	}
	expect.NoError(t, redactor.Error(nil))
}

func FuzzRedactor(f *testing.F) {
	f.Add("aab", "aaabaab aa", 2)
	f.Add("line one\nline two", "line one\nline 2 line two", 5)
	f.Fuzz(func(t *testing.T, secret, text string, size int) {
		redactor, secret := NewRedactor(secret), strings.TrimSpace(secret)
		whole := redactor.String(text)
		if got := stream(t, redactor, []byte(text), max(1, size)); got != whole {
			t.Errorf("streamed %q, but whole %q", got, whole)
		}
		if secret != "" && !strings.Contains(secret, "*") && strings.Contains(whole, secret) {
			t.Errorf("%q is still in %q", secret, whole)
		}
	})
}

func TestWhatPytestLeavesOfASecretIsHidden(t *testing.T) {
	const key, phrase = "5f2c9a7be41d08c36f9b12a4d7e8c0b3", "correct-horse-battery-staple-and-more"
	redactor := NewRedactor(key, phrase, "https://chat.example.com/hooks/T0A1B2C3/x7Kp2mQ9vL4nR8sW")
	for text, want := range map[string]string{
		"assert '5f2c9a7be41d...b12a4d7e8c0b3' == 'mock'":  "assert '***...***' == 'mock'",
		"assert b'5f2c9a7be41...b12a4d7e8c0b3' == b''":     "assert b'***...***' == b''",
		"FAILED test_key - assert '5f2c9a7b...":            "FAILED test_key - assert '***...",
		"assert 'correct-hors...aple-and-more' == ''":      "assert '***...***' == ''",
		"assert 'https://chat...p2mQ9vL4nR8sW' == ''":      "assert 'https://chat...***' == ''",
		"Basic NWYyYzlhN2JlNDFk...":                        "Basic ***...",
		"5f2c9a7 battery https://chat.example.com/hooks/x": "5f2c9a7 battery https://chat.example.com/hooks/x",
	} {
		for size := 1; size <= len(text); size++ {
			expect.Same(t, stream(t, redactor, []byte(text), size), want)
			expect.Same(t, stream(t, redactor.ForData(), []byte(text), size), want)
		}
	}
}
