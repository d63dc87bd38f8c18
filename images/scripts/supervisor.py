"""Runs one rank of a job: supervisor.py WORK_FOLDER [HOST PORT].

It takes orders as lines of JSON, on its standard streams or over a connection
to HOST, and owns timeouts, signals, exit codes and log limits. When its caller
hangs up or falls silent, it stops what it started and exits.

It runs on the lane's Python, 3.7 or later, with the standard library alone.
"""

from __future__ import annotations

import base64
import contextlib
import fcntl
import glob
import json
import os
import queue
import resource
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from typing import Any, BinaryIO, Dict

Message = Dict[str, Any]

CHUNK = 1 << 18
LOG_HEAD = 8 << 20
LOG_TAIL = 1 << 20


class Link:
    """The connection to the caller."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self.reader, self.writer = reader, writer
        self.lock = threading.Lock()
        self.heard = time.monotonic()
        self.silence = 600.0
        self.gone = threading.Event()
        # Bounded, so that a wheel which arrives faster than the disk takes it stays out of memory.
        self.orders: queue.Queue[Message] = queue.Queue(16)
        self.stop = threading.Event()

    def send(self, op: str, data: bytes = b"", **fields: Any) -> None:
        line = json.dumps(dict(fields, op=op, data=base64.b64encode(data).decode()))
        with self.lock, contextlib.suppress(OSError):
            self.writer.write(line.encode() + b"\n")
            self.writer.flush()

    def listen(self) -> None:
        with contextlib.suppress(OSError, ValueError):
            for line in self.reader:
                self.heard = time.monotonic()
                order = json.loads(line)
                if order["op"] == "run":
                    self.stop.clear()
                if order["op"] == "stop":
                    self.stop.set()
                elif order["op"] != "ping":
                    self.orders.put(order)
        self.gone.set()

    def beat(self) -> None:
        while not self.gone.wait(0.5):
            self.send("ping")

    def wait_until_gone(self) -> None:
        while not self.gone.wait(0.5) and time.monotonic() - self.heard < self.silence:
            pass
        self.gone.set()


class Log:
    """Sends the first part of a command's output as it comes, and the last part at its end."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.size = 0
        self.tail = bytearray()

    def write(self, data: bytes) -> None:
        if self.size < LOG_HEAD:
            self.link.send("output", data)
            self.size += len(data)
            return
        self.size += len(data)
        self.tail += data
        del self.tail[:-LOG_TAIL]

    def close(self) -> None:
        if len(self.tail) == LOG_TAIL:
            note = f"\n[nightwheel: the middle of {self.size} bytes of output is left out]\n"
            self.link.send("output", note.encode())
        for start in range(0, len(self.tail), CHUNK):
            self.link.send("output", bytes(self.tail[start : start + CHUNK]))


def alive(process: subprocess.Popen[bytes]) -> bool:
    """Tells whether anything is left of the process's group."""
    process.poll()
    try:
        os.killpg(process.pid, 0)
    except ProcessLookupError:
        return False
    return True


