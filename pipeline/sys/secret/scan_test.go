package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

const token = "5f2c9a7be41d08c36f9b12a4d7e8c0b3"

// shell runs a script in a new folder, where the file "in" has that content, and gives the folder.
func shell(t *testing.T, content, script string) string {
	t.Helper()
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(dir+"/in", []byte(content), 0o644))
	cmd := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TOKEN="+token)
	if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() == 127 {
		t.Skipf("%s", out)
	} else if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return dir
}

func scan(t *testing.T, secrets map[string]string, file string) error {
	return NewScanner(secrets, t.TempDir()).File(filepath.Base(file), file)
}

func zipWith(method string) string {
	return `python3 -c 'import zipfile as z
with z.ZipFile("out", "w", z.` + method + `) as f: f.write("in")'`
}

func TestASecretIsFoundHoweverItIsPacked(t *testing.T) {
	// The repeats make every compressor leave nothing of the token as it was.
	lead := strings.Repeat(token[12:]+" or\n"+token[:20]+" and\n", 50)
	for name, c := range map[string]struct{ script, inside string }{
		"plain":       {"cp in out", ""},
		"gzip":        {"gzip <in >out", ""},
		"two gzips":   {"(echo a | gzip; gzip <in) >out", ""},
		"bzip2":       {"bzip2 <in >out", ""},
		"xz":          {"xz <in >out", ""},
		"lzma":        {"xz --format=lzma <in >out", ""},
		"zstd":        {"zstd -19 <in >out", ""},
		"zlib":        {`python3 -c 'import zlib; open("out", "wb").write(zlib.compress(open("in", "rb").read()))'`, ""},
		"cut short":   {"(cat in; seq 100000) | gzip >whole; head -c 50000 whole >out", ""},
		"base64":      {"(printf x; tail -c 90 in) | base64 -w 20 >out", ""},
		"zip":         {zipWith("ZIP_DEFLATED"), "in, inside "},
		"stored zip":  {zipWith("ZIP_STORED"), "in, inside "},
		"bzip2 zip":   {zipWith("ZIP_BZIP2"), "in, inside "},
		"lzma zip":    {zipWith("ZIP_LZMA"), "in, inside "},
		"zipapp":      {"mkdir a; cp in a/__main__.py; python3 -m zipapp -c -p python3 -o out a", "__main__.py, inside "},
		"tar.xz":      {"tar -cJf out in", "in, inside "},
		"tar of zips": {"python3 -m zipfile -c a.npz in; tar -czf out a.npz", "in, inside a.npz, inside "},
		"large zip": {
			"head -c 3M /dev/urandom >pad; python3 -m zipfile -c a.zip pad in; tar -czf out a.zip",
			"in, inside a.zip, inside ",
		},
	} {
		t.Run(name, func(t *testing.T) {
			secrets, script := map[string]string{"API_KEY": token, "USER": "in"}, c.script+"; python3 -m zipfile -c a.whl out"
			err := scan(t, secrets, shell(t, lead+"KEY="+token+"\n", script)+"/a.whl")
			expect.Error(t, err, "the secret API_KEY is in "+c.inside+"out, inside a.whl")
			expect.NoError(t, scan(t, secrets, shell(t, lead, script)+"/a.whl"))
		})
	}
}

func TestASecretIsFoundInNamesAndHeaders(t *testing.T) {
	for script, want := range map[string]string{
		"touch $TOKEN; python3 -m zipfile -c out $TOKEN":  "the name of " + token,
		"mkdir $TOKEN; tar -czf out $TOKEN":               "the name of " + token,
		"ln -s $TOKEN link; tar -czf out link":            "the name of link",
		"touch $TOKEN; gzip -c $TOKEN >out":               "is in out",
		"tar -czf out -H pax --pax-option=a.b:=$TOKEN in": "the name of in",
		"(gzip <in; echo $TOKEN) >out":                    "is in out",
	} {
		expect.Error(t, scan(t, map[string]string{"KEY": token}, shell(t, "", script)+"/out"), "the secret KEY", want)
	}
}

func TestASecretIsFoundInTheCompilerCache(t *testing.T) {
	dir := shell(t, fmt.Sprintf(`char a[] = %q, key[] = %q;`, strings.Repeat(token[12:]+" or "+token[:20]+" ", 50), token),
		"cp in a.c; CCACHE_DIR=$PWD/ccache ccache cc -c a.c; tar -cf out ccache")
	expect.Error(t, scan(t, map[string]string{"KEY": token}, dir+"/out"), "the secret KEY is in ccache/")
}

