//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// inLab is a reference pipeline's own config, with the lab's images, hosts and servers swapped in by pairs of
// a regular expression and its replacement. Commands stay as they are, and the project stands in for what they run.
func inLab(t *testing.T, name string, swaps ...string) string {
	config := readFile(t, module+"/testdata/pipelines/"+name+".toml")
	for swap := range slices.Chunk(swaps, 2) {
		pattern := regexp.MustCompile("(?m)" + swap[0])
		if !pattern.MatchString(config) {
			t.Fatalf("%s.toml has no %s", name, swap[0])
		}
		config = pattern.ReplaceAllString(config, swap[1])
	}
	return strings.ReplaceAll(config, `user = "ci", known-hosts = "ci/known_hosts"`, `user = "root", known-hosts = "known_hosts"`)
}

// labHost gives the lab's hosts eight GPUs, and a platform the keys for them.
func labHost(t *testing.T) string {
	eightGPUs(t)
	return labKeys(t)
}

// labKeys are what a docker or podman platform needs in the lab, where limits cannot be raised and no GPU answers.
func labKeys(t *testing.T) string {
	return "ulimits = { memlock = 65536, nofile = 4096, nproc = 4096 }\nmounts = [" + gpuTools(t) + "]"
}

const (
	passingTest = "def test_it():\n    import sample_ext\n"
	printsArgs  = "import sys\nprint(*sys.argv)\n"
)

func TestMoriPipeline(t *testing.T) {
	needLab(t)
	branch, name := newPages(t), unique()
	config := inLab(t, "mori",
		`3\.10"`, `3.11"`, `3\.12"`, `3.13"`, `"rocm/pytorch:\S*22.04\S*"`, `"debian:12"`, `"rocm/pytorch:\S*"`, `"debian:13"`,
		`mi355x-1.example.com`, node1, `mi355x-2.example.com`, node2,
		`mi325x-1.example.com`, node2, `mi325x-2.example.com`, node1, `enp\d+s0f1np1`, "eth0",
		`^runtime = .*\n`, "", `^devices = .*`, "devices = [\"/dev/userfaultfd\"]\nruntime = \"podman\"\n"+labHost(t),
		`\["mori"\]`, `["sample_ext"]`, `import mori,`, "import sample_ext as mori,",
		`cmake -B build.*-j"`, `mkdir -p build/tests/cpp && cc tests/cpp/bench.c -o build/tests/cpp/bench_engine"`,
		`torchrun( --\w+=\S+)+`, "python",
		`https://pages.example.com/mori`, branch.url, `type = "git"`, "$0, repo = \""+branch.repo+`"`,
		`name = "\{name\}_nightly"`, fmt.Sprintf(`name = %q, url = %q, user = "lab"`, name, index),
		`python:3.12-slim`, "debian:12")

	const measure = "import os\nos.makedirs('_perf', exist_ok=True)\n" +
		"print('{}', file=open(os.environ['MORI_PERF_OUT'], 'a'))\n"
	const countRecords = "import os, pathlib, sys\nos.makedirs(sys.argv[4])\n" +
		"count = sum(f.read_text().count('{}') for f in pathlib.Path(sys.argv[2]).rglob('*.jsonl'))\n" +
		"print(count, 'benchmark records', file=open(sys.argv[4] + '/report.md', 'w'))\n"
	files := []string{
		"docker/Dockerfile.dev", "ARG BASE_IMAGE\nFROM $BASE_IMAGE\n", "ci/nic-mounts.sh", "echo -v /etc/hosts:/nic:ro",
		"tools/perf/build_report.py", countRecords, "tests/python/ops/bench_dispatch_combine.py", measure,
		"tools/run_internode_io_benchmark.sh", `echo "$@"`, "tests/cpp/bench.c", "int main() {}",
		"tools/run_internode_test.sh",
		`echo "$@" && python tests/ring.py && python tests/python/ops/bench_dispatch_combine.py`,
		"examples/ops/dispatch_combine/test_dispatch_combine_internode.py", printsArgs,
		"examples/shmem/ir/test_triton_shmem.py", "", "examples/shmem/ir/test_triton_allreduce.py", "",
		"tests/python/ccl/test_allgather.py", "", "tests/python/ccl/test_all2all.py", "",
	}
	for _, test := range []string{
		"ops/test_dispatch_combine_intranode", "ops/test_dispatch_combine_internode_v1",
		"ops/test_dispatch_combine_routing_handle", "ops/test_dispatch_combine_async_ll",
		"io/test_engine", "io/test_discrete_buffer", "shmem/test_api", "umbp/test_umbp_client_ptr",
	} {
		files = append(files, "tests/python/"+test+".py", passingTest)
	}
	p := onNodes(t, config, files...)
	p.secret("GITHUB_TOKEN", password)
	p.secret("PYPI_API_TOKEN", password)

	r := p.run(record.Passed, "run", "--publish")
	expect.Equal(t, "version", r.Version, "1.1.2.dev20261225+"+p.head()[:7])
	expect.Equal(t, "jobs", len(r.Jobs), 6)
	internode := r.job("py312/mi325x-bnxt/internode", record.Passed)
	expect.Equal(t, "the sweep", len(steps(internode)), 26)
	expect.Contains(t, r.log(internode, 0), "--rank 0 --master-addr "+node2, "--ifname eth0",
		"--cmd stress --kernel-type v1_ll --max-tokens 4096", "heard from "+node1)
	expect.Contains(t, branch.read("nightly/latest/index.html"), "cp311", "cp313")
	expect.Contains(t, get(t, index+"/simple/"+name+"/"), "cp311-manylinux_2_35", "cp313-manylinux_2_39")
	// Three times over: 22 commands on each of two nodes, and two on one node.
	expect.Contains(t, r.read("summary.md"), "138 benchmark records")
}

