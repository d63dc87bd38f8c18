package gpu

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"

	"nightwheel/pipeline/record/gpucode"
)

//go:embed kernel.sh
var kernelScript string

// Card is a GPU whose device node is there.
type Card struct {
	Device
	// Name is NVIDIA's number, or AMD's render node.
	Name, UUID string
	// GPU has what is known of its architecture and its driver.
	GPU gpucode.GPU
	// node is its number in AMD's topology.
	node string
}

var (
	kernelRow  = regexp.MustCompile(`(?m)^gpu (\S+) (\d+) (\d+) (\S+) (\d+) (\d+)$`)
	kernelLine = regexp.MustCompile(`(?m)^(gpu|found) .*\n`)
	libcudaRow = regexp.MustCompile(`(?m)^found libcuda\.so\.(\d+)`)
)

// Probe is the command that prints what the kernel's files say of a vendor's GPUs, and then runs the tool.
func Probe(vendor string, tool ...string) []string {
	return append([]string{"/bin/bash", "-c", kernelScript, "kernel.sh", vendor}, tool...)
}

// Cards lists the GPUs as the kernel's files show them. AMD's are in ROCm's order.
func Cards(ctx context.Context, vendor string, exec Exec) ([]Card, error) {
	out, code, err := exec(ctx, Probe(vendor))
	if err != nil {
		return nil, err
	} else if code != 0 {
		return nil, fmt.Errorf("cannot read the kernel's list of GPUs: exit code %d: %s", code, out)
	}
	return kernelCards(out), nil
}

func kernelCards(out []byte) (cards []Card) {
	for i, row := range kernelRow.FindAllStringSubmatch(string(out), -1) {
		device, target := Device{i, number(row[2]) >> 20, number(row[3]) >> 20}, number(row[6])
		kind := amdGPU(target/10000, target/100%100, target%100)
		cards = append(cards, Card{Device: device, Name: row[1], UUID: row[4], GPU: kind, node: row[5]})
	}
	return cards
}

// amdGPU names 9, 0 and 10 as gfx90a. It is unknown for a kernel that is too old to tell, which gives zeros.
func amdGPU(major, minor, stepping int64) gpucode.GPU {
	if major == 0 {
		return gpucode.GPU{}
	}
	kind, _ := gpucode.ParseGPU(fmt.Sprintf("gfx%d%x%x", major, minor, stepping), "")
	return kind
}

// cardsIn reads a probe's output. Only NVIDIA's tool knows more than the kernel's files.
func cardsIn(out []byte) []Card {
	cards := nvidiaCards(out)
	if cards == nil {
		return kernelCards(out)
	}
	for _, row := range libcudaRow.FindAllStringSubmatch(string(out), -1) {
		for i, card := range cards {
			if card.GPU.Driver > 0 {
				cards[i].GPU.Driver = max(card.GPU.Driver, int(number(row[1])))
			}
		}
	}
	return cards
}

func devicesOf(cards []Card) (devices []Device) {
	for _, card := range cards {
		devices = append(devices, card.Device)
	}
	return devices
}
