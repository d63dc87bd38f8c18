package remote

import (
	"errors"

	"golang.org/x/crypto/ssh"

	"nightwheel/pipeline/sys/words"
)

// overSSH starts each program in a session of its own.
func overSSH(client *ssh.Client) starter {
	return func(args []string, s streams) (program, error) {
		session, err := client.NewSession()
		if err != nil {
			return nil, err
		}
		session.Stdin, session.Stdout, session.Stderr = s.in, s.out, s.err
		return sshProgram{session}, session.Start(words.Shell(args...))
	}
}

type sshProgram struct{ *ssh.Session }

func (p sshProgram) wait() (code int, told bool) {
	err := p.Wait()
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return exit.ExitStatus(), true
	}
	// Any other error is of a program that exits 0 and has not read all its input.
	_, lost := errors.AsType[*ssh.ExitMissingError](err)
	return 0, !lost
}