func TestEveryFormIsFoundWhereverItLies(t *testing.T) {
	const value = `p@ss "wörd"/<&'+?>~\`
	s := NewScanner(map[string]string{"PASSWORD": value}, "")
	edge := s.matcher.Longest() + chunkSize
	for _, form := range Forms(value) {
		for start := edge - len(form) - 8; start <= edge+1; start++ {
			text := strings.Repeat(".", start) + form
			if err := s.Section("f", io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))); !IsLeak(err) {
				t.Fatalf("%q at %d: %v", form, start, err)
			}
		}
	}
	dir := shell(t, value, `python3 -X utf8 -c 'print({"PASSWORD": open("in").read()})' >out`)
	expect.Error(t, s.File("out", dir+"/out"), "PASSWORD")
}

func TestTheMatcherAgreesWithAPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		data := make([]byte, 60+random.IntN(60))
		for i := range data {
			data[i] = "ab\x00"[random.IntN(3)]
		}
		var texts []string
		for least := 1 + random.IntN(30); len(texts) < 4; {
			size := least + random.IntN(8)
			start := random.IntN(len(data) - size + 1)
			texts = append(texts, string(data[start:start+size]))
		}
		got, want := map[[2]int]bool{}, map[[2]int]bool{}
		for start, text := range NewMatcher(texts).All(data) {
			got[[2]int{start, text}] = true
		}
		for start := range data {
			for i, text := range texts {
				if bytes.HasPrefix(data[start:], []byte(text)) {
					want[[2]int{start, i}] = true
				}
			}
		}
		expect.Same(t, got, want)
	}
}

func TestWhatCannotBeSearchedIsAnError(t *testing.T) {
	s := NewScanner(map[string]string{"KEY": token}, t.TempDir())
	dir := shell(t, "", "for _ in $(seq 20); do gzip <in >out; cp out in; done; head -c 9M /dev/zero | gzip >zeros")
	expect.Error(t, s.File("deep", dir+"/out"), "deep cannot be searched", "more than 16 deep")

	zeros, err := os.Open(dir + "/zeros")
	expect.NoError(t, err)
	info, err := zeros.Stat()
	expect.NoError(t, err)
	content := io.NewSectionReader(zeros, 0, info.Size())
	expect.Error(t, (&walk{Scanner: s, room: 1 << 20}).top("zeros", content), "zeros cannot be searched", "unpacks to more")
	expect.NoError(t, errors.Join(s.Section("zeros", content), zeros.Close()))
	expect.Error(t, s.Section("zeros", content), "zeros cannot be searched", "closed")
}

func TestOnlyAValueUnlikeOrdinaryTextIsLookedFor(t *testing.T) {
	ordinary := []string{
		"FLAG=true", "TOKEN=1", "TOKEN=test", "PASSWORD=password", "PASSWORD=12345678", "KEY=0123456789abcdef",
		"KEY=00000000000000000000", "PASSWORD=minioadmin", "PYPI_USER=__token__", "GIT_USER=github-actions[bot]",
		"REGISTRY_USER=acme-robotics-nightly-builder", "SSH_USER=gpuadmin", "X=setuptools", "X=ring_sum", "X=20260105",
		"AWS_REGION=ap-southeast-2", "EMAIL=release-team@example.com", "X=registry.example.com/acme/kernels",
		"INDEX=https://download.example.org/whl/cu128", "DB=postgres://postgres:postgres@localhost:5432/test",
		"SSH_KEY=-----BEGIN OPENSSH PRIVATE KEY-----", "X=Apache Software License", "X=manylinux2014", "X={}", "X=null",
		"KEY=-----BEGIN PRIVATE KEY-----\n-----END PRIVATE KEY-----", "X=yes\nno",
		"TOKEN=Metadata-Version", "TOKEN=py3-none-any", "TOKEN=__init__.py",
	}
	distinct := []string{
		"X=" + token, "USER=" + token, "X=AKIAQ3EGRTZW7NBLX4PD", "X=x7Kp2mQ9", "PASSWORD=Summer2026", "X=mock-token-51ab",
		"PASSWORD=correct horse battery", "X=correct-horse-battery", "AWS_ACCESS_KEY_ID=lab-access-key",
		"X=3f2b8c1e-9d4a-4e7b-a6c5-0b1d2e3f4a5b", "WEBHOOK_URL=https://chat.example.com/hooks/our-team",
		"X=https://example.com/services/T0A1B2C3/x7Kp2mQ9", "X=https://ci:Summer2026@example.com/simple",
		"LICENCE=issued to our team\nfor nine machines",
	}
	for want, settings := range map[bool][]string{false: ordinary, true: distinct} {
		for _, setting := range settings {
			name, value, _ := strings.Cut(setting, "=")
			expect.Equal(t, setting, IsLeak(NewScanner(map[string]string{name: value}, "").Text("f", "("+value+")")), want)
		}
	}
	expect.Same(t, []bool{Unsearchable("TOKEN", "abc"), Unsearchable("USER", "abc"), Unsearchable("TOKEN", token)},
		[]bool{true, false, false})
}

func TestAKeyFileIsKnownByItsOwnLinesAndNotByThoseThatAllHave(t *testing.T) {
	const certificate = "openssl req -x509 -newkey ed25519 -nodes -keyout key -subj /CN=a -out cert"
	made := func(script string) string {
		text, err := os.ReadFile(shell(t, "", script) + "/key")
		expect.NoError(t, err)
		return string(text)
	}
	// Each gives a new file, and the part of it that is a credential by itself.
	for name, generate := range map[string]func() (whole, part string){
		"ssh": func() (string, string) {
			key := made("ssh-keygen -q -t ed25519 -N '' -C ci -f key")
			return key, strings.Split(key, "\n")[4]
		},
		"json": func() (string, string) {
			key := made("openssl genpkey -algorithm RSA -out key")
			text, _ := json.MarshalIndent(map[string]string{
				"type": "service_account", "project_id": "kern", "private_key": key, "client_id": "764086051850123456789",
				"token_uri": "https://oauth2.example.com/token", "client_email": "ci@kern.example.com",
			}, "", "  ")
			return string(text), strings.Split(key, "\n")[9]
		},
		"kubeconfig": func() (string, string) {
			own := fmt.Sprintf("%x.%x", rand.Uint64(), rand.Uint64())
			return "apiVersion: v1\nkind: Config\nclusters:\n- cluster:\n    server: https://kubernetes.default.svc\n" +
				"    certificate-authority-data: " + base64.StdEncoding.EncodeToString([]byte(token)) +
				"\nusers:\n- name: kubernetes-admin\n  user:\n    apiVersion: client.authentication.k8s.io/v1beta1\n" +
				"    token: " + own + "\n", own
		},
	} {
		own, part := generate()
		other, _ := generate()
		s := NewScanner(map[string]string{"CONFIG": own}, "")
		quoted, _ := json.Marshal(own)
		for _, text := range []string{own, part, string(quoted), strings.ReplaceAll(own, "\n", "\r\n# ")} {
			expect.Error(t, s.Text(name, text), "the secret CONFIG is in "+name)
		}
		expect.NoError(t, s.Text(name, other+base64.StdEncoding.EncodeToString([]byte(other))))
	}

	pair := made(certificate + "; cat cert >>key")
	key, public, _ := strings.Cut(pair, "-----END PRIVATE KEY-----")
	public = "# Issuer: CN=An Authority O=Example Limited\n# Serial: " + token + public
	s := NewScanner(map[string]string{"PAIR": pair, "CA": public}, "")
	expect.NoError(t, s.Text("bundle", public))
	expect.Error(t, s.Text("key", key), "PAIR")
}

func TestTheLayersAboveTheBaseAreSearched(t *testing.T) {
	const script = `
layer() { mkdir -p $1/opt; echo "$3" >$1/$2; tar -C $1 -czf $1.tgz .; }
layer base etc "$BASE"; layer first opt/enter.sh ""; layer built info.py "$BUILT"; layer top .wh.info.py ""
cp -r first/opt top; tar -C top -czf top.tgz .
echo "{\"config\": {\"Env\": [\"A=$SETTING\"]}}" >config
echo '[{"Config": "config", "Layers": ["base.tgz", "first.tgz", "built.tgz", "top.tgz"]}]' >manifest.json
tar -cf out *.tgz config manifest.json; tar -cf lacking config manifest.json`
	s := NewScanner(map[string]string{"KEY": token}, "")
	saved := func(place string) string { return shell(t, "", place+"=$TOKEN"+script) }
	expect.Error(t, s.Image(saved("BUILT")+"/out", "/opt/enter.sh"), "KEY is in ./info.py, inside layer 3 of the image")
	expect.Error(t, s.Image(saved("SETTING")+"/out", "/opt/enter.sh"), "KEY is in the image's settings")
	inBase := saved("BASE")
	expect.NoError(t, s.Image(inBase+"/out", "/opt/enter.sh"))
	expect.Error(t, s.Image(inBase+"/out", ""), "layer 1")
	expect.Error(t, s.Image(inBase+"/lacking", ""), "cannot be searched", "base.tgz")
}
