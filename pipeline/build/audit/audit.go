// Package audit reads from a wheel's files what it runs on. It gives facts, and package gate judges them.
package audit

import (
	"cmp"
	"io"
	"path"
	"slices"
	"strings"

	"nightwheel/pipeline/build/wheel"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/record/gpucode"
	"nightwheel/pipeline/record/inventory"
)

// Read unpacks each compiled file once, and needs no container. A file that it cannot make sense of is a finding.
// If the audit has PythonSymbols, it is complete only after CheckABI3.
func Read(w *wheel.Wheel, asked record.Asked) (record.Audit, error) {
	a := record.Audit{File: w.File}
	a.Name, a.Size, a.Asked = wheel.Normalize(w.Name), w.Size, gpucode.Asked(asked.GPU)
	var files []file
	err := w.EachCompiled(func(name string, content *io.SectionReader) {
		f, err := readFile(name, content)
		if err != nil {
			f.unreadable = err.Error()
		}
		files = append(files, f)
		a.Compiled, a.Debug = a.Compiled+content.Size(), a.Debug+f.debug
	})
	if err != nil {
		return a, err
	}
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(a.path, b.path) })
	dropOwnImports(files)
	for _, f := range files {
		if f.unreadable != "" {
			a.Findings = append(a.Findings, record.Finding{Kind: record.Unreadable, Path: f.path, Detail: f.unreadable})
		}
		// This system never loads a file for another processor.
		if w.RunsOn(f.processor) {
			a.Findings, a.Needs = append(a.Findings, f.findings...), append(a.Needs, f.needs...)
		}
	}
	a.Needs = slices.Compact(slices.Sorted(slices.Values(a.Needs)))
	a.Findings = slices.Concat(a.Findings, checkProcessors(w, files), checkModules(w, files))
	a.GPU, a.RunTimeKernels, a.PythonSymbols = gpuLibraries(files), runTimeKernels(w, files), pythonSymbols(w, files)
	if used := torchInterface(files); used != "" {
		a.Torch = inventory.Torch{Interface: used, Undeclared: !w.Declares("torch")}
	}
	return a, nil
}

// gpuLibraries joins the loose files of each kind, of which a wheel may have thousands.
func gpuLibraries(files []file) (libraries []gpucode.Library) {
	kinds := map[string]int{}
	for _, f := range files {
		if f.gpu.IsZero() {
			continue
		}
		kind := path.Ext(f.path)
		if i, seen := kinds[kind]; seen && f.loose {
			libraries[i] = libraries[i].With(f.gpu)
			libraries[i].Path = path.Join(commonFolder(libraries[i].Path, f.path), "*"+kind)
			continue
		}
		if f.loose {
			kinds[kind] = len(libraries)
		}
		f.gpu.Path = f.path
		libraries = append(libraries, f.gpu)
	}
	return libraries
}

func commonFolder(a, b string) string {
	folder := path.Dir(a)
	for folder != "." && !strings.HasPrefix(b, folder+"/") {
		folder = path.Dir(folder)
	}
	return folder
}

func runTimeKernels(w *wheel.Wheel, files []file) string {
	for _, f := range files {
		if calls := matching(loadsKernels, f.imports); len(calls) > 0 {
			return f.path + " calls " + calls[0]
		}
		if f.offloads {
			return f.path + " has kernels of OpenMP or SYCL"
		}
	}
	if w.KernelSource != "" {
		return "it holds " + w.KernelSource
	}
	for _, requirement := range w.Requires {
		if name := kernelLibrary.FindString(requirement); name != "" && !strings.Contains(requirement, "extra") {
			return "it requires " + name
		}
	}
	return ""
}
