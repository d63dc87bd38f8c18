//go:build full

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// The lab builds for aarch64 in a test of its own, as emulation is slow.
var withoutArm = []string{`^\[(platforms.arm|suites.imports|matrix.with.aarch64|lanes.cpu-aarch64)\]\n(.+\n)*`, ""}

// packageIn gives the files of one that takes its version from the nearest version.txt.
func packageIn(dir, name string, compiled bool, requires ...string) []string {
	module := strings.ReplaceAll(name, "-", "_")
	extensions := map[bool]string{true: "Extension('" + module + "._native', ['native.c'], py_limited_api=True)"}[compiled]
	return []string{
		dir + "/pyproject.toml", fmt.Sprintf("[project]\nname = %q\ndynamic = ['version']\ndependencies = [%s]\n", name, strings.Join(requires, ", ")),
		dir + "/setup.py", fmt.Sprintf(`import os
from setuptools import Extension, setup
version = os.environ.get("BUILD_VERSION") or open("version.txt" if os.path.exists("version.txt") else "../version.txt").read().strip()
setup(version=version, packages=[%q], ext_modules=[%s], options={"bdist_wheel": {"py_limited_api": "cp310"}})
`, module, extensions),
		dir + "/MANIFEST.in", "include version.txt\n", dir + "/" + module + "/__init__.py", "",
		dir + "/native.c", "#include <Python.h>\nstatic PyModuleDef m = {PyModuleDef_HEAD_INIT, \"_native\"};\nPyMODINIT_FUNC PyInit__native(void) { return PyModule_Create(&m); }\n",
	}
}

func TestFlashInferPipeline(t *testing.T) {
	shareLab(t)
	g := newGitHub(t)
	config := inLab(t, "flashinfer", append(withoutArm,
		`"3\.12"`, `"3.11"`, `image = ".*"`, `image = "debian:12"`, `, "cu130"|, "aarch64"`, "", `^gpu = .*\n`, "", `shards = 5`, "shards = 2",
		`https://pages.example.com/flashinfer`, g.pages(), `^type = "github"`, "$0\nrepo = \""+g.repo()+`"`)...)
	name := unique()
	p := newProject(t, config, slices.Concat(packageIn(".", name, false, `"`+name+`-cubin"`), packageIn("flashinfer-cubin", name+"-cubin", false),
		packageIn("flashinfer-jit-cache", name+"-jit-cache", true), []string{"version.txt", "0.6.1\n", "tests/test_all.py",
			fmt.Sprintf("def test_pure():\n    import %s, %[1]s_cubin\ndef test_compiled():\n    import %[1]s_jit_cache._native\n", name)})...)
	p.git("tag", "--delete", "v1.1.1")
	p.secret("GITHUB_TOKEN", password)

	r := p.run(record.Passed, "run", "--publish")
	expect.Same(t, []any{r.Version, len(r.Builds), len(r.Jobs), len(r.Jobs[0].Tested)}, []any{"0.6.1.dev20261225", 4, 4, 3})
	expect.Contains(t, strings.Join(g.Shown(), ","), "nightly-2026-12-25-", " 5")
	expect.Contains(t, get(t, g.pages()+"/nightly/cu129/latest/"), name+"-0.6.1.dev20261225.tar.gz", "_cubin-0.6.1.dev20261225-py3", "_jit_cache-0.6.1.dev20261225+cu129-cp310-abi3")
	expect.Contains(t, r.Install[0], name+"==0.6.1.dev20261225", "-cubin==0.6.1.dev20261225", "-jit-cache==0.6.1.dev20261225+cu128")
}

func TestAiterPipeline(t *testing.T) {
	shareLab(t)
	store, extra := newBucket(t), newOwnIndex(t, "")
	config := inLab(t, "aiter", `3\.10"`, `3.11"`, `3\.12"`, `3.13"`, `"rocm/pytorch:\S*22.04\S*"`, `"debian:12"`, `"rocm/pytorch:\S*"`, `"debian:13"`, `^gpu = .*\n`, "",
		`"gfx942;gfx950"`, `""`, // the sample has no kernel
		`https://packages.example.com/rocm/simple`, extra.url, `https://s3.example.com`, "http://"+hub+":9000", `framework-whls`, store.name, `https://wheels.example.com/aiter`, store.url)
	p := sample(t, config, "requirements.txt", "setuptools>=77\nsetuptools-scm\n"+extra.project+"\n", "op_tests/test_a.py", "import sample_ext", "op_tests/test_b.py", "import "+extra.project)
	p.secret("AWS_ACCESS_KEY_ID", "lab-access-key")
	p.secret("AWS_SECRET_ACCESS_KEY", password)

	r := p.run(record.Passed, "run", "--publish")
	expect.Same(t, []int{len(r.Jobs), len(steps(r.job("py313/mi355/ops", record.Passed)))}, []int{4, 2})
	expect.Contains(t, get(t, store.url+"/nightly/latest/"), "cp311", "cp313")
}

