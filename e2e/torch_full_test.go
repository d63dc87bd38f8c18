//go:build full

package e2e

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

// byInit is someone else's project with the config that init proposes, and a look-alike in place of each image.
func byInit(t *testing.T, requirement, image string) *project {
	p := published(t, requirement, "")
	p.succeeds("init", "export", "--path", ".")
	config := readFile(t, p.dir+"/nightwheel.toml")
	t.Log(config)
	config = regexp.MustCompile(`(?m)^image = .*`).ReplaceAllString(config, `dockerfile = "Dockerfile"`)
	p.commit(append(lookAlike(t, image), "nightwheel.toml", config)...)
	return p
}

// editKernel adds a test for a new number after a line of device code, under a condition of the preprocessor.
// It gives the number as machine code holds it.
func (p *project) editKernel(file, line, condition string) string {
	number := 1<<30 + rand.Uint32N(1<<29)
	text := readFile(p.T, filepath.Join(p.dir, file))
	expect.Contains(p, text, line)
	p.nextDay()
	p.commit(file, strings.Replace(text, line, fmt.Sprintf("%s\n#if %s\nif ((unsigned)clock() == %d) return;\n#endif\n", line, condition, number), 1))
	return string(binary.LittleEndian.AppendUint32(nil, number))
}

// unpacked gives the path of the one file in the first wheel that a glob matches.
func (r *run) unpacked(glob string) string {
	dir := r.t.TempDir()
	output(r.t, "python", "-m", "zipfile", "-e", r.dir+"/dist/"+r.Builds[0].Wheels[0].File, dir)
	found, _ := filepath.Glob(filepath.Join(dir, glob))
	if len(found) != 1 {
		r.t.Fatalf("the wheel has %d files like %s", len(found), glob)
	}
	return found[0]
}

// cubins gives a library's machine code by architecture, as NVIDIA's tool finds it.
func cubins(t *testing.T, library string) map[string]string {
	extract := exec.Command(lab+"/compilers/wheels/nvidia/cu13/bin/cuobjdump", "--extract-elf", "all", library)
	extract.Dir = t.TempDir()
	expect.NoError(t, extract.Run())
	code := map[string]string{}
	files, _ := filepath.Glob(extract.Dir + "/*.cubin")
	for _, file := range files {
		code[regexp.MustCompile(`sm_\d+`).FindString(filepath.Base(file))] += readFile(t, file)
	}
	return code
}

func TestTorchScatterCompilesOnlyTheKernelThatWasEdited(t *testing.T) {
	needLab(t)
	p := byInit(t, "torch-scatter==2.1.2", "cuda")
	first := p.succeeds("nightly").stdout
	t.Log(first)
	expect.Contains(t, first, "passed, promoted")
	expect.Lacks(t, first, "compiler cache")

	edit := p.editKernel("csrc/cuda/scatter_cuda.cu", "int thread_idx = blockIdx.x * blockDim.x + threadIdx.x;", "__CUDA_ARCH__ == 900")
	r := p.run(record.Passed, "run")
	t.Log(r.read("summary.md"))
	expect.Equal(t, "promoted", r.Promoted, true)
	expect.Same(t, hitsAndMisses(r.Builds[0]), record.Compiles{CacheHits: 16, CacheMisses: 1, GPUHits: 2, GPUMisses: 1})
	code := cubins(t, r.unpacked("torch_scatter/_scatter_cuda.so"))
	expect.Same(t, []bool{code["sm_80"] != "", strings.Contains(code["sm_80"], edit), strings.Contains(code["sm_90"], edit)}, []bool{true, false, true})
}
