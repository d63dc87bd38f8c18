package images

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"nightwheel/pipeline/sys/expect"
	"nightwheel/pipeline/sys/words"
)

// runResolver runs resolve.py with this machine's pip, and with none of its settings.
func runResolver(t *testing.T, state string, lines, constraints []string, env ...string) (r Resolved) {
	t.Helper()
	text, said, code := tryResolver(t, state, lines, constraints, env...)
	if code != 0 {
		t.Fatalf("exit code %d\n%s", code, said)
	}
	expect.NoError(t, json.Unmarshal(text, &r))
	return r
}

func tryResolver(t *testing.T, state string, lines, constraints []string, env ...string) (_ []byte, _ string, code int) {
	t.Helper()
	request, _ := json.Marshal(map[string][]string{"lines": lines, "constraints": constraints, "wheels": {}})
	file := filepath.Join(t.TempDir(), "request")
	expect.NoError(t, os.WriteFile(file, request, 0o644))
	var said strings.Builder
	ask := exec.CommandContext(t.Context(), "python3", "scripts/resolve.py", file, state)
	ask.Stderr, ask.Env = &said, slices.Concat(os.Environ(), []string{
		"PIP_CONFIG_FILE=" + os.DevNull, "PIP_EXTRA_INDEX_URL=", "PIP_FIND_LINKS=", "PIP_NO_CACHE_DIR=1",
		"PIP_BREAK_SYSTEM_PACKAGES=1", "PIP_DISABLE_PIP_VERSION_CHECK=1",
	}, env)
	text, _ := ask.Output()
	return text, said.String(), ask.ProcessState.ExitCode()
}

// packageIndex serves wheels, and counts the downloads of the project big, whose wheels are large.
type packageIndex struct {
	url       string
	mu        sync.Mutex
	wheels    map[string][]byte
	yanked    string
	downloads int
	// login is a password that every request needs, and status is what wheels get in place of their bytes.
	login  string
	status int
	// Some hosts refuse a request for a part of a file, and some list no hashes.
	noRanges, noHashes bool
}

func newPackageIndex(t *testing.T) *packageIndex {
	index := &packageIndex{wheels: map[string][]byte{}}
	server := httptest.NewServer(index)
	t.Cleanup(server.Close)
	index.url = server.URL
	for _, name := range []string{"needed", "other", "optional"} {
		index.upload(name + "-1")
	}
	return index
}

// upload takes the start of a wheel's name, and what the wheel requires.
func (index *packageIndex) upload(start string, requires ...string) {
	parts := strings.Split(start, "-")
	info := parts[0] + "-" + parts[1] + ".dist-info/"
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\nProvides-Extra: more\n", parts[0], parts[1])
	for _, line := range requires {
		metadata += "Requires-Dist: " + line + "\n"
	}
	files := map[string]string{info + "METADATA": metadata, info + "WHEEL": "Wheel-Version: 1.0\n"}
	if parts[0] == "big" {
		files["kernels"] = strings.Repeat("k", 11e6)
	}
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for name, text := range files {
		file, _ := archive.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = file.Write([]byte(text))
	}
	_ = archive.Close()
	index.wheels[start+"-py3-none-any.whl"] = wheel.Bytes()
}

func (index *packageIndex) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	index.mu.Lock()
	defer index.mu.Unlock()
	name := path.Base(r.URL.Path)
	if _, password, _ := r.BasicAuth(); password != index.login {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	if wheel, isFile := index.wheels[name]; isFile && index.status != 0 {
		w.WriteHeader(index.status)
		return
	} else if index.noRanges && r.Header.Get("Range") != "" {
		w.WriteHeader(http.StatusForbidden)
		return
	} else if isFile {
		if strings.HasPrefix(name, "big-") && r.Header.Get("Range") == "" {
			index.downloads++
		}
		w.Header().Set("Cache-Control", "max-age=3600")
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(wheel))
		return
	}
	w.Header().Set("Content-Type", "text/html")
	for _, file := range slices.Sorted(maps.Keys(index.wheels)) {
		if strings.HasPrefix(strings.ToLower(file), strings.ReplaceAll(name, "-", "_")+"-") {
			hash := words.When(!index.noHashes, fmt.Sprintf("#sha256=%x", sha256.Sum256(index.wheels[file])))
			fmt.Fprintf(w, `<a href="/%s%s" data-requires-python=">=3" %s>%s</a>`, url.QueryEscape(file),
				hash, words.When(file == index.yanked, `data-yanked=""`), file)
		}
	}
}

