package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	daggerVersion = "v0.21.7"
	keysDir       = home + "/keys"
	buildLog      = home + "/build.log"
)

// step is a part of the lab, which is made again when its inputs change.
type step struct {
	name, makes, inputs string
	make                func() error
}

func (s step) stamp() string { return filepath.Join(home, s.name+".stamp") }

func (s step) current() bool {
	have, _ := os.ReadFile(s.stamp())
	return string(have) == hash(s.inputs)
}

// build makes whatever the cache lacks.
func build() error {
	source := os.Getenv("LAB_SOURCE")
	pins, err := os.ReadFile(filepath.Join(source, "go.mod"))
	if err != nil {
		return err
	}
	script, err := os.ReadFile(filepath.Join(source, "keys.sh"))
	if err != nil {
		return err
	}
	var (
		dagger = step{"dagger", "Dagger", string(pins), func() error { return buildDagger(source) }}
		keys   = step{"keys", "the keys", string(script), func() error { return run("bash", source+"/keys.sh", keysDir, hubAddress) }}
		debian = step{"debian", "two Debian images", fmt.Sprint(keys.inputs, imageEnv), buildDebianImages}
		root   = step{"root", "the machines' root", keys.inputs + machinePackages + pypiserver, buildMachineRoot}
		sdk    = step{"sdk", "the Go image", keys.inputs + daggerVersion + runtime.Version(), buildSDKImage}
	)
	if err := installHostPackages(); err != nil {
		return err
	}
	work := progress{left: slices.DeleteFunc([]step{keys, debian, root, dagger, sdk}, step.current)}
	if len(work.left) == 0 {
		return nil
	}
	out, err := os.Create(buildLog)
	if err != nil {
		return err
	}
	defer out.Close()
	transcript = out
	log.Printf("making %s, which takes up to ten minutes on two cores; the details go to %s", work.names(), buildLog)

	// Each side's downloads pass while the other computes.
	var sides errgroup.Group
	sides.Go(func() error { return work.take(dagger) })
	sides.Go(func() error { return work.take(keys, debian, root) })
	if err := sides.Wait(); err != nil {
		return err
	}
	return work.take(sdk)
}

// progress holds the steps that are not done, and gives a line to each that ends.
type progress struct {
	mu   sync.Mutex
	left []step
}

func (p *progress) take(steps ...step) error {
	for _, s := range slices.DeleteFunc(steps, step.current) {
		began := time.Now()
		if err := s.make(); err != nil {
			return fmt.Errorf("make %s: %w", s.makes, err)
		}
		if err := os.WriteFile(s.stamp(), []byte(hash(s.inputs)), 0o644); err != nil {
			return err
		}
		p.mu.Lock()
		p.left = slices.DeleteFunc(p.left, func(other step) bool { return other.name == s.name })
		log.Printf("made %s in %s; left: %s", s.makes, since(began), cmp.Or(p.names(), "the start"))
		p.mu.Unlock()
	}
	return nil
}

func (p *progress) names() string {
	var names []string
	for _, s := range p.left {
		names = append(names, s.makes)
	}
	return strings.Join(names, ", ")
}

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }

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
	// The compile is most of a first run. It is shorter with no debug information and fewer garbage collections.
	err := run("env", "CGO_ENABLED=0", "GOGC=400", "GOMEMLIMIT=3GiB", "go", "-C", source, "build",
		"-trimpath", "-gcflags=all=-dwarf=false", "-buildvcs=false", "-tags", "dfexcludepatterns,dfparents",
		"-ldflags", fmt.Sprintf("-s -w -X %[1]s.Version=%[2]s -X %[1]s.Tag=%[2]s", engine, daggerVersion),
		"-o", home+"/bin/", "tool")
	if err != nil {
		return err
	}
	// Only the CLI goes on PATH: "init" and "engine" would be unwelcome there.
	return run("install", "-D", home+"/bin/dagger", home+"/path/dagger")
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
