package audit

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/words"
)

// pythonSymbols is nil unless the wheel claims the stable ABI. A module for one Python is checkModules' matter.
func pythonSymbols(w *wheel.Wheel, files []file) (symbols map[string][]string) {
	if !hasABI(w, abi3Tag) {
		return nil
	}
	for _, f := range files {
		used := matching(pythonSymbol, f.imports)
		if len(used) == 0 || versionedModule.MatchString(f.path) {
			continue
		}
		if symbols == nil {
			symbols = map[string][]string{}
		}
		symbols[f.path] = used
	}
	return symbols
}

// CheckABI3 completes an audit. It calls run only for an abi3 wheel, with the arguments for images.ABI3, and wants
// that script's output. The arguments are symbols and not the wheel, so the engine's cache answers on the next night.
func CheckABI3(w *wheel.Wheel, a record.Audit, run func(args ...string) (string, error)) (record.Audit, error) {
	pythons := w.Pythons()
	if len(a.PythonSymbols) == 0 || len(pythons) == 0 {
		return a, nil
	}
	symbols := slices.Concat(slices.Collect(maps.Values(a.PythonSymbols))...)
	slices.Sort(symbols)
	oldest := fmt.Sprint("3.", pythons[0])
	output, err := run(append([]string{oldest}, slices.Compact(symbols)...)...)
	var since map[string]string
	if err == nil {
		err = json.Unmarshal([]byte(output), &since)
	}
	if err != nil {
		return a, fmt.Errorf("abi3audit gave no answer for %s: %w", w.File, err)
	}
	for _, library := range slices.Sorted(maps.Keys(a.PythonSymbols)) {
		var beyond []string
		for _, symbol := range slices.Sorted(slices.Values(a.PythonSymbols[library])) {
			if version, found := since[symbol]; found {
				beyond = append(beyond, symbol+words.When(version != "", " (since "+version+")"))
			}
		}
		if len(beyond) > 0 {
			detail := fmt.Sprintf("%s, which the stable ABI of Python %s lacks", words.Few(5, beyond), oldest)
			finding := record.Finding{Kind: record.BeyondABI3, Path: library, Detail: detail}
			a.Findings = append(slices.Clip(a.Findings), finding)
		}
	}
	a.ABI3Checked = true
	return a, nil
}