def stop(processes: list[subprocess.Popen[bytes]], grace: float) -> None:
    """Ends process groups gently first: a GPU process that is killed can leak its VRAM."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, number)
        deadline = time.monotonic() + grace
        while processes and time.monotonic() < deadline:
            time.sleep(0.02)
            processes = [p for p in processes if alive(p)]


def address_of(ifname: str) -> str:
    siocgifaddr = 0x8915
    with socket.socket() as probe:
        try:
            answer = fcntl.ioctl(probe, siocgifaddr, struct.pack("256s", ifname.encode()))
        except OSError:
            names = ", ".join(name for _, name in socket.if_nameindex())
            raise OSError(f"no IPv4 address on {ifname}; set ifname to one of {names}") from None
    return socket.inet_ntoa(answer[20:24])


def default_interface() -> str:
    with open("/proc/net/route") as table:
        routes = [line.split() for line in table][1:]
    return min(routes, key=lambda route: route[1] != "00000000")[0] if routes else "lo"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])


class Supervisor:
    """Carries out orders; each is the method of its name."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.grace = 1.0
        # Commands that have left something running, such as a server from a set-up command.
        self.running: list[subprocess.Popen[bytes]] = []

    def serve(self) -> None:
        while True:
            order = self.link.orders.get()
            try:
                getattr(self, order["op"])(order)
            except Exception as error:  # noqa: BLE001 - the caller reports it
                self.link.send("error", text=str(error))

    def hello(self, order: Message) -> None:
        self.link.silence, self.grace = order["silence"], order["grace"]
        for name, limit in order.get("ulimits", {}).items():
            try:
                resource.setrlimit(getattr(resource, "RLIMIT_" + name.upper()), (limit, limit))
            except ValueError:
                raise OSError(
                    f"ulimits.{name} = {limit} is above the engine's own limit: "
                    "raise that, or set privileged = true on the platform"
                ) from None
        ifname = order.get("ifname") or default_interface()
        self.link.send("done", ifname=ifname, address=address_of(ifname), port=free_port(), env=dict(os.environ))

    def file(self, order: Message) -> None:
        path = order["path"]
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        if "link" in order:
            os.symlink(order["link"], path)
            return
        with open(path, "ab") as out:
            out.write(base64.b64decode(order.get("data", "")))
        os.chmod(path, order["mode"])

    def collect(self, order: Message) -> None:
        found: set[str] = set()
        for pattern in order["args"]:
            for match in glob.glob(pattern, recursive=True):
                found.update(glob.glob(glob.escape(match) + "/**", recursive=True), [match])
        for path in sorted(filter(os.path.isfile, found)):
            with open(path, "rb") as source:
                self.link.send("file", source.read(CHUNK), path=path)
                for data in iter(lambda: source.read(CHUNK), b""):
                    self.link.send("file", data, path=path)
        self.link.send("done")

    def run(self, order: Message) -> None:
        result = self.execute(order)
        self.link.send("done", port=free_port(), **result)

    def execute(self, order: Message) -> Message:
        try:
            process = subprocess.Popen(
                order["args"],
                env={**os.environ, **order.get("env", {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except FileNotFoundError:
            return {"code": 127}
        self.running = [*filter(alive, self.running), process]

        ended, logged = threading.Event(), threading.Event()
        threading.Thread(target=self.pump, args=(process, ended, logged), daemon=True).start()
        deadline = time.monotonic() + order["timeout"]
        timed_out = stopped = False
        while process.poll() is None and not (timed_out or stopped):
            stopped = self.link.stop.wait(0.005)
            timed_out = time.monotonic() > deadline
        if timed_out or stopped:
            stop([process], self.grace)
        ended.set()
        logged.wait()

        # A process in a driver's grip can outlive even SIGKILL.
        code = -signal.SIGKILL if process.returncode is None else process.returncode
        return {"code": 128 - code if code < 0 else code, "timed_out": timed_out, "stopped": stopped}

    def pump(self, process: subprocess.Popen[bytes], ended: threading.Event, logged: threading.Event) -> None:
        """Logs output until the command has ended; what it leaves running must not hold up the job."""
        assert process.stdout
        pipe, log = process.stdout.fileno(), Log(self.link)
        last_round = False
        while not last_round:
            last_round = ended.is_set()
            if select.select([pipe], [], [], 0 if last_round else 0.05)[0]:
                data = os.read(pipe, CHUNK)
                if not data:
                    break
                log.write(data)
        log.close()
        logged.set()
        with process.stdout:
            while os.read(pipe, CHUNK):
                pass


def main() -> None:
    os.makedirs(sys.argv[1], exist_ok=True)
    os.chdir(sys.argv[1])
    if len(sys.argv) > 2:
        connection = socket.create_connection((sys.argv[2], int(sys.argv[3])))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(os.environ.pop("NIGHTWHEEL_TICKET").encode())
        link = Link(connection.makefile("rb"), connection.makefile("wb"))
    else:
        link = Link(sys.stdin.buffer, sys.stdout.buffer)
    supervisor = Supervisor(link)

    # Handlers also undo an inherited "ignore", which would pass on to the commands.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: link.gone.set())
    for task in (link.listen, link.beat, supervisor.serve):
        threading.Thread(target=task, daemon=True).start()

    # This thread never writes, so a dead link cannot block the way out.
    link.wait_until_gone()
    stop(list(filter(alive, supervisor.running)), supervisor.grace)
    os._exit(0)


if __name__ == "__main__":
    main()
