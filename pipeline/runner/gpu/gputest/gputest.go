// Package gputest lays out the kernel's files of a machine with GPUs, for the scripts that read them.
package gputest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"nightwheel/pipeline/sys/expect"
)

// Machine is a folder with a dev and a sys.
type Machine struct {
	t    *testing.T
	Root string
}

// Mixed has another vendor's GPU at renderD128, and three of AMD's.
// ROCm counts those as 131, 129, 130, and the PCI bus as 130, 131, 129.
// In ROCm's order they are a gfx942, a gfx90a and a gfx1036.
func Mixed(t *testing.T) Machine {
	m := Machine{t, t.TempDir()}
	t.Setenv("NIGHTWHEEL_SYSFS", m.Root+"/sys")
	t.Setenv("NIGHTWHEEL_DEV", m.Root+"/dev")
	m.card(128, "0000:00:02.0", "0x8086")
	m.Write("sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 64\nsimd_count 0\ndrm_render_minor 0\n")
	for i, card := range []struct {
		minor  int
		bus    string
		target string
	}{{131, "0000:65:00.0", "90402"}, {129, "0000:c5:00.0", "90010"}, {130, "0000:05:00.0", "100306"}} {
		m.card(card.minor, card.bus, "0x1002")
		m.Write(fmt.Sprintf("sys/class/kfd/kfd/topology/nodes/%d/properties", i+1),
			fmt.Sprintf("simd_count 1216\ndrm_render_minor %d\nunique_id 18446744073709551%d\n", card.minor, card.minor)+
				"gfx_target_version "+card.target+"\n")
	}
	return m
}

func (m Machine) card(minor int, bus, vendor string) {
	for name, text := range map[string]string{
		"vendor": vendor, "mem_info_vram_used": fmt.Sprint(minor << 20), "mem_info_vram_total": "68719476736",
	} {
		m.Write("sys/devices/"+bus+"/"+name, text+"\n")
	}
	node := fmt.Sprint("renderD", minor)
	m.Write("dev/dri/"+node, "")
	m.Write("sys/class/drm/"+node+"/dev", fmt.Sprintf("226:%d\n", minor))
	expect.NoError(m.t, os.Symlink("../../../devices/"+bus, m.Root+"/sys/class/drm/"+node+"/device"))
}

// Write adds a file.
func (m Machine) Write(name, text string) {
	path := filepath.Join(m.Root, name)
	expect.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	expect.NoError(m.t, os.WriteFile(path, []byte(text), 0o600))
}

// Remove takes a file or a folder away.
func (m Machine) Remove(name string) { expect.NoError(m.t, os.RemoveAll(filepath.Join(m.Root, name))) }
