package remote

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// hostImage has only links into /host, so it brings no program, and runs those of the machine.
const hostImage = "localhost/nightwheel/host:1"

//go:embed runtime.sh
var findRuntime string

// BySocket gives the machine behind a docker or podman socket, and which of the two that is.
// Each program runs in a container that has the machine's own files and network, so the
// machine's own docker or podman command reads the options of a job, as it does over SSH.
func BySocket(ctx context.Context, name string, dial Dial) (_ *Host, runtime string, err error) {
	ctx, cancel := context.WithTimeout(ctx, QueryTimeout)
	defer cancel()
	d := daemon{dial: dial, caller: rand.Text()}
	var version struct{ Components []struct{ Name string } }
	if err := d.call(ctx, http.MethodGet, "/version", nil, &version); err != nil {
		return nil, "", fmt.Errorf("neither docker nor podman answers at the socket; "+
			"check that its service runs, and that you may use it: %w", err)
	}
	if runtime = "docker"; strings.Contains(fmt.Sprint(version), "Podman") {
		runtime = "podman"
	}
	var info struct{ SecurityOptions []string }
	if err := d.call(ctx, http.MethodGet, "/info", nil, &info); err != nil {
		return nil, "", err
	}
	// The GPU tools, and a script of args-from, open the machine's devices. Without root there are no rules to lift.
	if !slices.Contains(info.SecurityOptions, "name=rootless") {
		d.deviceRules = []string{"c *:* rw"}
	}
	if d.call(ctx, http.MethodGet, "/images/"+hostImage+"/json", nil, nil) != nil {
		if err := d.call(ctx, http.MethodPost, "/images/create?fromSrc=-&repo="+hostImage, linksIntoHost(), nil); err != nil {
			return nil, "", err
		}
	}

	h := &Host{Name: name, Close: func() {}, start: d.start}
	socket, err := h.Output(ctx, "bash", "-c", findRuntime, "runtime.sh", runtime, d.caller)
	if err != nil {
		return nil, "", fmt.Errorf("the machine behind the socket must let a container mount its root, "+
			"and have bash and the %s command: %w", runtime, err)
	}
	return h.Via(name, "env", "DOCKER_HOST=unix://"+socket, "CONTAINER_HOST=unix://"+socket), runtime, nil
}

func linksIntoHost() io.Reader {
	var image bytes.Buffer
	archive := tar.NewWriter(&image)
	for _, name := range []string{"bin", "lib", "lib64", "sbin", "usr"} {
		_ = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: "host/" + name, Mode: 0o777})
	}
	_ = archive.Close() // a buffer takes all
	return &image
}

// A container that removes itself may be gone before it is asked for its exit code, so it tells.
var (
	onHost   = []string{"chroot", "/host", "bash", "-c", `"$@"; echo "nightwheel exit $?" >&2`, "bash"}
	toldExit = regexp.MustCompile(`nightwheel exit (\d+)\n$`)
)

func (d daemon) start(args []string, s streams) (program, error) {
	ctx, cancel := context.WithTimeout(context.Background(), QueryTimeout)
	defer cancel()
	var created struct{ ID string }
	err := d.call(ctx, http.MethodPost, "/containers/create", map[string]any{
		"Image": hostImage, "Cmd": slices.Concat(onHost, args),
		"Labels": map[string]string{"nightwheel": "host", "nightwheel.caller": d.caller},
		"Env":    []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root"},
		// Its input ends when the caller goes away, which is every program's sign to finish.
		"OpenStdin": true, "StdinOnce": true, "AttachStdin": true, "AttachStdout": true, "AttachStderr": true,
		"HostConfig": map[string]any{
			"AutoRemove": true, "Init": false, "LogConfig": map[string]string{"Type": "none"},
			"NetworkMode": "host", "UTSMode": "host", "Binds": []string{"/:/host"}, "DeviceCgroupRules": d.deviceRules,
			"CapAdd": []string{"SYS_CHROOT"}, "SecurityOpt": []string{"label=disable"},
		},
	}, &created)
	if err != nil {
		return nil, err
	}
	path := "/containers/" + created.ID
	link, err := d.attach(ctx, path)
	if err == nil {
		if err = d.call(ctx, http.MethodPost, path+"/start", nil, nil); err != nil {
			_ = link.Close()
		}
	}
	if err != nil {
		_ = d.call(ctx, http.MethodDelete, path+"?force=true", nil, nil)
		return nil, err
	}
	go func() {
		_, _ = io.Copy(link, s.in) // the program's exit tells whether it got all that it needed
		_ = link.CloseWrite()
	}()
	return attached{link, s}, nil
}

type attached struct {
	*attachment
	streams
}

// wait parts the two outputs, which come in frames.
func (a attached) wait() (code int, told bool) {
	defer a.Close()
	var stderr bytes.Buffer
	for {
		var frame struct {
			Stream byte
			_      [3]byte
			Size   uint32
		}
		if binary.Read(a.attachment, binary.BigEndian, &frame) != nil {
			break
		}
		to := a.out
		if frame.Stream != 1 {
			to = &stderr
		}
		if _, err := io.CopyN(to, a.attachment, int64(frame.Size)); err != nil {
			break
		}
	}
	exit := toldExit.FindSubmatch(stderr.Bytes())
	_, _ = a.err.Write(toldExit.ReplaceAll(stderr.Bytes(), nil))
	if exit == nil {
		// chroot itself may have said what the machine lacks.
		return 1, stderr.Len() > 0
	}
	code, _ = strconv.Atoi(string(exit[1]))
	return code, true
}
