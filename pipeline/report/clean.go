package report

// Redact cleans the run's free text. Hashes, versions, paths and the names of
// lanes and jobs stay, as later steps look things up by them.
func (r *Run) Redact(redactor *Redactor) {
	c := cleaner{redactor}
	c.texts(&r.Reason)
	c.lists(r.Withheld, r.Errors, r.Warnings, r.Moved, r.Install)
	if r.Changes != nil {
		c.lists(r.Changes.Commits, r.Changes.Others)
	}
	for build := range withTries(r.Builds, func(b *Build) []Build { return b.Tries }) {
		c.texts(&build.Reason, &build.Cause, &build.Tail)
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

type cleaner struct{ *Redactor }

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
	c.texts(&job.Reason, &job.Share.Idle, &job.Accepted)
	job.Definition = job.Definition.Redacted(c.String)
	c.lists(job.Warnings)
	for i := range job.Metrics {
		c.texts(&job.Metrics[i].Accepted)
	}
	if cases := job.Cases; cases != nil {
		c.lists(cases.Failed, cases.Flaky)
		messages := map[string]string{}
		for name, message := range cases.Messages {
			messages[c.String(name)] = c.String(message)
		}
		cases.Messages = messages
	}
	for command := range job.eachCommand() {
		c.texts(&command.Name, &command.Run, &command.Reason)
	}
	for exit := range job.Exits() {
		c.texts(&exit.Cause, &exit.Tail, &exit.GPUs)
		for i, stack := range exit.Stacks {
			c.texts(&exit.Stacks[i].Where)
			c.lists(stack.Processes, stack.Frames)
		}
	}
}
