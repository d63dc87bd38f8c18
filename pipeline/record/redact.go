package record

import (
	"maps"
	"slices"
	"strings"

	"nightwheel/pipeline/record/inventory"
	"nightwheel/pipeline/sys/secret"
)

// Redact cleans the run's free text. Hashes, versions, paths and the names of
// lanes and jobs stay, as later steps look things up by them.
// What those steps compare, such as a job's commands, is cleaned as data.
func (r *Run) Redact(redactor *secret.Redactor) {
	c, data := cleaner{redactor.ForLogs()}, cleaner{redactor.ForData()}
	c.texts(&r.Reason)
	c.lists(r.Withheld, r.Errors, r.Warnings, r.Moved)
	data.lists(r.Install)
	if r.Changes != nil {
		c.lists(r.Changes.Commits, r.Changes.Others)
	}
	for build := range withTries(r.Builds, func(b *Build) []Build { return b.Tries }) {
		c.texts(&build.Reason, &build.Cause, &build.Tail, &build.Accepted)
		build.Environments, build.Declares =
			RedactEnvironments(redactor, build.Environments), RedactDeclared(redactor, build.Declares)
	}
	for job := range r.eachJob() {
		c.job(job)
	}
	for i, publish := range r.Publishes {
		c.texts(&r.Publishes[i].Reason)
		c.lists(publish.Notes)
	}
	for i := range r.Hooks {
		c.texts(&r.Hooks[i].Reason, &r.Hooks[i].Summary, &r.Hooks[i].Tail)
	}
}

// RedactEnvironments gives a copy without secrets, which the address of a package may hold.
func RedactEnvironments(r *secret.Redactor, list []inventory.Environment) []inventory.Environment {
	list = slices.Clone(list)
	for i, e := range list {
		list[i].Packages = maps.Clone(e.Packages)
		for name, version := range e.Packages {
			if strings.Contains(version, "://") {
				list[i].Packages[name] = r.ForData().String(version)
			}
		}
	}
	return list
}

// RedactDeclared does the same for what wheels require.
func RedactDeclared(r *secret.Redactor, wheels []inventory.Wheel) []inventory.Wheel {
	wheels = slices.Clone(wheels)
	for i := range wheels {
		wheels[i].Requires = slices.Clone(wheels[i].Requires)
		cleaner{r.ForData()}.lists(wheels[i].Requires)
	}
	return wheels
}

type cleaner struct{ *secret.Redactor }

func (c cleaner) texts(texts ...*string) {
	for _, text := range texts {
		*text = c.String(*text)
	}
}

func (c cleaner) lists(lists ...[]string) {
	for _, list := range lists {
		for i := range list {
			c.texts(&list[i])
		}
	}
}

func (c cleaner) job(job *Job) {
	data := cleaner{c.ForData()}
	c.texts(&job.Reason, &job.Sharding.Idle, &job.Accepted)
	job.Definition, job.Environments =
		job.Definition.Redacted(data.String), RedactEnvironments(c.Redactor, job.Environments)
	c.lists(job.Warnings)
	for i := range job.Metrics {
		c.texts(&job.Metrics[i].Accepted)
	}
	if cases := job.Cases; cases != nil {
		data.lists(cases.Failed, cases.Flaky)
		messages := map[string]string{}
		for name, message := range cases.Messages {
			messages[data.String(name)] = c.String(message)
		}
		cases.Messages = messages
	}
	for command := range job.eachCommand() {
		data.texts(&command.Name, &command.Run)
		c.texts(&command.Reason)
	}
	for exit := range job.Exits() {
		c.texts(&exit.Cause, &exit.Tail, &exit.GPUs)
		for i, stack := range exit.Stacks {
			c.texts(&exit.Stacks[i].Where)
			c.lists(stack.Processes, stack.Frames)
		}
	}
}
