"""Finds the cores and the memory that this process may use: the machine's, within each cgroup that it can see."""

from __future__ import annotations

import math
import os
import re

from compile_files import read

# Without any room for the page cache, the machine crawls long before the kernel kills.
SPARE_SHARE, MOST_SPARE = 16, 8 << 30


def text_of(path: str) -> str:
    try:
        return os.fsdecode(read(path))
    except OSError:
        return ""


def numbers(path: str) -> list[int]:
    """A file that sets no limit says "max" or -1."""
    words = text_of(path).split()
    return list(map(int, words)) if all(map(str.isdigit, words)) else []


def table(path: str) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"(?m)^(\w+):? +(\d+)", text_of(path))}


def cgroups(controller: str, proc: str) -> list[str]:
    """Gives the folders of this process's cgroup and of its parents, in version 1 and 2."""
    folders = []
    mounts = re.findall(r"(?m)^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$", text_of(proc + "/self/mountinfo"))
    for controllers, path in re.findall(r"(?m)^\d+:(.*?):(.*)", text_of(proc + "/self/cgroup")):
        for root, top, kind, options in mounts:
            in_v1 = controller in controllers.split(",") and controller in options.split(",")
            if in_v1 or (kind == "cgroup2" and not controllers):
                below = os.path.relpath(path, root).split("/")
                depth = 0 if below[0] in (".", "..") else len(below)
                folders += ["/".join([top, *below[:n]]) for n in range(depth + 1)]
    return folders


def cores(proc: str = "/proc") -> int:
    limits = [len(os.sched_getaffinity(0))]
    for folder in cgroups("cpu", proc):
        quota = numbers(folder + "/cpu.max")
        quota = quota or numbers(folder + "/cpu.cfs_quota_us") + numbers(folder + "/cpu.cfs_period_us")
        if len(quota) == 2:
            limits.append(math.ceil(quota[0] / quota[1]))
    return min(limits)


class Memory:
    """limit is the least of the limits, in bytes."""

    def __init__(self, proc: str = "/proc") -> None:
        self.meminfo = proc + "/meminfo"
        self.total = table(self.meminfo)["MemTotal"] << 10
        self.limits: dict[str, int] = {}
        for folder in cgroups("memory", proc):
            # Version 1 tells even of the parents that a container does not see.
            inherited = table(folder + "/memory.stat").get("hierarchical_memory_limit", self.total)
            limit = min([inherited, *numbers(folder + "/memory.max"), *numbers(folder + "/memory.high")])
            if limit < self.total:
                self.limits[folder] = limit
        self.limit = min([self.total, *self.limits.values()])

    def free(self) -> int:
        """Gives what compilers may still take. Below 0, they are taking the spare part."""
        free = [(table(self.meminfo)["MemAvailable"] << 10) - spare(self.total)]
        for folder, limit in self.limits.items():
            stat = table(folder + "/memory.stat")
            held = ("total_rss", "total_shmem") if "total_rss" in stat else ("anon", "shmem")
            free.append(limit - spare(limit) - sum(stat.get(name, 0) for name in held))
        return min(free)


def spare(limit: int) -> int:
    return min(limit // SPARE_SHARE, MOST_SPARE)
