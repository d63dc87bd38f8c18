package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dagger/dagger/engine/distconsts"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	sdkDigestFile = home + "/sdk.digest"
	// bundle is where every root of the lab has the host's authorities and the lab's own.
	bundle = "/etc/lab-ca.crt"

	machinePackages = "mount,tini,procps,iproute2,iptables,dnsmasq-base,containernetworking-plugins,runc,git,ca-certificates," +
		"openssh-server,podman,catatonit,crun,uidmap,slirp4netns,docker.io,slurmctld,slurmd,slurm-client,munge," +
		"docker-registry,skopeo,apache2-utils,mariadb-server,python3-pip"
	pypiserver = "pypiserver[passlib]==2.4.3"
)

var imageEnv = []string{
	"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
	"SSL_CERT_FILE=" + bundle, "PIP_CERT=" + bundle, "REQUESTS_CA_BUNDLE=" + bundle, "GIT_SSL_CAINFO=" + bundle,
}

// bootstrap makes a Debian root, as a folder or as a tar file.
func bootstrap(suite, target string, options ...string) error {
	if err := os.RemoveAll(target); err != nil {
		return err
	}
	return run("mmdebstrap", append([]string{
		"--variant=apt", "--mode=root",
		// A package cache may serve lists that are older than their date allows.
		`--aptopt=Acquire::Check-Valid-Until "false"`,
		"--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*", "--dpkgopt=path-exclude=/usr/share/man/*",
		"--customize-hook=upload " + keysDir + "/bundle.crt " + bundle,
	}, append(options, suite, target)...)...)
}

// buildImage writes a one-layer image as an OCI layout, and gives its digest.
func buildImage(dir, suite string, env []string, options ...string) (v1.Hash, error) {
	root := filepath.Join(home, filepath.Base(dir)+".tar")
	defer os.Remove(root)
	if err := errors.Join(os.RemoveAll(dir), bootstrap(suite, root, options...)); err != nil {
		return v1.Hash{}, err
	}
	layer, err := tarball.LayerFromFile(root, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return v1.Hash{}, err
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err = mutate.ConfigFile(image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Env: env, Cmd: []string{"bash"}},
	})
	if err != nil {
		return v1.Hash{}, err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return v1.Hash{}, err
	}
	if _, err := layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: image})); err != nil {
		return v1.Hash{}, err
	}
	return image.Digest()
}

func buildDebianImages() error {
	for tag, suite := range map[string]string{"12": "bookworm", "13": "trixie"} {
		if _, err := buildImage(home+"/images/"+tag, suite, imageEnv); err != nil {
			return err
		}
	}
	return nil
}

// buildSDKImage makes the image in which the engine compiles and runs a Go module.
func buildSDKImage() error {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	env := append([]string{"PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin:/bin", "GOPATH=/go", "GOSUMDB=off", "GOTOOLCHAIN=local"}, imageEnv[1:]...)
	digest, err := buildImage(distconsts.EngineContainerBuiltinContentDir, "bookworm", env, "--include=git",
		`--customize-hook=mkdir -p "$1/usr/local/go" "$1/go/pkg/mod" "$1/root/.cache/go-build"`,
		"--customize-hook=sync-in "+strings.TrimSpace(string(goroot))+" /usr/local/go",
		"--customize-hook=copy-in "+home+"/bin/codegen /usr/local/bin")
	if err != nil {
		return err
	}
	return os.WriteFile(sdkDigestFile, []byte(digest.String()), 0o644)
}

func buildMachineRoot() error {
	return bootstrap("bookworm", home+"/root", "--include="+machinePackages,
		"--customize-hook=upload "+keysDir+"/bundle.crt /etc/ssl/certs/ca-certificates.crt",
		`--customize-hook=chroot "$1" pip install --break-system-packages '`+pypiserver+`'`)
}
