"""Shares the machine's cores and memory among the compilers of all builds that use one cache.

There is no server. Each job enters itself in one list, and starts when that list shows room for it. It also holds
a lock on a file of its own, by which the others see that it has been killed.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import select
import signal
import time
from collections.abc import Callable, Iterator
from typing import IO

from compile_files import write
from compile_limits import Memory, cores, numbers, spare

# Only so many jobs look for room. The others sleep on a lock, which costs nothing.
MOST_WAITING = 8
# After this many seconds, a waiting job looks for what nobody announces: a killed job, or memory that is free again.
LOOK_AGAIN = 0.25


class Job:
    """need and used are in bytes. The times are 0 until they have come."""

    def __init__(self, build: str, need: int, threads: int, alone: bool) -> None:
        self.name, self.build = os.urandom(8).hex(), build
        self.need, self.threads, self.alone = need, threads, alone
        self.used = 0
        # blocked is since when it has had a core, but no memory.
        self.came, self.blocked, self.started = time.time(), 0.0, 0.0

    @staticmethod
    def of(fields: dict[str, object]) -> Job:
        job = Job.__new__(Job)
        vars(job).update(fields)
        return job


class Queue:
    """live is a folder that all builds share, and memo one of this build alone."""

    def __init__(self, live: str, memo: str) -> None:
        self.folder, self.memo = live + "/queue", memo
        self.cores, self.memory = cores(), Memory()

    @contextlib.contextmanager
    def turn(self, need: int, threads: int = 1, alone: bool = False) -> Iterator[Job]:
        """Waits until there is room, and holds it."""
        job = Job(self.memo, need, threads, alone)
        with contextlib.ExitStack() as stack:
            # A full disk is no reason not to try the compile.
            with contextlib.suppress(OSError):
                os.makedirs(self.folder, exist_ok=True)
                stack.callback(self.leave, job)
                stack.enter_context(locked(f"{self.folder}/{job.name}"))
                self.enter(job)
                self.wait(lambda: self.try_to_start(job))
            yield job

    def enter(self, job: Job) -> None:
        most = os.environ.get("MAX_JOBS", "")

        def is_within_max_jobs() -> bool:
            with self.others(job) as others:
                return sum(other.build == job.build for other in others) < int(most)

        def take_a_place() -> bool:
            with self.others(job) as others:
                if sum(not other.started for other in others) >= MOST_WAITING:
                    return False
                job.came = time.time()
                others.append(job)
                return True

        # Each build has one job at the shared door, so that the builds take turns.
        with locked(self.memo + "/door"):
            if most.isdigit() and int(most):
                self.wait(is_within_max_jobs)
            with locked(self.folder + "/door"):
                self.wait(take_a_place)

    def try_to_start(self, job: Job) -> bool:
        with self.others(job) as others:
            running = [other for other in others if other.started]
            ahead = [other for other in others if not other.started and other.came < job.came]
            placed = running + [other for other in ahead if not other.blocked]
            # A job that lacks memory is passed only until those have ended that were in its way, so it cannot starve.
            oldest = min([other.started for other in running], default=float("inf"))
            may_pass = all(oldest < other.blocked for other in ahead if other.blocked)
            before = (job.blocked, job.started)
            if may_pass and sum(other.threads for other in placed) < self.cores:
                if not placed or self.fits(job, placed):
                    job.started = time.time()
                else:
                    job.blocked = job.blocked or time.time()
            others.append(job)
        if before != (job.blocked, job.started):
            self.ring()
        return bool(job.started)

    def fits(self, job: Job, placed: list[Job]) -> bool:
        """A compiler's memory grows as it works, so it starts with half, and pauses if the rest is not free in time."""
        if job.alone or any(other.alone for other in placed):
            return False
        return self.room_beside(placed, job) >= job.need // 2

    def room_beside(self, others: list[Job], job: Job) -> int:
        """Gives how much more the job may take, if each of the others is to get all that it needs."""
        limit = self.limit()
        within_limit = limit - spare(limit) - job.used - sum(other.used for other in others)
        return min(within_limit, self.memory.free()) - sum(max(0, other.need - other.used) for other in others)

    def limit(self) -> int:
        return min([self.memory.limit, *numbers(self.memo + "/limit")])

    def learn_from_kill(self, job: Job) -> None:
        """A container may not see the engine's limit. What was in use at a kill stands for it, in this build."""
        with contextlib.suppress(OSError), self.others(job) as others:
            beside = sum(other.used for other in others)
            if beside:
                write(self.memo + "/limit", str(job.used + beside))

    def report(self, job: Job, used: int) -> signal.Signals:
        """Notes a running job's memory, and gives the signal for its processes. The oldest job always goes on."""
        job.used = used
        if used > job.need:
            job.need = used * 5 // 4
        with contextlib.suppress(OSError), self.others(job) as others:
            older = [other for other in others if 0 < other.started < job.started]
            is_last = not any(other.used and other.started > job.started for other in others)
            others.append(job)
            if older and is_last and self.memory.free() < -spare(self.memory.limit) // 2:
                return signal.SIGKILL
            if older and self.room_beside(older, job) < 0:
                return signal.SIGSTOP
        return signal.SIGCONT

    def leave(self, job: Job) -> None:
        with contextlib.suppress(OSError):
            with self.others(job):
                os.unlink(f"{self.folder}/{job.name}")
            self.ring()

    @contextlib.contextmanager
    def others(self, job: Job) -> Iterator[list[Job]]:
        """Lends the list without that job, and stores what is made of it."""
        with locked(self.folder + "/jobs") as file:
            try:
                swept, records = json.loads(file.readline())
            except ValueError:  # it is new, or its writer was killed; each job enters itself again
                swept, records = 0, []
            jobs = [Job.of(record) for record in records if record["name"] != job.name]
            if abs(time.time() - swept) > LOOK_AGAIN:
                swept, jobs = time.time(), [other for other in jobs if is_held(f"{self.folder}/{other.name}")]
            yield jobs
            # Only the first line counts, since to truncate a file may flush it to the disk.
            os.pwrite(file.fileno(), json.dumps([swept, list(map(vars, jobs))]).encode() + b"\n", 0)

    def wait(self, is_over: Callable[[], bool]) -> None:
        """All readers of a named pipe wake when a writer has come and gone."""
        with contextlib.suppress(FileExistsError):
            os.mkfifo(self.folder + "/bell")
        while True:
            with open(os.open(self.folder + "/bell", os.O_RDONLY | os.O_NONBLOCK), "rb") as bell:
                if is_over():
                    return
                select.select([bell], [], [], LOOK_AGAIN)

    def ring(self) -> None:
        with contextlib.suppress(OSError):  # nobody waits
            os.close(os.open(self.folder + "/bell", os.O_WRONLY | os.O_NONBLOCK))


@contextlib.contextmanager
def locked(path: str) -> Iterator[IO[bytes]]:
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def is_held(path: str) -> bool:
    """Removes the file if it is not."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            os.unlink(path)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
