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
			fmt.Fprintf(w, `<a href="/%s#sha256=%x" data-requires-python=">=3" %s>%s</a>`, url.QueryEscape(file),
				sha256.Sum256(index.wheels[file]), words.When(file == index.yanked, `data-yanked=""`), file)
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
}

func TestAFileThatIsListedMustAlsoBeServed(t *testing.T) {
	for name, c := range map[string]struct{ login, line, setting, added string }{
		"no page has changed":  {setting: "PIP_INDEX_URL=URL"},
		"a package is added":   {setting: "PIP_INDEX_URL=URL", added: "big>0"},
		"a login in a setting": {login: "open", setting: "PIP_INDEX_URL=URL"},
		"a login in a line":    {login: "open", line: "--index-url URL", setting: "PIP_INDEX_URL=URL/none"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			index, state := newPackageIndex(t), t.TempDir()
			index.upload("big-1")
			index.login = c.login
			address := strings.NewReplacer("=URL/none", "="+index.url+"/none",
				"URL", strings.Replace(index.url, "//", "//"+words.When(c.login != "", "me:"+c.login+"@"), 1))
			setting, value, _ := strings.Cut(c.setting, "=")
			// With its own cache, pip does not ask for a file again.
			env := []string{
				setting + address.Replace("="+value), "PIP_TRUSTED_HOST=127.0.0.1", "PIP_RETRIES=0",
				"PIP_NO_CACHE_DIR=", "PIP_CACHE_DIR=" + t.TempDir(),
			}
			lines := []string{address.Replace(c.line), "big"}
			runResolver(t, state, lines, []string{}, env...)
			last := runResolver(t, state, lines, []string{}, env...)
			expect.Equal(t, "the answer holds", unchanged(t.Context(), last.Pages), c.login == "")

			lines = append(lines, strings.Fields(c.added)...)
			index.status = http.StatusForbidden
			expect.Equal(t, "the answer holds once the file is refused", unchanged(t.Context(), last.Pages), false)
			_, said, code := tryResolver(t, state, lines, []string{}, env...)
			expect.Equal(t, "the exit code of a refusal", code, 1)
			expect.Contains(t, said, "big-1-py3-none-any.whl is listed, but 127.0.0.1 refuses it with status 403")

			index.status = http.StatusBadGateway
			answer, _, code := tryResolver(t, state, lines, []string{}, env...)
			expect.Equal(t, "the exit code of an outage", code, 75)
			expect.Contains(t, string(answer), `"silent": "http://127.0.0.1", "stale": true`)
		})
	}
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
