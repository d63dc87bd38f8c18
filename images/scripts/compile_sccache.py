"""Runs sccache for one compile, only to reach a cluster, and stops it where it would wait or compile here.

Each compile has a server of its own. So its cache is empty, its figures name that file's workers,
and nothing is left that could write the object later.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any

from compile_files import Unsure
from compile_key import TOOL_VARIABLE
from compile_limits import text_of
from compile_run import Done, Family

TOKEN = "SCCACHE_DIST_AUTH_TOKEN"
# What a scheduler takes if it asks for no token.
NO_TOKEN = "dangerously_insecure_client"
# The seconds that the scheduler or a worker may take to show that it is alive.
PATIENCE = 20
WATCH_SECONDS = 0.05
LOGS = "warn,sccache::server=debug,sccache::compiler::compiler=debug,reqwest::connect=debug"
# sccache hands a worker each variable that it gets, so it gets only those that compilers read.
FOR_COMPILERS = re.compile(
    r"NVCC_|GCC_|LC_|(PWD|LANG|SOURCE_DATE_EPOCH|C?PATH|(COMPILER|(LD_)?LIBRARY|\w+_INCLUDE)_PATH"
    r"|(SYSTEM_)?INCLUDES|(CUDAFE|OPENCC|OCG)_FLAGS)$"
)


class Trouble(Unsure):
    """The cluster has failed at what it should do."""


class Down(Trouble):
    """The next compile would fare no better."""


class Server:
    """folder is an empty one. toolchains is where it keeps the compilers that it has packed for the workers."""

    def __init__(self, sccache: str, folder: str, toolchains: str, path: str) -> None:
        self.sccache, self.folder, self.toolchains = sccache, folder, toolchains
        self.token = os.environ.get(TOKEN, "").strip() or os.environ.get("NIGHTWHEEL_SCHEDULER_TOKEN") or NO_TOKEN
        self.own = dict(SCCACHE_SERVER_UDS=folder + "/socket", SCCACHE_CONF=os.devnull, SCCACHE_DIRECT="false")
        self.own.update(SCCACHE_DIR=folder + "/cache", SCCACHE_NO_CACHE="1", PATH=path)
        self.seen, self.heard = "", time.monotonic()

    @contextlib.contextmanager
    def running(self) -> Iterator[Server]:
        env = {name: value for name, value in os.environ.items() if not name.startswith("SCCACHE_")}
        env.update(self.own, SCCACHE_START_SERVER="1", SCCACHE_NO_DAEMON="1", SCCACHE_IDLE_TIMEOUT="0")
        # The token reaches no file.
        env.update(SCCACHE_CONF="/dev/stdin", SCCACHE_LOG=LOGS, TMPDIR=self.folder)
        url, token, toolchains = map(json.dumps, [os.environ["NIGHTWHEEL_SCHEDULER"], self.token, self.toolchains])
        config = f"[dist]\nscheduler_url = {url}\ncache_dir = {toolchains}\n"
        config += f'auth = {{ type = "token", token = {token} }}\n'
        with open(self.folder + "/log", "wb") as log:
            server = subprocess.Popen([self.sccache], env=env, stdin=subprocess.PIPE, stdout=log, stderr=log)
        with ending(server):
            assert server.stdin
            with server.stdin:
                server.stdin.write(config.encode())
            while "server started" not in self.log():
                if server.poll() is not None:
                    raise Down("sccache did not start: " + self.gist(self.log()))
                if time.monotonic() - self.heard > PATIENCE:
                    raise Down("the scheduler does not answer")
                time.sleep(WATCH_SECONDS)
            if "Successfully created dist client" not in self.log():
                raise Down("the scheduler does not answer")
            yield self

    def log(self) -> str:
        text = text_of(self.folder + "/log")
        if text != self.seen:
            self.seen, self.heard = text, time.monotonic()
        return text

    def gist(self, said: str) -> str:
        return " ".join(said.replace(self.token, "***").split())[-200:]

    def ask(self, *options: str) -> Any:
        try:
            return json.loads(subprocess.check_output([self.sccache, *options], env=self.own, timeout=PATIENCE))
        except subprocess.SubprocessError:
            raise Down("the scheduler does not answer") from None

    def cores(self) -> int:
        status = self.ask("--dist-status").get("SchedulerStatus")
        if not status or not status[1]["num_cpus"]:
            raise Down("the scheduler has no worker" if status else "the scheduler does not answer")
        return int(status[1]["num_cpus"])

    def compile(self, command: list[str]) -> Done:
        """Gives only a compile that has worked, on the workers."""
        env = {name: value for name, value in os.environ.items() if is_for_compilers(name)}
        env.update(self.own)
        # One call takes one core of the cluster.
        env["NVCC_APPEND_FLAGS"] = env.get("NVCC_APPEND_FLAGS", "") + " --threads 1"
        began, pipe = time.monotonic(), subprocess.PIPE
        client = subprocess.Popen([self.sccache, *command], env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
        with ending(client):
            stdout, stderr = wait(client, self.check)
        done = Done(client.returncode, stdout, stderr)
        done.seconds = time.monotonic() - began
        if b"http error status" in stderr and b" 401" in stderr:
            raise Down(f"the scheduler refuses the token: give the right one as the secret {TOKEN}")
        if done.code:
            raise Trouble("it failed there: " + self.gist(stderr.decode(errors="replace")))
        stats = self.ask("--show-stats", "--stats-format=json")["stats"]
        done.workers = sorted(stats["dist_compiles"])
        if not done.workers or stats["dist_errors"]:
            raise Unsure("sccache does not send such a call")
        return done

    def check(self) -> None:
        log = self.log()
        failed = re.search(r"falling back to local: (.*)", log)
        if failed and re.search(r"Insufficient capacity across [1-9]", failed[1]):
            raise Unsure("the cluster was full")
        if failed:
            raise Trouble("a job was lost: " + self.gist(failed[1]))
        if re.search(r"parse_arguments: (CannotCache|NotCompilation)", log):
            raise Unsure("sccache does not send such a call")
        if time.monotonic() - self.heard > PATIENCE:
            self.check_silence(log)
            self.heard = time.monotonic()

    def check_silence(self, log: str) -> None:
        """Only a worker's job and the steps on this machine may take long."""
        waits = re.findall(r"Requesting allocation|Sending toolchain|Running job|fetched \[", log)
        if waits[-1:] == ["Requesting allocation"]:
            raise Down("the scheduler does not answer")
        if waits and waits[-1] != "fetched [":
            peers = re.findall(r"starting new connection: (https://[^/\s]+)", log)
            if peers and not answers(peers[-1]):
                raise Trouble(f"the worker {peers[-1].partition('//')[2]} does not answer")


