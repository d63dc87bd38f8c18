package gpu

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nightwheel/pipeline/record/gpucode"
)

// query is one tool's way to list the GPUs.
type query struct {
	args []string
	// older are those for a version of the tool that lacks one of the fields.
	older []string
	// parse skips warnings around the list. It returns no devices and no error
	// only if the tool says that there are none.
	parse func(stdout []byte) ([]Device, error)
}

// queriesFor returns the queries for "amd" or "nvidia", the preferred one first.
func queriesFor(vendor string) []query {
	switch vendor {
	case "amd":
		return []query{
			{args: []string{"amd-smi", "metric", "--mem-usage", "--json"}, parse: parseAMDSMI},
			{args: []string{"rocm-smi", "--showmeminfo", "vram", "--json"}, parse: parseROCmSMI},
		}
	case "nvidia":
		const fields = "--query-gpu=index,memory.used,memory.total,uuid,driver_version"
		const format = "--format=csv,noheader,nounits"
		return []query{{
			args:  []string{"nvidia-smi", fields + ",compute_cap", format},
			older: []string{"nvidia-smi", fields, format},
			parse: parseNvidiaSMI,
		}}
	}
	return nil
}

var errNoList = errors.New("the output has no list of GPUs")

// unknownField is what driver 470 says of compute_cap.
const unknownField = "is not a valid field to query"

var nvidiaRow = regexp.MustCompile(`(?m)^(\d+), *(\d+|\[.*?\]|N/A), *(\d+|\[.*?\]|N/A)(,.*|\s*)$`)

func nvidiaCards(stdout []byte) (cards []Card) {
	for _, row := range nvidiaRow.FindAllStringSubmatch(string(stdout), -1) {
		more := strings.Split(strings.ReplaceAll(row[4], " ", "")+",,,", ",")
		uuid, driver, capability := more[1], more[2], more[3]
		kind, err := gpucode.ParseGPU(capability, driver)
		if branch, _, _ := strings.Cut(driver, "."); err != nil {
			kind.Driver = int(number(branch))
		}
		device := Device{int(number(row[1])), number(row[2]), number(row[3])}
		cards = append(cards, Card{Device: device, Name: row[1], UUID: uuid, GPU: kind})
	}
	return cards
}

func parseNvidiaSMI(stdout []byte) ([]Device, error) {
	devices := devicesOf(nvidiaCards(stdout))
	if devices == nil && !bytes.Contains(stdout, []byte("No devices were found")) {
		return nil, errNoList
	}
	return devices, nil
}

// parseAMDSMI reads a list of GPUs, which ROCm 7 puts under "gpu_data" and
// early versions leave out for a single GPU.
func parseAMDSMI(stdout []byte) ([]Device, error) {
	document := findJSON(stdout)
	if wrapped := member(document, "gpu_data"); wrapped != nil {
		document = wrapped
	}
	gpus, isList := document.([]any)
	if !isList {
		gpus = []any{document}
	}
	var devices []Device
	for _, gpu := range gpus {
		index, usage := member(gpu, "gpu"), member(gpu, "mem_usage")
		if index == nil {
			return nil, errNoList
		}
		// Its "MB" are MiB.
		devices = append(devices, Device{
			int(number(index)), number(member(usage, "used_vram")), number(member(usage, "total_vram")),
		})
	}
	return devices, nil
}

func parseROCmSMI(stdout []byte) ([]Device, error) {
	cards, _ := findJSON(stdout).(map[string]any)
	var devices []Device
	for key, card := range cards {
		if index, isCard := strings.CutPrefix(key, "card"); isCard {
			used, total := member(card, "VRAM Total Used Memory (B)"), member(card, "VRAM Total Memory (B)")
			devices = append(devices, Device{int(number(index)), number(used) >> 20, number(total) >> 20})
		}
	}
	if devices == nil && !bytes.Contains(stdout, []byte("No AMD GPUs specified")) {
		return nil, errNoList
	}
	slices.SortFunc(devices, func(a, b Device) int { return cmp.Compare(a.Index, b.Index) })
	return devices, nil
}

var jsonStart = regexp.MustCompile(`(?m)^[\[{]`)

// findJSON returns the first document that starts a line, or nil.
func findJSON(stdout []byte) any {
	for _, at := range jsonStart.FindAllIndex(stdout, -1) {
		decoder := json.NewDecoder(bytes.NewReader(stdout[at[0]:]))
		decoder.UseNumber()
		var document any
		if decoder.Decode(&document) == nil {
			return document
		}
	}
	return nil
}

// member returns nil if object is none, as when a tool writes "N/A" in its place.
func member(object any, key string) any {
	members, _ := object.(map[string]any)
	return members[key]
}

// number reads 5, "5" and {"value": 5}. Anything else, such as "N/A", is 0.
func number(value any) int64 {
	if inner := member(value, "value"); inner != nil {
		value = inner
	}
	n, _ := strconv.ParseInt(fmt.Sprint(value), 10, 64)
	return n
}