func TestALargeWheelIsReadOnceAndTheAnswerIsStillPips(t *testing.T) {
	const chosen, itsFile = "big-2+cu130", "big-2+cu130-py3-none-any.whl"
	elsewhere := newPackageIndex(t)
	elsewhere.upload(chosen, "other")
	folder, rebuilt := t.TempDir(), newPackageIndex(t)
	rebuilt.upload(chosen+"-1", "other")
	for name, wheel := range rebuilt.wheels {
		expect.NoError(t, os.WriteFile(folder+"/"+name, wheel, 0o644))
	}
	for name, c := range map[string]struct {
		before, change func(*packageIndex)
		lines          []string
		want           string
		downloads      int
	}{
		"a package is added": {lines: []string{"other"}, want: "big==2+cu130 needed==1 other==1"},
		"an extra is added":  {lines: []string{"big[more]"}, want: "big==2+cu130 needed==1 optional==1"},
		"what it needs has a new release": {
			change: func(i *packageIndex) { i.upload("needed-2") }, want: "big==2+cu130 needed==2",
		},
		"it has a new release": {change: func(i *packageIndex) { i.upload("big-3") }, want: "big==3", downloads: 1},
		"it is yanked":         {change: func(i *packageIndex) { i.yanked = itsFile }, want: "big==1", downloads: 1},
		"it is removed":        {change: func(i *packageIndex) { delete(i.wheels, itsFile) }, want: "big==1", downloads: 1},
		"it is ruled out":      {lines: []string{"big<2"}, want: "big==1", downloads: 1},
		"it is overwritten": {
			change: func(i *packageIndex) { i.upload(chosen, "other") }, want: "big==2+cu130 other==1", downloads: 1,
		},
		"it is built again": {
			change: func(i *packageIndex) { i.upload(chosen+"-1", "other") }, want: "big==2+cu130 other==1", downloads: 1,
		},
		"a newer build is no longer yanked": {
			before: func(i *packageIndex) { i.upload(chosen+"-1", "other"); i.yanked = chosen + "-1-py3-none-any.whl" },
			change: func(i *packageIndex) { i.yanked = "" }, want: "big==2+cu130 other==1", downloads: 1,
		},
		"it is built again under another spelling": {
			change: func(i *packageIndex) { i.upload("Big-2+cu130-1", "other") }, want: "big==2+cu130 other==1",
		},
		"a folder has a newer build": {lines: []string{"--find-links " + folder}, want: "big==2+cu130 other==1"},
		"another index is named":     {lines: []string{"--index-url " + elsewhere.url}, want: "big==2+cu130 other==1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			index, state := newPackageIndex(t), t.TempDir()
			index.upload("big-1")
			index.upload(chosen, "needed", `optional; extra == "more"`)
			ask := func(state string, more ...string) Resolved {
				return runResolver(t, state, append(more, "big"), []string{}, "PIP_INDEX_URL="+index.url)
			}
			if c.before != nil {
				c.before(index)
			}
			ask(state)
			expect.NoError(t, os.WriteFile(state+"/damaged.wheel", []byte("{}"), 0o644))
			if index.downloads = 0; c.change != nil {
				c.change(index)
			}
			got := ask(state, c.lines...)
			expect.Equal(t, "downloads", index.downloads, c.downloads)
			expect.Same(t, strings.Join(got.Lines[len(c.lines)+1:], " "), c.want)
			expect.Same(t, got.requirements(), ask(t.TempDir(), c.lines...).requirements())
		})
	}
}

func TestTheResolverKeepsNoSecretAddress(t *testing.T) {
	const secret = "a-token-4f1c"
	index := newPackageIndex(t)
	index.upload("big-1")
	index.upload("big-2", "private @ https://user:"+secret+`@example.com/private.zip ; extra == "more"`)
	for _, c := range []struct{ line, setting string }{
		{"--index-url " + index.url + "/${PIP_TOKEN}\nbig==1", "PIP_TOKEN=" + secret},
		{"big==2", "PIP_INDEX_URL=" + index.url},
	} {
		state := t.TempDir()
		answer := runResolver(t, state, strings.Split(c.line, "\n"), []string{}, c.setting)
		expect.Lacks(t, fmt.Sprint(answer), secret)
		notes, _ := filepath.Glob(state + "/*")
		for _, note := range notes {
			text, _ := os.ReadFile(note)
			expect.Lacks(t, string(text), secret)
		}
	}
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer down.Close()
	lines := []string{"--extra-index-url " + down.URL + "/${PIP_TOKEN}", "big==1"}
	answer, _, _ := tryResolver(t, t.TempDir(), lines, []string{},
		"PIP_INDEX_URL="+index.url, "PIP_TOKEN="+secret, "PIP_RETRIES=0")
	expect.Contains(t, string(answer), `"silent": "127.0.0.1"`)
	expect.Lacks(t, string(answer), secret)
}