func TestROCmJaxPipeline(t *testing.T) {
	needLab(t)
	name := unique()
	config := inLab(t, "rocm-jax",
		`^dir = .*`, `dir = "."`, `^python = \[.*`, `python = ["3.11"]`, `py312`, "py311", `"ghcr.io/.*"`, `"debian:12"`, `^interpreter = .*\n`, "",
		`^nodes = \["gpu\d.example.com"\]`, `nodes = ["`+node2+"\"]\n"+labHost(t),
		`registry.example.com/rocm/jax-ubu24"\nuser = "ci`, registry+"/"+name+"\"\nuser = \"lab",
		`mysql-connector-python`, "PyMySQL", `"DB_HOSTNAME", "DB_USERNAME", "DB_PASSWORD"\]`,
		`"DB_PASSWORD"]`+"\nenv = { DB_HOST = \""+hub+`", DB_NAME = "results", DB_USER = "lab" }`)
	p := onNodes(t, config, "unique", name, ".gitignore", "",
		"build/build.py", "import os, subprocess\nassert os.path.getsize('ci-cert.key') and os.remove('ci-cert.key') is os.remove('ci-cert.crt')\n"+
			"subprocess.run(['pip', 'wheel', '--no-deps', '-w', os.environ['NIGHTWHEEL_DIST'], '.'], check=True)\n",
		"tests/test_multi.py", "import pytest\n@pytest.mark.multiaccelerator\n"+passingTest,
		"ci/upload_test_to_db.py", example(t, "mariadb.py"))
	for _, secret := range []string{"RBE_CI_CERT", "RBE_CI_KEY", "REGISTRY_TOKEN", "DB_PASSWORD"} {
		p.secret(secret, password)
	}

	r := p.run(record.Passed, "run", "--publish")
	expect.Equal(t, "jobs", len(r.Jobs), 4)
	multi := r.job("rocm7.2.0-py311/four-gpus/multi-gpu", record.Passed)
	expect.Equal(t, "the first command, as the image has the wheel", multi.Commands[0].Name, "imports")
	expect.Contains(t, r.read("kept/"+multi.String()+"/rank0/report.json"), "test_multi.py")
	expect.Contains(t, registryTags(t, name), `"rocm7.1.1-nightly"`, `"rocm7.2.0-`+p.head())
	expect.Equal(t, "rows", strings.Count(query(t, "SELECT * FROM nightwheel_jobs"), p.head()), 4)
	r.keepsSecret(password)
}

func TestOneFlowPipeline(t *testing.T) {
	shareLab(t)
	store := newBucket(t)
	config := inLab(t, "oneflow",
		`^python = \[.*`, `python = ["3.11"]`, `^\[matrix.with."3.7"\]\n`, "", `^interpreter = .*\n`, "", `registry.example.com/\S*"`, `debian:12"`,
		`https://oneflow-staging.oss.example.com`, store.url, `https://oss.example.com`, "http://"+hub+":9000",
		`"oneflow-staging"`, `"`+store.name+`"`, `"virtual"`, `"path"`)
	p := sample(t, config)
	output(t, "sh", "-c", `cd "$1" && mkdir python && git mv src setup.py pyproject.toml python`, "-", p.dir)
	p.git("switch", "--quiet", "--create", "canary/new")
	p.commit("python/pyproject.toml", readFile(t, p.dir+"/python/pyproject.toml")+"root = \"..\"\n",
		"ci/manylinux/build-gcc7.sh", "echo with $ONEFLOW_CI_CMAKE_INIT_CACHE; [ $NIGHTWHEEL_TRY = 2 ] && pip wheel --no-deps -w python/dist ./python")
	p.secret("OSS_ACCESS_KEY_ID", "lab-access-key")
	p.secret("OSS_ACCESS_KEY_SECRET", password)

	r := p.run(record.Passed, "--env-file="+tempFile(t, "ci.env", "GITHUB_REPOSITORY=Oneflow-Inc/oneflow\n"), "run", "--publish")
	expect.Contains(t, r.read(r.Builds[1].Log), "with cmake/caches/ci/profiler/cuda.cmake")
	for _, page := range []string{"commit/" + p.head(), "ref/canary/new", "latest"} {
		expect.Contains(t, get(t, store.url+"/canary/profiler.cu117/"+page+"/"), "1.1.2.dev1+profiler.cu117.g", "manylinux")
	}
}

