package images

import (
	"context"
	"os"

	"nightwheel/pipeline/sys/container"
)

var terminal = script("terminal.py")

// Shell is the command of a user's shell in a job's container. Console is its other end.
var Shell = terminal.Args("bash", "--norc", "-i")

// Console joins the caller's terminal to a callback, until either hangs up.
func (i Image) Console(ctx context.Context, to *container.Callback) error {
	console := script("console.py")
	return i.withScripts(console).Terminal(ctx, Command(console.Args(to.Host, to.Port, to.Ticket)...).Args)
}

// FetchSpy copies the program of that release of py-spy into a local folder.
func (i Image) FetchSpy(ctx context.Context, requirement, local string) error {
	const folder = "/opt/nightwheel/py-spy"
	fetch := container.Command{Args: []string{
		"env", "PIP_CONSTRAINT=" + os.DevNull,
		"python", "-m", "pip", "install", "--no-input", "--only-binary=:all:", "--target", folder, requirement,
	}}
	return i.Run(InLane(i.CallingPip(fetch))).Export(ctx, folder+"/bin", local)
}
