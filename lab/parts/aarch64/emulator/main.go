// Command emulator runs an aarch64 program, and all that it starts, under the QEMU that its root holds: emulator PROGRAM ARG...
//
// It stands in for the patched QEMU of Dagger's engine image. Debian's own needs binfmt_misc
// to start a second program, and the lab registers nothing there, so this turns each execve into one of QEMU.
package main

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	qemu = "/usr/bin/qemu-aarch64-static"
	// inner is the name under which this program starts itself again, as the one that is traced.
	inner = "traced"
)

func main() {
	runtime.LockOSThread() // a tracer, and a filter, belong to one thread
	if os.Args[0] == inner {
		log.Fatal(start(os.Args[1:]))
	}
	code, err := trace(os.Args[1:])
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

// start has the kernel stop at each execve from here on, and at no other call.
func start(args []string) error {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_EXECVE, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_TRACE},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return unix.Exec(path, args, os.Environ())
}

func trace(args []string) (code int, _ error) {
	child, err := syscall.ForkExec("/proc/self/exe", append([]string{inner}, args...), &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Ptrace: true},
	})
	if err != nil {
		return 0, err
	}
	const follow = unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_EXITKILL
	for first := true; ; first = false {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		signal := status.StopSignal()
		switch {
		case err != nil:
			return 0, err
		case pid == child && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == child && status.Exited():
			return status.ExitStatus(), nil
		case first:
			err = unix.PtraceSetOptions(pid, follow)
		case status.TrapCause() == unix.PTRACE_EVENT_SECCOMP:
			err = redirect(pid)
		}
		if err != nil {
			log.Print(err)
		}
		// Tracing itself raises these two.
		if signal == unix.SIGTRAP || signal == unix.SIGSTOP {
			signal = 0
		}
		_ = unix.PtraceCont(pid, int(signal)) // it may have ended
	}
}

// redirect changes the arguments of the execve at which a process stands, if its program is for aarch64.
func redirect(pid int) error {
	var regs unix.PtraceRegs
	if err := unix.PtraceGetRegs(pid, &regs); err != nil {
		return err
	}
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", pid), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	at := func(address uint64) *bufio.Reader {
		return bufio.NewReader(io.NewSectionReader(memory, int64(address), 1<<30))
	}
	path, _ := at(regs.Rdi).ReadString(0)
	interpreter, foreign := interpreterOf(pid, strings.TrimSuffix(path, "\x00"))
	if !foreign {
		return nil
	}
	var argv []uint64
	for list := at(regs.Rsi); len(argv) == 0 || argv[len(argv)-1] != 0; {
		argv = append(argv, 0)
		if err := binary.Read(list, binary.NativeEndian, &argv[len(argv)-1]); err != nil {
			return err
		}
	}

	// What is new goes below the stack, past the part that functions may use without a word.
	top := regs.Rsp - 128
	push := func(data []byte) uint64 {
		top = (top - uint64(len(data))) &^ 7
		if _, failed := memory.WriteAt(data, int64(top)); failed != nil {
			err = failed
		}
		return top
	}
	lead := []uint64{push([]byte(qemu + "\x00"))}
	for _, word := range interpreter {
		lead = append(lead, push([]byte(word+"\x00")))
	}
	if interpreter == nil {
		lead = append(lead, push([]byte("-0\x00")), argv[0])
	}
	list, _ := binary.Append(nil, binary.NativeEndian, slices.Concat(lead, []uint64{regs.Rdi}, argv[1:]))
	regs.Rdi, regs.Rsi = lead[0], push(list)
	if err != nil {
		return err
	}
	return unix.PtraceSetRegs(pid, &regs)
}

// interpreterOf gives what follows the #! of a script, and whether the program that would run is for aarch64.
func interpreterOf(pid int, path string) (interpreter []string, foreign bool) {
	head := readHead(pid, path)
	if line, isScript := bytes.CutPrefix(head, []byte("#!")); isScript {
		line, _, _ = bytes.Cut(line, []byte("\n"))
		interpreter = strings.SplitN(strings.TrimSpace(string(line)), " ", 2)
		head = readHead(pid, interpreter[0])
	}
	const machineAt = 18
	return interpreter, bytes.HasPrefix(head, []byte(elf.ELFMAG)) && elf.Machine(head[machineAt]) == elf.EM_AARCH64
}

// readHead finds a file as the process would, whose root may be another. It gives nothing for one that cannot be run.
func readHead(pid int, path string) []byte {
	start, how := "cwd", unix.OpenHow{Flags: unix.O_RDONLY}
	if strings.HasPrefix(path, "/") {
		start, how.Resolve = "root", unix.RESOLVE_IN_ROOT
	}
	dir, err := os.Open(fmt.Sprintf("/proc/%d/%s", pid, start))
	if err != nil {
		return nil
	}
	defer dir.Close()
	// The kernel gives up if anything is renamed meanwhile.
	fd, err := unix.Openat2(int(dir.Fd()), path, &how)
	for errors.Is(err, unix.EAGAIN) {
		fd, err = unix.Openat2(int(dir.Fd()), path, &how)
	}
	if err != nil {
		return nil
	}
	file, head := os.NewFile(uintptr(fd), path), make([]byte, 256)
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Mode()&0o111 == 0 {
		return nil
	}
	_, _ = file.Read(head) // a folder gives zeros
	return head
}
