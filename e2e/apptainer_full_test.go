//go:build full

package e2e

import (
	"os"
	"testing"

	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestApptainerKeepsTheLoginOutAndConvertsOnce(t *testing.T) {
	needLab(t)
	addPart(t, "apptainer")
	const site = "/data/ci/.local/lib/python3.11/site-packages"
	on(t, "node1", `su ci -c 'mkdir -p `+site+`' && touch `+site+`/stray.py && install -d -o ci /tmp/nightwheel-job.node1.killed && touch -d '1 hour ago' /tmp/nightwheel-job.node1.killed &&
		cp /data/ci/.bashrc /data/bashrc && sed -i '1i export OF_LOGIN=1 APPTAINERENV_BY_PREFIX=1 APPTAINER_BIND=/data/ci:/leak' /data/ci/.bashrc`)
	defer on(t, "node1", "rm -r "+site+" && cp /data/bashrc /data/ci/.bashrc")
	mounted := sharedDir(t)
	expect.NoError(t, os.WriteFile(mounted+"/model", []byte("weights"), 0o666))
	keys := `devices = ["/dev/userfaultfd"]
mounts = [` + gpuTools(t) + `, "` + mounted + `:/with space:ro"]
`
	p := onNodes(t, py311+"[platforms.amd]\ngpu = \"amd\"\n"+keys+rootless("apptainer", onSlurm(`, options = ["--nodelist=node1"]`))+
		"[platforms.nvidia]\ngpu = \"nvidia\"\n"+keys+rootless("apptainer", onPodman+firstNode)+`
[suites.look]
run = ['id -un; env; ls /dev /leak /data/ci/.bashrc 2>&1 || true; cat "/with space/model"', '! python -c "import stray"', '! touch "/with space/new"']
`)
	p.secret("REGISTRY_TOKEN", password)
	r := p.run(record.Passed, "run")
	amd, nvidia := r.log(r.job("py311/amd/look", record.Passed), 0), r.log(r.job("py311/nvidia/look", record.Passed), 0)
	expect.Contains(t, amd, "ci\n", "kfd", "userfaultfd", "ROCR_VISIBLE_DEVICES=0\n", "weights", "'/leak': No such file", ".bashrc': No such file", "Read-only")
	expect.Contains(t, nvidia, "nvidiactl", "'/leak': No such file")
	expect.Lacks(t, nvidia, "kfd")
	expect.Lacks(t, amd+nvidia, "OF_LOGIN", "BY_PREFIX", "SLURM_", "SSH_")
	expect.Equal(t, "left", leftOnNodes(t), "")

	p.nextDay()
	expect.Lacks(t, p.run(record.Passed, "run").progress, "convert the image")
}

func TestDoctorSaysWhenAHostLacksApptainer(t *testing.T) {
	needLab(t)
	on(t, "node1", "rm -f /usr/local/bin/apptainer")
	expect.Contains(t, onNodes(t, py311+"[platforms.one]\n"+rootless("apptainer", onPodman+firstNode)).fails("doctor"), "ci cannot use apptainer", "module load")
}