func TestPyTorchPipeline(t *testing.T) {
	needLab(t)
	upstream := newProject(t, "", "test/run_test.py", printsArgs+"sys.exit('inductor/test_config' in sys.argv)\n",
		"tools/pick_tests.py", "import sys\nif sys.argv[1] == 'sgpu':\n    print('echo picked since', sys.argv[2])\n")
	previous := upstream.head()
	upstream.commit()
	wanted := upstream.head()
	upstream.git("switch", "--quiet", "--create", "nightly")
	for _, commit := range []string{previous, wanted} {
		upstream.git("commit", "--quiet", "--allow-empty", "--message", "nightly release ("+commit+")")
	}

	relay, name := newReceiver(t), unique()
	config := inLab(t, "pytorch",
		`https://github.com/pytorch/pytorch`, upstream.host(), `^nodes = .*`, `nodes = ["`+node1+"\"]\n"+labKeys(t),
		`^job-timeout = .*`, "$0\nenv = { STAND_IN_GPUS = 1 }", `print\(torch.ones.*\)\)'`, "print(torch.commit)'",
		`registry.example.com/pytorch/rhel9"\nuser = "ci`, registry+"/"+name+"\"\nuser = \"lab",
		`python:3.13-slim"`, "debian:12\"\nenv = { CALLBACK_URL = \""+relay.url+`" }`)
	p := onNodes(t, config, "ci/relay.py", example(t, "callback.py"), "docker/Dockerfile.rhel9", `
FROM debian:12
ARG PYTORCH_COMMIT
RUN --mount=type=secret,id=RHEL_ORG_ID test -s /run/secrets/RHEL_ORG_ID && mkdir -p /opt/conda/etc/profile.d /opt/pytorch && \
  echo 'conda() { export PYTHONPATH=/opt/$2; }' >/opt/conda/etc/profile.d/conda.sh && echo "commit = '$PYTORCH_COMMIT'" >/opt/pytorch/torch.py
`)
	for _, secret := range []string{"RHEL_ORG_ID", "RHEL_ACTIVATION_KEY", "REGISTRY_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"} {
		p.secret(secret, password)
	}
	p.secret("ACTIONS_ID_TOKEN_REQUEST_URL", serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, `{"value": "the-id-token"}`) })+"/?api-version=2")

	r := p.run(record.Failed, "run", "--publish")
	expect.Contains(t, r.read(r.job("rhel9/rhel/cpu", record.Passed).Commands[0].Ranks[0].Log), wanted)
	expect.Equal(t, "inductor's second command", steps(r.job("rhel9/rhel/inductor", record.Failed))[1].Status, record.Passed)
	expect.Contains(t, r.log(r.job("rhel9/rhel/sgpu", record.Passed), 0), "test_cuda", "picked since "+previous)
	r.job("rhel9/rhel/mgpu", record.Skipped, "1 of the 2")
	expect.Contains(t, registryTags(t, name), wanted[:7]+"-cuda12.8")
	expect.Equal(t, "reports to the relay", len(relay.got()), 5)
	expect.Contains(t, strings.Join(relay.got(), ""), "Bearer the-id-token")
}

func TestMilesPipeline(t *testing.T) {
	needLab(t)
	sglang := newProject(t, "", "python/pyproject.toml", "[project]\nname = \"sglang\"\nversion = \"123\"\n")
	sglang.git("update-ref", "refs/pull/123/head", "HEAD")
	data := sharedDir(t)
	eightGPUs(t)
	config := inLab(t, "miles",
		`registry.example.com/miles:rocm-mi350`, "debian:12", `mi350.example.com"\]`, node2+"\"]\nruntime = \"podman\"", `memlock = -1`, "memlock = 65536, nproc = 4096", `65535`, "4096",
		`/data/miles_ci/\w+`, data, `^mounts = \[`, "$0"+gpuTools(t)+",", `\["miles"\]`, `["sample_ext"]`, `"polars", "zstandard", `, "",
		`ray stop --force`, "pip show sglang", `https://github.com/sgl-project/sglang`, sglang.host())
	p := onNodes(t, config, "scripts/none", "",
		"tests/ci/run_suite.py", "print('pip show sample-ext; df -h /dev/shm; ls -d /root/models /dev/kfd; echo key: ${WANDB_API_KEY:-none}')")

	r := p.run(record.Passed, "--pull-request-text="+tempFile(t, "body", "ci-sglang-pr: #123"), "run")
	job := r.job("rocm/mi350/e2e", record.Passed)
	expect.Contains(t, r.read(job.Commands[0].Ranks[0].Log), "Version: 123")
	expect.Contains(t, r.log(job, 0), "Version: "+p.version(), "32G", "/root/models", "/dev/kfd", "key: none")
	expect.Equal(t, "wheels", r.has("dist/*.whl"), false)
	expect.Equal(t, "promoted", r.Promoted, false)
}