// withPipsCache has pip keep the index's files, so that it does not ask for one again.
func withPipsCache(t *testing.T) []string {
	return []string{"PIP_TRUSTED_HOST=127.0.0.1", "PIP_RETRIES=0", "PIP_NO_CACHE_DIR=", "PIP_CACHE_DIR=" + t.TempDir()}
}

func TestAFileThatPipChoosesMustBeServed(t *testing.T) {
	for name, c := range map[string]struct {
		login, line, constraint, setting, added string
		noRanges, holds                         bool
	}{
		"no page has changed":     {setting: "PIP_INDEX_URL=URL/simple", holds: true},
		"a package is added":      {setting: "PIP_INDEX_URL=URL/simple", added: "big>0", holds: true},
		"a host takes no ranges":  {setting: "PIP_INDEX_URL=URL/simple", noRanges: true},
		"a line has its address":  {line: "big @ URL/big-1-py3-none-any.whl"},
		"a login in a setting":    {login: "open", setting: "PIP_INDEX_URL=URL/simple"},
		"a login for links":       {login: "open", setting: "PIP_FIND_LINKS=URL/big/"},
		"a login in a line":       {login: "open", line: "--index-url URL/simple"},
		"a login in a constraint": {login: "open", constraint: "--index-url URL/simple"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			index, state := newPackageIndex(t), t.TempDir()
			index.upload("big-1")
			index.login, index.noRanges = c.login, c.noRanges
			address := strings.NewReplacer("URL/",
				strings.Replace(index.url, "//", "//"+words.When(c.login != "", "me:"+c.login+"@"), 1)+"/")
			env := append(withPipsCache(t), "PIP_INDEX_URL="+index.url+"/none")
			env = append(env, strings.Fields(address.Replace(c.setting))...)
			lines, constraints := []string{address.Replace(c.line), "big"}, []string{address.Replace(c.constraint)}
			runResolver(t, state, lines, constraints, env...)
			last := runResolver(t, state, lines, constraints, env...)
			expect.Equal(t, "the answer holds", unchanged(t.Context(), last.Pages), c.holds)

			lines = append(lines, strings.Fields(c.added)...)
			index.status = http.StatusForbidden
			expect.Equal(t, "the answer holds once the file is refused", unchanged(t.Context(), last.Pages), false)
			_, said, code := tryResolver(t, state, lines, constraints, env...)
			expect.Equal(t, "the exit code of a refusal", code, 1)
			expect.Contains(t, said, "127.0.0.1 refuses big-1-py3-none-any.whl with status 403")

			index.status = http.StatusBadGateway
			answer, _, code := tryResolver(t, state, lines, constraints, env...)
			expect.Equal(t, "the exit code of an outage", code, 75)
			expect.Contains(t, string(answer), `"stale": true, "silent": "127.0.0.1"`)
		})
	}
}

func TestAnAnswerFromPipsCopyOfAnOverwrittenFileDoesNotHold(t *testing.T) {
	index, state := newPackageIndex(t), t.TempDir()
	index.noHashes = true
	ask := func(env []string) Resolved {
		return runResolver(t, state, []string{"needed"}, []string{}, append(env, "PIP_INDEX_URL="+index.url)...)
	}
	env := withPipsCache(t)
	first := ask(env)
	index.upload("needed-1", `other; extra == "more"`)
	cached := ask(env)
	expect.Equal(t, "what pip's cache gives", cached.Files, first.Files)
	expect.Equal(t, "that answer holds", unchanged(t.Context(), cached.Pages), false)
}

func TestAVersionWithOtherBytesGetsANewLayer(t *testing.T) {
	for _, line := range []string{"needed", "needed @ URL/needed-1-py3-none-any.whl", "nvidia_lib"} {
		index, state := newPackageIndex(t), t.TempDir()
		index.upload("nvidia_lib-1")
		layer := func() string {
			lines := []string{strings.Replace(line, "URL", index.url, 1)}
			return runResolver(t, state, lines, []string{}, "PIP_INDEX_URL="+index.url).layers()[0].requirements()
		}
		first := layer()
		expect.Same(t, layer(), first)
		index.upload("needed-1", `other; extra == "more"`)
		index.upload("nvidia_lib-1", `other; extra == "more"`)
		expect.Equal(t, line+" has the same layer", layer() == first, false)
	}
}
