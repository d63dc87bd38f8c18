package job

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"nightwheel/pipeline/history/metric"
	"nightwheel/pipeline/plan"
	"nightwheel/pipeline/record"
	"nightwheel/pipeline/sys/words"
)

// measureStep is runStep for a suite with metrics.
// It reads the files that the step wrote, since the next may write the same ones.
func (j *job) measureStep(
	ctx context.Context, index int, step plan.Step, deadline time.Time,
) (command record.Command, err error) {
	start := time.Now()
	rounds := 0
	sample := func() (points []metric.Point) {
		for _, r := range j.ranks {
			r.Mark(j.Suite.Metrics)
		}
		earlier := command.Tries
		if command, err = j.runStep(ctx, index, step, deadline); err == nil {
			points, err = j.readMetrics(step, rounds > 0)
		}
		command.Tries = append(earlier, command.Tries...)
		return points
	}
	points := j.Judge.Measure(sample(), func() []metric.Point {
		if time.Until(deadline) < time.Since(start) {
			return nil
		}
		rounds++
		for exit := range (record.Job{Commands: []record.Command{command}}).Exits() {
			mark := fmt.Sprint("sample", rounds)
			exit.Log, exit.StacksLog = j.renamed(exit.Log, mark), j.renamed(exit.StacksLog, mark)
		}
		return sample()
	})
	if j.result.Metrics = append(j.result.Metrics, points...); err == nil {
		if reason := record.Regression(points); reason != "" {
			err = Failed("%s", reason)
		}
	}
	command.Outcome, command.Flaky = Outcome(start, err), err == nil && (command.Flaky || len(command.Tries) > 0)
	return command, err
}

// readMetrics gives a series that several ranks have once.
func (j *job) readMetrics(step plan.Step, again bool) ([]metric.Point, error) {
	var all []metric.Point
	var models []string
	for _, r := range j.ranks {
		models = append(models, r.models...)
	}
	slices.Sort(models)
	gpu, sweep := words.Commas(slices.Compact(models)...), j.Artifacts.Redactor.String(step.SweepText())
	for _, r := range j.ranks {
		files, err := j.freshMetrics(r)
		if err != nil {
			return nil, err
		}
		var own []metric.Point
		for _, file := range files {
			points, err := metric.Read(file.Bytes())
			for i := range points {
				p := &points[i]
				p.Name, p.Unit, p.GPU, p.Sweep =
					j.Artifacts.Redactor.String(p.Name), j.Artifacts.Redactor.String(p.Unit), gpu, sweep
			}
			if err == nil && len(points) > 0 {
				matched := func(glob string) bool { return slices.Contains(file.globs, glob) }
				j.result.Unwritten = slices.DeleteFunc(j.result.Unwritten, matched)
				own, err = j.addNew(own, points, again)
			}
			if err != nil {
				return nil, Failed("the metrics file %s%s: %v", file.name, words.When(len(j.ranks) > 1, " of "+r.String()), err)
			}
		}
		all = append(all, own...)
	}
	return metric.Worst(all), nil
}

// addNew passes over what an earlier command has left in a file that this one adds to.
// So it does with this one's own results, if it has run again.
func (j *job) addNew(own, points []metric.Point, again bool) ([]metric.Point, error) {
	for _, p := range points {
		same := func(other metric.Point) bool { return other.Series == p.Series }
		i := slices.IndexFunc(j.result.Metrics, same)
		switch {
		case i >= 0 && (j.result.Metrics[i].Value == p.Value || slices.Contains(j.result.Metrics[i].Samples, p.Value)):
		case again && slices.ContainsFunc(own, same):
			own[slices.IndexFunc(own, same)] = p
		case i >= 0 || slices.ContainsFunc(own, same):
			return nil, fmt.Errorf("%s is measured twice: give each result a name of its own", p.Name)
		case len(j.result.Metrics)+len(own) >= metric.MaxSeries:
			return nil, fmt.Errorf("the job has more than the limit of %d series: report fewer, or use shards", metric.MaxSeries)
		default:
			own = append(own, p)
		}
	}
	return own, nil
}

// metricsFile holds just enough of a file that is too large for metric.Read to refuse it.
type metricsFile struct {
	name  string
	globs []string
	bytes.Buffer
}

func (f *metricsFile) Write(p []byte) (int, error) {
	f.Buffer.Write(p[:min(len(p), metric.MaxFileSize+1-f.Len())])
	return len(p), nil
}

func (*metricsFile) Close() error { return nil }

// freshMetrics gives each file once, with the globs that match it.
func (j *job) freshMetrics(r rank) (files []*metricsFile, _ error) {
	for _, glob := range j.Suite.Metrics {
		err := r.CollectFresh([]string{glob}, func(name string) (io.WriteCloser, error) {
			file := &metricsFile{name: name, globs: []string{glob}}
			if i := slices.IndexFunc(files, func(f *metricsFile) bool { return f.name == name }); i >= 0 {
				files[i].globs = append(files[i].globs, glob)
			} else {
				files = append(files, file)
			}
			return file, nil
		})
		if err != nil {
			return nil, fmt.Errorf("read %s from %s: %w", strings.Join(j.Suite.Metrics, ", "), r, err)
		}
	}
	return files, nil
}
