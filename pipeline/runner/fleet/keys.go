package fleet

import (
	"cmp"

	"nightwheel/pipeline/config"
	"nightwheel/pipeline/sys/words"
)

// Complete gives the keys that all hosts share their defaults, and checks them.
func Complete(t config.Table, p *config.Platform) {
	ssh := t.Get("ssh")
	p.Runtime, p.Network = cmp.Or(p.Runtime, "docker"), cmp.Or(p.Network, "host")
	p.SSH.Port, p.SSH.Key = cmp.Or(p.SSH.Port, 22), cmp.Or(p.SSH.Key, "SSH_KEY")
	p.SSH.CheckHostKeys = p.SSH.CheckHostKeys || !ssh.Has("check-host-keys")
	p.IPC = cmp.Or(p.IPC, words.When(p.ShmSize == 0 && p.Runtime != config.Apptainer, "host"), "private")

	ssh.Require("user")
	if p.SSH.CheckHostKeys && !ssh.Has("known-hosts") {
		ssh.Get("known-hosts").Fail(
			"is required: commit what ssh-keyscan prints for the hosts, or set check-host-keys = false",
		)
	}
	ssh.Get("known-hosts").Exists(p.SSH.KnownHosts)
}