def is_for_compilers(name: str) -> bool:
    return bool(FOR_COMPILERS.match(name) or TOOL_VARIABLE.match(name))


def answers(worker: str) -> bool:
    """Any answer will do, so its certificate does not matter."""
    try:
        import http.client
        import ssl
        import urllib.error
        import urllib.request
    except ImportError:  # sccache gives up by itself after 20 minutes
        return True
    try:
        urllib.request.urlopen(worker, timeout=PATIENCE, context=ssl._create_unverified_context()).close()
    except (OSError, http.client.HTTPException) as error:
        return isinstance(error, urllib.error.HTTPError)
    return True


def wait(process: subprocess.Popen[bytes], check: Callable[[], None]) -> tuple[bytes, bytes]:
    said = None
    while not said:
        with contextlib.suppress(subprocess.TimeoutExpired):
            said = process.communicate(timeout=WATCH_SECONDS * 4)
        check()
    return said


@contextlib.contextmanager
def ending(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Ends it with the compilers that it has started. They are stopped first, so that none starts another unseen."""
    try:
        yield
    finally:
        if process.poll() is None:
            family = Family(process.pid)
            stopped: set[str] = set()
            while family.members - stopped:
                family.send(signal.SIGSTOP)
                stopped |= family.members
                family.refresh()
            family.send(signal.SIGKILL)
        process.wait()
