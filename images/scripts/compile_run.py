"""Runs the real compiler when there is room for it, watches its memory, and runs it again if that ran out."""

from __future__ import annotations

import contextlib
import os
import re
import resource
import signal
import subprocess
import time

from compile_files import write
from compile_key import is_nvcc
from compile_limits import numbers, text_of
from compile_queue import Job, Queue

# The memory of one thread, until the build has compiled a file of that kind.
GUESSES = {"c": 250 << 20, "c++": 1 << 30, "gpu": 2 << 30}
# A need is rounded up to this, so that its file seldom changes.
STEP = 16 << 20
WATCH_SECONDS = 0.1
# How drivers, and the shell that nvcc starts, tell of a program that was killed or got no memory.
OUT_OF_MEMORY = re.compile(
    rb"(?m)^Killed$|^\S+: line \d+: +\d+ Killed|^\S+ *: .*(: Killed( signal| \(program|$)|died due to signal 9\b)"
    rb"|^(\S+: out of memory allocating|virtual memory exhausted|LLVM ERROR: out of memory)"
    rb"|^(Catastrophic error: out of memory|\S+ fatal +: Memory allocation failure)"
)
THREADS = re.compile(r"(?<!\S)(?:--threads[ =]|-t[ =]?)(\d+)(?!\S)")


class Done:
    """How a compile has ended. out_of_memory is set if even a try alone did not fit."""

    def __init__(self, code: int, stdout: bytes, stderr: bytes) -> None:
        self.code, self.stdout, self.stderr = 128 - code if code < 0 else code, stdout, stderr
        self.seconds, self.memory, self.out_of_memory = 0.0, 0, False

    def was_killed(self) -> bool:
        return self.code == 128 + signal.SIGKILL or bool(self.code and OUT_OF_MEMORY.search(self.stderr))


def start(command: list[str], env: dict[str, str]) -> subprocess.Popen[bytes]:
    """This is the one place where a compile's real call starts."""

    def offer_to_be_killed() -> None:
        """If the kernel must kill, a compiler can be run again, and the build system or the engine cannot."""
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")

    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=env, stdout=pipe, stderr=pipe, close_fds=False, preexec_fn=offer_to_be_killed)


class Compiler:
    """usage is the cache's file for the memory that one thread of this compile took last time."""

    def __init__(self, command: list[str], scratch: str, queue: Queue, usage: str, kind: str, passes: int) -> None:
        self.command, self.queue, self.usage = command, queue, usage
        # A compiler that is killed leaves its temporary files.
        self.env = {**os.environ, "TMPDIR": scratch}
        self.typical, self.guess = f"{queue.memo}/typical-{kind}", GUESSES[kind]
        self.threads = 1
        if is_nvcc(command[0]):
            words = [self.env.get("NVCC_PREPEND_FLAGS", ""), *command, self.env.get("NVCC_APPEND_FLAGS", "")]
            asked = int(["1", *THREADS.findall(" ".join(words))][-1]) or queue.cores
            self.threads = min(asked, passes or asked)

    def run(self) -> Done:
        known = numbers(self.usage)
        need, alone = [*known, *numbers(self.typical), self.guess][0], False
        while True:
            if self.threads > 1 and (alone or (known and need * self.threads > self.queue.limit())):
                self.threads = 1
                self.env["NVCC_APPEND_FLAGS"] = self.env.get("NVCC_APPEND_FLAGS", "") + " --threads 1"
            with self.queue.turn(need * self.threads, self.threads, alone) as job:
                done, gave_way = self.watch(job)
                killed = done.was_killed()
                if killed and not gave_way and not alone:
                    self.queue.learn_from_kill(job)
            took = done.memory // self.threads
            if not killed:
                if done.code == 0:
                    self.remember(took)
                return done
            need = max(need, took * 2)
            self.remember(need)
            if alone:
                done.out_of_memory = True
                return done
            alone = not gave_way

    def watch(self, job: Job) -> tuple[Done, bool]:
        """Also tells whether it was killed here, to give way to older compiles."""
        began, peak, order = time.monotonic(), 0, signal.SIGCONT
        process = start(self.command, self.env)
        family = Family(process.pid)
        while True:
            try:
                stdout, stderr = process.communicate(timeout=WATCH_SECONDS)
                break
            except subprocess.TimeoutExpired:
                used = family.memory()
                peak = max(peak, used)
                last = order
                order = last if last == signal.SIGKILL else self.queue.report(job, used)
                if (last, order) != (signal.SIGCONT, signal.SIGCONT):
                    family.send(order)
                if last == signal.SIGSTOP:
                    began += WATCH_SECONDS
        gave_way = order == signal.SIGKILL
        done = Done(-signal.SIGKILL if gave_way else process.returncode, stdout, stderr)
        done.seconds = time.monotonic() - began
        done.memory = max(peak, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10)
        return done, gave_way

    def remember(self, took: int) -> None:
        need = (took // STEP + 1) * STEP
        with contextlib.suppress(OSError):
            if numbers(self.usage) != [need]:
                write(self.usage, str(need))
            typical = [*numbers(self.typical), need][0]
            write(self.typical, str((3 * typical + need) // 4))


class Family:
    """A process, and all that descend from it."""

    def __init__(self, first: int) -> None:
        self.parents: dict[str, str] = {}
        self.members = {str(first)}

    def refresh(self) -> None:
        alive = set(filter(str.isdigit, os.listdir("/proc")))
        self.parents = {pid: self.parents.get(pid) or parent_of(pid) for pid in alive}
        self.members &= alive
        found = self.members
        while found:
            found = {pid for pid, parent in self.parents.items() if parent in found} - self.members
            self.members |= found

    def memory(self) -> int:
        """Pages of files are left out, as the kernel can drop them."""
        self.refresh()
        sizes = filter(None, (numbers(f"/proc/{pid}/statm") for pid in self.members))
        return sum(resident - shared for _, resident, shared, *_ in sizes) * resource.getpagesize()

    def send(self, order: signal.Signals) -> None:
        for pid in self.members:
            with contextlib.suppress(OSError):
                os.kill(int(pid), order)


def parent_of(pid: str) -> str:
    return "".join(text_of(f"/proc/{pid}/stat").rpartition(")")[2].split()[1:2])
