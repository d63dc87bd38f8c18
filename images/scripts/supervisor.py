"""Runs one rank of a job: supervisor.py WORK_FOLDER [HOST PORT].

It takes orders as lines of JSON, on its standard streams or over a connection
to HOST, and owns timeouts, signals, exit codes and log limits. When its caller
hangs up or falls silent, it stops what it started and exits.

It runs on the lane's Python, 3.7 or later, with the standard library alone.
"""

from __future__ import annotations

import base64
import contextlib
import errno
import json
import math
import os
import queue
import resource
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, BinaryIO, NamedTuple

# An image that sets PYTHONSAFEPATH would not look beside this file.
sys.path.insert(0, os.path.dirname(__file__))

from ends import PIPE_SIZE, Ends  # noqa: E402
from family import Family  # noqa: E402
from machine import address_of, default_interface, driver, free_port, machine  # noqa: E402
from matching import matching_files, stamp  # noqa: E402
from witness import Witness, is_test_runner  # noqa: E402

if TYPE_CHECKING:  # Python 3.7 cannot evaluate it
    Message = dict[str, Any]

CHUNK = 1 << 18
KEEP_LIMIT = 1 << 30
# The caller reads a JUnit file in memory.
REPORT_LIMIT = 256 << 20
# Characters of notes in one message.
BATCH = 1 << 16
# Seconds for which a log waits for stragglers, such as the tee of a process substitution.
LINGER = 0.25
RLIMIT_LOCKS = 10


class Link:
    """The connection to the caller."""

    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self.reader, self.writer = reader, writer
        self.lock = threading.Lock()
        self.heard = time.monotonic()
        self.silence = 600.0
        # Why the supervisor must exit. It is no Event, as a signal handler must not take a lock.
        self.ended = ""
        # Bounded, so that a wheel which arrives faster than the disk takes it stays out of memory.
        self.orders: queue.Queue[Message] = queue.Queue(16)
        self.stop = threading.Event()
        # A pipe for the one command that takes input.
        self.input, self.typed = os.pipe()
        self.writer.write(b"\n")  # ends whatever a login script has left on the line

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
                elif order["op"] == "input":
                    os.write(self.typed, base64.b64decode(order["data"]))
                elif order["op"] != "ping":
                    self.orders.put(order)
        self.end("the container's input ended")

    def beat(self) -> None:
        while True:
            time.sleep(0.5)
            self.send("ping")

    def end(self, reason: str) -> None:
        self.ended = self.ended or reason

    def wait_until_ended(self) -> None:
        while not self.ended:
            if time.monotonic() - self.heard > self.silence:
                self.end(f"the container heard nothing for {self.silence:g}s")
            time.sleep(0.05)


class Log:
    """Sends the first part of a command's output as it comes, and the last part at its end."""

    def __init__(self, link: Link, pipe: IO[bytes], whole: bool) -> None:
        self.link, self.pipe, self.whole = link, pipe, whole
        self.deadline = math.inf
        self.complete = threading.Event()
        threading.Thread(target=self.pump, daemon=True).start()

    def finish(self) -> None:
        """Waits for the output of a command that has ended; what it leaves running must not hold up the job."""
        self.deadline = time.monotonic() + LINGER
        self.complete.wait()

    def pump(self) -> None:
        ends, last_round = Ends(), False
        while not last_round:
            last_round = time.monotonic() > self.deadline
            if select.select([self.pipe], [], [], 0 if last_round else 0.05)[0]:
                data = os.read(self.pipe.fileno(), PIPE_SIZE)
                if not data:
                    break
                if self.whole or ends.add(data):
                    self.link.send("output", data)
        if ends.left_out():
            self.link.send("cut", size=ends.size)
        for start in range(0, len(ends.tail), CHUNK):
            self.link.send("output", bytes(ends.tail[start : start + CHUNK]))
        ends.tail.clear()
        self.complete.set()
        # What still runs would block on a full pipe, and die on a closed one.
        with self.pipe:
            while os.read(self.pipe.fileno(), CHUNK):
                pass


class Running(NamedTuple):
    process: subprocess.Popen[bytes]
    family: Family
    log: Log