func TestFlashAttentionPipeline(t *testing.T) {
	shareLab(t)
	g, x, torch := newGitHub(t), newTrust(t), newOwnIndex(t, "")
	torch.versions = []string{"2.8.0", "2.9.0"}
	p := newProject(t, "", "flash_attn/__init__.py", "__version__ = \"1.1.1\"\n", "native.c", packageIn(".", "x", true)[9], "setup.py", fmt.Sprintf(`import os, flash_attn, %s as torch
from setuptools import Extension, setup
assert os.environ["FLASH_ATTENTION_FORCE_CXX11_ABI"] == "TRUE" and (os.environ["NIGHTWHEEL_MATRIX_CUDA"], torch.VERSION) != ("13", "2.9.0")
setup(name="flash_attn", version=flash_attn.__version__, packages=["flash_attn"], ext_modules=[Extension("flash_attn._native", ["native.c"])])
`, torch.project))
	p.configure(strings.Replace(inLab(t, "flash-attention", append(withoutArm,
		`^torch = .*`, `torch = ["2.8", "2.9"]`, `^abi = .*`, `abi = ["TRUE"]`, `^python = .*`, `python = ["3.11"]`, `^arch = .*`, `arch = ["x86_64"]`,
		`^  .*("2\.[67]"|"FALSE").*\n|^with.aarch64.*\n`, "", `^image = .*`, `image = "debian:12"`, `https://packages.example.com/whl/cu\{cuda\}`, torch.url,
		`"torch==`, `"`+torch.project+"==", `"ninja", "setuptools"`, `"setuptools>=77"`,
		`^type = "github"`, "$0\nrepo = \""+g.repo()+`"`, `^trusted`, "url = \""+x.url+"/legacy/\"\n$0")...), "[build]\n", "[build]\n"+x.open(p), 1))
	p.git("push", "--quiet", "--tags", g.Git.Dir)
	p.secret("GITHUB_TOKEN", password)

	r := p.run(record.Passed, "release", "--publish")
	expect.Contains(t, r.read("summary.md"), "flash_attn 1.1.1: passed, promoted without 1 optional lane")
	expect.List(t, g.Shown(), "v1.1.1 3")
	expect.Contains(t, g.Releases[0].Assets[1].Name, "flash_attn-1.1.1+cu12torch2.9cxx11abitrue-cp311")
	expect.List(t, x.uploads, "flash_attn-1.1.1.tar.gz: attested")
}

func TestTorchAOPipeline(t *testing.T) {
	shareLab(t)
	store, chat, torch, name := newBucket(t), newReceiver(t), newOwnIndex(t, ""), unique()
	torch.versions = []string{"2.9.0", "2.10.0.dev20261225"}
	config := inLab(t, "torchao", append(withoutArm,
		`^variant = \[.*`, `variant = ["cpu", "cu128"]`, `, "rocm\*", "xpu"`, "", `"3\.10"`, `"3.11"`, `^image = .*`, `image = "debian:12"`,
		`https://packages.example.com/\S*\}`, torch.url, `"torch"`, `"`+torch.project+`"`, `"setuptools"`, `"setuptools>=77"`,
		`https://s3.example.com`, "http://"+hub+":9000", `"pytorch"`, `"`+store.name+`"`, `https://wheels.example.com`, store.url,
		`^type = "pypi"`, "$0\nuser = \"lab\"\nurl = \""+index+`"`)...)
	p := newProject(t, config, append(packageIn(".", name, true), "version.txt", "0.16.0\n", "packaging/pre_build_script.sh", "echo before", "packaging/post_build_script.sh", `ls "$1"/*.whl`,
		"packaging/smoke_test.py", fmt.Sprintf("import %s._native, %s as torch\nassert 'dev' in torch.VERSION\n", name, torch.project),
		"packaging/message.py", "import os, urllib.request\nurllib.request.urlopen(os.environ['CHAT_WEBHOOK'], b'the night failed')\n")...)
	p.git("tag", "--delete", "v1.1.1")
	for secret, value := range map[string]string{"AWS_ACCESS_KEY_ID": "lab-access-key", "AWS_SECRET_ACCESS_KEY": password, "PYPI_TOKEN": password, "CHAT_WEBHOOK": chat.url} {
		p.secret(secret, value)
	}

	p.run(record.Passed, "run", "--publish")
	expect.Contains(t, get(t, store.url+"/whl/nightly/cpu/latest/"), "0.16.0.dev20261225+cpu-cp310-abi3-manylinux_2_28")
	expect.Contains(t, get(t, index+"/simple/"+name+"-nightly/"), "0.16.0.dev20261225-cp310-abi3")
	expect.Equal(t, "messages", len(chat.got()), 0)

	p.nextDay()
	p.commit("packaging/pre_build_script.sh", "false")
	p.run(record.Failed, "run", "--publish")
	expect.Contains(t, strings.Join(chat.got(), ""), "the night failed")
}
