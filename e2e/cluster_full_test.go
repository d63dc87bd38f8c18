//go:build full

package e2e

import (
	"fmt"
	"testing"

	"nightwheel/images/compilers/clustertest"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/expect"
)

func TestAClusterCompilesALaneAndItsLossCostsOnlyTime(t *testing.T) {
	shareLab(t)
	cluster := clustertest.Start(t, hub)
	p := withKernel(t, "setuptools", "setuptools.build_meta", "setup.py", startsNvcc("cc -c host.c && nvcc"))
	p.configure(cudaLane + "[cache]\nsccache-config = 'sccache.toml'\n")
	p.commit("sccache.toml", fmt.Sprintf("[dist]\nscheduler_url = %q\n", cluster.URL()), "host.c", "int "+unique()+";\n")
	p.secret(config.ClusterSecret, clustertest.Token)
	expect.Contains(t, p.succeeds("plan").stdout, config.ClusterSecret)

	r := p.run(record.Passed, "run")
	expect.Contains(t, r.log(r.Jobs[0], 0), "devices: 0")
	expect.Contains(t, r.read(r.Builds[0].Log), "compiled host.c on "+hub, "kernel.cu on "+hub)
	expect.Contains(t, r.read("summary.md"), "compiled 0 here and 2 on the cluster")
	r.keepsSecret(clustertest.Token)

	expect.NoError(t, cluster.Scheduler.Kill())
	p.nextDay()
	p.commit("host.c", "int "+unique()+";\n")
	r = p.run(record.Passed, "--build-only", "run")
	expect.Same(t, r.Builds[0].GPUHits, 1)
	expect.Contains(t, r.read("summary.md"), "compiled host.c without the cluster", "the scheduler does not answer")
}