class Supervisor:
    """Carries out orders; each is the method of its name."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.grace = 1.0
        self.kept = 0
        self.marked: set[tuple[str, int, int]] = set()
        self.witness: Witness | None = None
        # The JUnit files as they were last seen.
        self.reported: set[tuple[str, int, int]] = set()
        self.running: Running | None = None
        # The current command, and those that have left something running, such as a server.
        self.families: list[Family] = []
        self.starting, self.busy = threading.Lock(), threading.Lock()

    def serve(self) -> None:
        while True:
            order = self.link.orders.get()
            with self.busy:
                try:
                    getattr(self, order["op"])(order)
                except Exception as error:  # noqa: BLE001 - the caller reports it
                    self.link.send("error", text=str(error))

    def shut_down(self) -> None:
        """Stops all commands, one that is just starting too. It never writes, so a dead link cannot block it."""
        if self.starting.acquire(timeout=5):
            self.starting.release()
        Family(session for family in self.families for session in family.sessions).stop(self.grace)
        self.busy.acquire(timeout=1)  # for the end of the log

    def hello(self, order: Message) -> None:
        self.link.silence, self.grace = order["silence"], order["grace"]
        # GPU and RDMA stacks pin much memory, so they get all that the container was allowed.
        _, allowed = resource.getrlimit(resource.RLIMIT_MEMLOCK)
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (allowed, allowed))
        for name, limit in order.get("ulimits", {}).items():
            kind = RLIMIT_LOCKS if name == "locks" else getattr(resource, "RLIMIT_" + name.upper())
            try:
                resource.setrlimit(kind, (limit, limit))
            except ValueError:
                raise OSError(
                    f"ulimits.{name} = {limit} is above the container's own limit: "
                    "raise that where it runs, or on the engine set privileged = true"
                ) from None
        ifname = order.get("ifname") or default_interface()
        facts: Message = {"address": address_of(ifname), "machine": machine(), "driver": driver()}
        self.link.send("done", ifname=ifname, port=free_port(), env=dict(os.environ), **facts)

    def file(self, order: Message) -> None:
        path = order["path"]
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        if "link" in order:
            os.symlink(order["link"], path)
            return
        with open(path, "ab" if order.get("append") else "wb") as out:
            out.write(base64.b64decode(order.get("data", "")))
        if "mode" in order:
            os.chmod(path, order["mode"])

    def evidence_file(self, order: Message) -> None:
        """A file that only serves to examine a hang must not cost the rank, even if the disk is full."""
        with contextlib.suppress(OSError):
            self.file(order)

    def flush(self, _: Message) -> None:
        self.link.send("done")

    def observe(self, order: Message) -> None:
        # Beside the working folder, where no glob and no test finds it.
        self.witness = Witness(Path(os.getcwd() + ".witness"), order.get("args", []))

    def mark(self, order: Message) -> None:
        self.marked |= set(map(stamp, matching_files(order.get("args", []))))

    def ignore_reports(self, order: Message) -> None:
        self.reported = set(map(stamp, matching_files(order["args"])))

    def reports(self, order: Message) -> None:
        """Sends each JUnit file that is new or has changed, and then its globs and any reason why it did not come."""
        real = {pattern: set(map(os.path.realpath, matching_files([pattern]))) for pattern in order["args"]}
        earlier, self.reported = self.reported, set()
        for path in matching_files(order["args"]):
            problem = ""
            try:
                state = stamp(path)
                self.reported.add(state)
                if state in earlier:
                    continue
                if state[2] > REPORT_LIMIT:
                    raise OSError(errno.EFBIG, f"its {state[2]} bytes pass the limit of {REPORT_LIMIT >> 20} MiB")
                self.send_file(path)
            except OSError as error:
                problem = str(error.strerror)
            globs = [pattern for pattern, paths in real.items() if os.path.realpath(path) in paths]
            self.link.send("report", path=path, args=globs, text=problem)
        self.link.send("done")

    def collect(self, order: Message) -> None:
        problems = []
        for path in matching_files(order["args"]):
            try:
                if not order.get("fresh") or stamp(path) not in self.marked:
                    self.send_file(path)
            except OSError as error:
                problems.append(f"{path} is not kept: {error.strerror}")
        more = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
        self.link.send("done", text="".join(problems[:1]) + more)

    def send_file(self, path: str) -> None:
        with open(path, "rb") as source:
            # The size is read once: something in the background may go on writing.
            size = os.fstat(source.fileno()).st_size
            if self.kept + size > KEEP_LIMIT:
                raise OSError(errno.EFBIG, f"its {size} bytes pass the limit of {KEEP_LIMIT >> 30} GiB for each rank")
            self.kept += size
            for start in range(0, max(size, 1), CHUNK):
                self.link.send("file", source.read(CHUNK), path=path, append=start > 0)

    def run(self, order: Message) -> None:
        try:
            self.running = self.start(order)
        except OSError as error:
            self.link.send("output", f"cannot start {order['args'][0]}: {error.strerror}\n".encode())
            self.report({"code": 127 if error.errno == errno.ENOENT else 126})
            return
        interruption = self.watch(self.running.process, time.monotonic() + order["timeout"])
        if "timed_out" in interruption and order.get("overdue"):
            # It runs on until the order to finish.
            self.link.send("done", overdue=True, has_gdb=bool(shutil.which("gdb")))
        else:
            self.finish(interruption)

    def start(self, order: Message) -> Running:
        env = {**os.environ, **order.get("env", {})}
        if self.witness:
            self.witness.prepare(env)
        with self.starting:
            if self.link.ended:
                raise OSError(errno.EPIPE, self.link.ended)
            process = subprocess.Popen(
                order["args"],
                env=env,
                stdin=self.link.input if order.get("input") else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            family = Family([process.pid])
            self.families.append(family)
        assert process.stdout
        return Running(process, family, Log(self.link, process.stdout, whole="input" in order))

    def examine(self, order: Message) -> None:
        """Looks at the servers that earlier commands have left too, as the command may wait for one."""
        pids = [str(p.pid) for family in self.families for p in family.members()]
        dump = self.witness.dump if self.witness else os.devnull
        script = os.path.join(os.path.dirname(__file__), "stacks.py")
        spy, symbols, vendor = (order.get(key, "") for key in ("path", "symbols", "text"))
        command = [sys.executable, script, spy, symbols, str(dump), vendor, *pids]
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            found = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=180).stdout
            for start in range(0, len(found), CHUNK):
                self.link.send("found", found[start : start + CHUNK])
        self.link.send("done")

    def finish(self, interruption: Message) -> None:
        assert self.running
        process, family, log = self.running
        if interruption:
            family.stop(self.grace)
        self.take_census()
        log.finish()
        code = process.poll()
        if code is None:  # a process in a driver's grip can outlive even SIGKILL
            code = -signal.SIGKILL
        why: Message = {name: True for name in ("timed_out", "stopped") if name in interruption}
        self.report({"code": 128 - code if code < 0 else code, **why})

    def report(self, result: Message) -> None:
        if self.link.ended:  # the command was cut short, so its exit code says nothing
            raise OSError("lost the connection: " + self.link.ended)
        if self.witness:
            # Before the notes are read, so that a runner which ends meanwhile is in one of the two.
            pids = [p.pid for family in self.families for p in family.members()]
            alive = [("alive", "", str(pid), "runner" if is_test_runner(pid) else "") for pid in pids]
            self.send_notes([*self.witness.new_notes(), *alive])
        self.link.send("done", port=free_port(), **result)

    def send_notes(self, notes: list[tuple[str, ...]]) -> None:
        batch, size = [], 0
        for count, words in enumerate(notes, 1):
            batch.append(words)
            size += sum(map(len, words))
            if size > BATCH or count == len(notes):
                self.link.send("notes", notes=batch)
                batch, size = [], 0

    def watch(self, process: subprocess.Popen[bytes], deadline: float) -> Message:
        """Waits until the process ends, or says why it must be stopped."""
        counted = time.monotonic()
        while process.poll() is None:
            if time.monotonic() > deadline:
                return {"timed_out": True}
            if self.link.stop.is_set():
                return {"stopped": True}
            if time.monotonic() - counted > 0.5:
                self.take_census()
                counted = time.monotonic()
            time.sleep(0.01)
        return {}

    def take_census(self) -> None:
        """Learns of new sessions while their parents live, and forgets ended ones before their numbers are reused."""
        self.families = [family for family in self.families if family.groups()]


def main() -> None:
    # Test scripts like to clean up with "pkill python".
    with contextlib.suppress(OSError), open("/proc/self/comm", "w") as name:
        name.write("supervisor")
    os.makedirs(sys.argv[1], exist_ok=True)
    os.chdir(sys.argv[1])
    if len(sys.argv) > 2:
        connection = socket.create_connection((sys.argv[2], int(sys.argv[3])))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(os.environ.pop("NIGHTWHEEL_TICKET").encode())
        link = Link(connection.makefile("rb"), connection.makefile("wb"))
    else:
        # Not sys.stdout, which PYTHONUNBUFFERED turns into a file that may write half a line.
        link = Link(sys.stdin.buffer, os.fdopen(1, "wb"))
    supervisor = Supervisor(link)

    # Handlers also undo an inherited "ignore", which would pass on to the commands.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda got, _: link.end(f"the container got {signal.Signals(got).name}"))
    for task in (link.listen, link.beat, supervisor.serve):
        threading.Thread(target=task, daemon=True).start()

    link.wait_until_ended()
    supervisor.shut_down()
    os._exit(0)


if __name__ == "__main__":
    main()
