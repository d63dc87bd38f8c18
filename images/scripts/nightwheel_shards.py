"""Has pytest run one shard's share of its tests. $NIGHTWHEEL_SPLIT asks for that, and holds the last night's times."""

from __future__ import annotations

import os

from nightwheel_notes import note

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NO_TESTS_COLLECTED = 5


def split(names: set[str], shards: int, times: dict[str, float]) -> dict[str, int]:
    """Gives the longest test first to the shard with the least to do, as plan/shards.go does with commands."""
    import zlib

    def expected(name: str) -> float:
        return max(times.get(f"{zlib.crc32(name.encode(errors='replace')):08x}") or times.get("", 0), 0.001)

    loads, shard_of = [0.0] * shards, {}
    for name in sorted(names, key=lambda name: (-expected(name), name)):
        lightest = loads.index(min(loads))
        loads[lightest] += expected(name)
        shard_of[name] = lightest + 1
    return shard_of


def register_share(manager: Any, hookimpl: Any) -> None:
    """Takes pytest's decorator from the caller, which has pytest half imported."""
    # Not at the top, as every Python of every job loads this file.
    import hashlib
    import json

    shard, shards = int(os.environ["NIGHTWHEEL_SHARD"]), int(os.environ["NIGHTWHEEL_SHARDS"])
    times = json.loads(os.environ["NIGHTWHEEL_SPLIT"]) or {}

    class Share:
        def __init__(self) -> None:
            self.others_have_tests = False
            self.took: dict[str, float] = {}

        def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> None:
            if config.getoption("lf", False):
                return  # these have failed in this shard
            shard_of = split({item.nodeid for item in items}, shards, times)
            note("split", hashlib.sha256(json.dumps(shard_of).encode()).hexdigest()[:8])
            others = [item for item in items if shard_of[item.nodeid] != shard]
            items[:] = [item for item in items if shard_of[item.nodeid] == shard]
            config.hook.pytest_deselected(items=others)
            self.others_have_tests = getattr(config, "workeroutput", {})["nightwheel"] = bool(others)

        def pytest_testnodedown(self, node: Any) -> None:
            """Under xdist, only the workers have seen the tests."""
            self.others_have_tests |= getattr(node, "workeroutput", {}).get("nightwheel", False)

        def pytest_runtest_logreport(self, report: Any) -> None:
            self.took[report.nodeid] = self.took.get(report.nodeid, 0) + report.duration

        def pytest_sessionfinish(self, session: Any) -> None:
            if session.exitstatus == NO_TESTS_COLLECTED and self.others_have_tests:
                session.exitstatus = 0
            if not hasattr(session.config, "workerinput"):
                for name, seconds in self.took.items():
                    note("time", name, f"{seconds:.4f}")

    # Last, so that -k, -m and the project's own hooks have had their say.
    hookimpl(trylast=True)(Share.pytest_collection_modifyitems)
    hookimpl(optionalhook=True)(Share.pytest_testnodedown)
    manager.register(Share(), "nightwheel-share")
