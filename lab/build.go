package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const (
	daggerVersion = "v0.21.7"
	keysDir       = home + "/keys"
)

// build makes whatever the cache lacks.
func build() error {
	source := os.Getenv("LAB_SOURCE")
	pins, err := os.ReadFile(filepath.Join(source, "go.mod"))
	if err != nil {
		return err
	}
	keys, err := os.ReadFile(filepath.Join(source, "keys.sh"))
	if err != nil {
		return err
	}
	steps := []struct {
		name, doing, inputs string
		make                func() error
	}{
		{"dagger", "building Dagger " + daggerVersion + " (about six minutes on two cores)", string(pins), func() error { return buildDagger(source) }},
		{"keys", "making certificates and SSH keys", string(keys), func() error { return run("bash", source+"/keys.sh", keysDir, hubAddress) }},
		{"debian", "making debian:12 and debian:13", fmt.Sprint(string(keys), imageEnv), buildDebianImages},
		{"sdk", "making the image that runs Go modules", string(keys) + daggerVersion + runtime.Version(), buildSDKImage},
		{"root", "making the machines' root file system", string(keys) + machinePackages + pypiserver, buildMachineRoot},
	}
	if err := installHostPackages(); err != nil {
		return err
	}
	for _, step := range steps {
		stamp := filepath.Join(home, step.name+".stamp")
		if have, _ := os.ReadFile(stamp); string(have) == hash(step.inputs) {
			continue
		}
		log.Print(step.doing)
		if err := step.make(); err != nil {
			return err
		}
		if err := os.WriteFile(stamp, []byte(hash(step.inputs)), 0o644); err != nil {
			return err
		}
	}
	return installS3Server()
}

// installHostPackages installs no service: those live in the machines' root.
func installHostPackages() error {
	packages := []string{"mmdebstrap", "debian-archive-keyring", "iproute2", "openssl", "openssh-client", "git"}
	if run("dpkg", append([]string{"--status"}, packages...)...) == nil {
		return nil
	}
	log.Print("installing ", strings.Join(packages, ", "))
	if err := run("apt-get", "update"); err != nil {
		log.Print("apt-get update failed; going on with the lists that it got")
	}
	return run("apt-get", append([]string{"install", "--yes", "--no-install-recommends"}, packages...)...)
}

func buildDagger(source string) error {
	const engine = "github.com/dagger/dagger/engine"
	err := run("env", "CGO_ENABLED=0", "go", "-C", source, "build", "-tags", "dfexcludepatterns,dfparents",
		"-ldflags", fmt.Sprintf("-s -w -X %[1]s.Version=%[2]s -X %[1]s.Tag=%[2]s", engine, daggerVersion),
		"-o", home+"/bin/", "tool")
	if err != nil {
		return err
	}
	// Only the CLI goes on PATH: "init" and "engine" would be unwelcome there.
	return run("install", "-D", home+"/bin/dagger", home+"/path/dagger")
}

// installS3Server takes MinIO from conda-forge, as Debian has no S3 server. Only the s3 target's tests need it.
func installS3Server() error {
	if _, err := os.Stat(home + "/path/minio"); err == nil {
		return nil
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		log.Print("no micromamba on PATH, so no S3 server; only the tests need one")
		return nil
	}
	log.Print("installing MinIO")
	if err := run("micromamba", "create", "--yes", "--prefix", home+"/minio", "--channel", "conda-forge", "minio-server=2025.01.20.14.49.07"); err != nil {
		return err
	}
	return os.Symlink(home+"/minio/bin/minio", home+"/path/minio")
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
