package call

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"nightwheel/pipeline/build/cache"
	"nightwheel/pipeline/config"
	"nightwheel/pipeline/plan/plantest"
	"nightwheel/pipeline/sys/expect"
)

func callWith(t *testing.T, secrets config.Secrets) *Call {
	planned := plantest.Nightly(`lanes.a = { python = "3.12", secrets = ["API_KEY", "WEAK_TOKEN", "USER"] }`).Plan(t)
	return &Call{Inputs: Inputs{Folder: Folder(t.TempDir()), HasCache: true, Secrets: secrets}, Plan: planned, name: "kern"}
}

func TestTheRemoteCacheTakesNoItemWithASecretOfTheBuild(t *testing.T) {
	const token = "x7Kp2mQ9vL4n"
	for text, items := range map[string]int{token: 0, "no secret": 1} {
		dir := t.TempDir()
		expect.NoError(t, os.WriteFile(dir+"/object", []byte(text), 0o644))
		packed, err := exec.CommandContext(t.Context(), "tar", "-C", dir, "-cz", "object").Output()
		expect.NoError(t, err)

		c := callWith(t, config.Secrets{"API_KEY": token})
		remote := c.remoteCache()
		remote.Writes = true
		if err := remote.Write(t.Context(), "a", cache.Memory, "0123", bytes.NewReader(packed)); items == 0 {
			expect.Error(t, err, "the secret API_KEY is in object", "--clear-cache")
		}
		written, _ := filepath.Glob(c.Folder.Cache() + "/*/*/*/*/*")
		expect.Equal(t, text, len(written), items)
	}
}

func TestOnlyAWeakCredentialOfABuildIsWarnedOf(t *testing.T) {
	c := callWith(t, config.Secrets{"API_KEY": "x7Kp2mQ9vL4n", "WEAK_TOKEN": "abc", "USER": "ci", "OTHER_TOKEN": "abc"})
	expect.List(t, c.unsearchable(), "the secret WEAK_TOKEN")
}

func TestTheProjectsNameIsNotLookedFor(t *testing.T) {
	c := callWith(t, config.Secrets{"DB_PASSWORD": "fused_kernels\n"})
	expect.Error(t, c.scannerFor(c.Secrets).Text("METADATA", "Name: fused_kernels"), "DB_PASSWORD")
	c.name = "Fused.Kernels"
	expect.NoError(t, c.scannerFor(c.Secrets).Text("METADATA", "Name: fused_kernels"))
}
