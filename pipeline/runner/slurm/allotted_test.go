package slurm

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"nightwheel/pipeline/runner/gpu/gputest"
	"nightwheel/pipeline/sys/expect"
)

func TestStepGetsTheRenderNodesThatItsNumbersStandFor(t *testing.T) {
	for name, c := range map[string]struct {
		gres, gpus string
		closed     []string
		want       string
	}{
		"by the files of AMD's GPUs": {"", "0,2", nil, "renderD129 renderD131"},
		"along the PCI bus":          {"# File=/dev/dri/renderD1\nautodetect=rsmi", "0,2", nil, "renderD130 renderD129"},
		"confined by a cgroup":       {"AutoDetect=rsmi\n", "0", []string{"renderD129", "renderD130"}, "renderD131"},
		"no GPU":                     {"", "", nil, ""},
		"more than there are":        {"", "5", nil, "Slurm gave GPU 5, but only 3 are known here: compare gres.conf with /dev/dri"},
	} {
		t.Run(name, func(t *testing.T) {
			m := gputest.Mixed(t)
			m.Write("gres.conf", c.gres)
			// Root may open any file, but for a link to nowhere.
			for _, node := range c.closed {
				m.Remove("dev/dri/" + node)
				expect.NoError(t, os.Symlink("nowhere", m.Root+"/dev/dri/"+node))
			}
			t.Setenv("SLURM_CONF", m.Root+"/slurm.conf")
			t.Setenv("SLURM_STEP_GPUS", c.gpus)
			out, err := exec.Command("bash", "allotted.sh", "amd").CombinedOutput()
			got := strings.Join(strings.Fields(strings.ReplaceAll(string(out), m.Root+"/dev/dri/", "")), " ")
			if err != nil {
				_, got, _ = strings.Cut(got, "]: ")
			}
			expect.Same(t, got, c.want)
		})
	}
}
