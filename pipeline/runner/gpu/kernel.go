package gpu

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
)

//go:embed kernel.sh
var kernelScript string

// Card is a GPU as the kernel's files show it.
type Card struct {
	Device
	// Name is NVIDIA's number, or AMD's render node. Only AMD's have a UUID here.
	Name, UUID string
}

var kernelRow = regexp.MustCompile(`(?m)^gpu (\S+) (\d+) (\d+) (\S+)$`)

// Cards lists the GPUs whose device nodes are there. AMD's are in ROCm's order.
func Cards(ctx context.Context, vendor string, exec Exec) (cards []Card, _ error) {
	out, code, err := exec(ctx, []string{"/bin/bash", "-c", kernelScript, "kernel.sh", vendor})
	if err != nil {
		return nil, err
	} else if code != 0 {
		return nil, fmt.Errorf("cannot read the kernel's list of GPUs: exit code %d: %s", code, out)
	}
	for i, row := range kernelRow.FindAllStringSubmatch(string(out), -1) {
		cards = append(cards, Card{Device{i, number(row[2]) >> 20, number(row[3]) >> 20}, row[1], row[4]})
	}
	return cards, nil
}

func devicesOf(cards []Card) (devices []Device) {
	for _, card := range cards {
		devices = append(devices, card.Device)
	}
	return devices
}
