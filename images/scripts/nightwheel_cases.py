"""Notes the cases that pytest and unittest run, without a trace in their output."""

from __future__ import annotations

import os
import sys

from nightwheel_notes import note
from nightwheel_shards import register_share

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Set while a runner counts, so that neither its workers nor the runners that its tests start do.
COUNTING = "NIGHTWHEEL_COUNTING"


class Count:
    """One run of a test runner."""

    def __init__(self, writes_junit: bool) -> None:
        self.kind = "junit-case" if writes_junit else "case"
        self.outermost = COUNTING not in os.environ
        os.environ[COUNTING] = "1"

    def add(self, outcome: str, name: str = "", reason: str = "") -> None:
        """Leaves out what nobody reads, so that most notes are alike and travel as one."""
        if self.outermost:
            note(self.kind, outcome, name if outcome == "failed" else "", reason)

    def end(self) -> None:
        if self.outermost:
            os.environ.pop(COUNTING, None)


class PytestPlugin:
    def __init__(self) -> None:
        self.count: Count | None = None
        # The outcome and the reason so far, for each case that has not been torn down.
        self.running: dict[str, tuple[str, str]] = {}

    def pytest_sessionstart(self, session: Any) -> None:
        options = session.config.option
        if not getattr(options, "collectonly", False):
            self.count = Count(writes_junit=bool(getattr(options, "xmlpath", None)))

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.update(report)
            self.finish(report.nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        # A try that will be repeated has the outcome "rerun", and is none of these.
        if report.failed or report.skipped or (report.passed and report.when == "call"):
            self.update(report)
        if report.when == "teardown":
            self.finish(report.nodeid)

    def pytest_sessionfinish(self) -> None:
        for name in list(self.running):  # those whose worker crashed
            self.finish(name)
        if self.count:
            self.count.end()

    def update(self, report: Any) -> None:
        if self.running.get(report.nodeid, ("",))[0] == "failed":
            return
        outcome, reason = report.outcome, ""
        if report.skipped and hasattr(report, "wasxfail"):
            outcome = "xfailed"
        elif report.skipped and isinstance(report.longrepr, (tuple, list)):
            reason = str(report.longrepr[-1]).replace("Skipped: ", "", 1)
        elif report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            reason = str(crash.message) if crash else last_error(str(report.longrepr))
        self.running[report.nodeid] = outcome, reason

    def finish(self, name: str) -> None:
        if self.count and name in self.running:
            outcome, reason = self.running.pop(name)
            self.count.add(outcome, name, reason)


def last_error(trace: str) -> str:
    """Takes the exception's own text from the end of a traceback, in pytest's form or in Python's."""
    lines = trace.strip().splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E  ")]
    frames = [i for i, line in enumerate(lines) if line.startswith('  File "')]
    return "\n".join(marked or [line for line in lines[max(frames, default=0) :] if not line.startswith(" ")])


def count_pytest(config: Any) -> None:
    """Adds the plugin by hand: PYTEST_PLUGINS would break a pytest that cannot import it."""
    manager = getattr(config, "PytestPluginManager", None)
    if manager is None:
        return
    plain_init = manager.__init__

    def init(self: Any, *args: Any, **options: Any) -> None:
        plain_init(self, *args, **options)
        self.register(PytestPlugin(), "nightwheel-count")
        # A pytest that a test starts runs all that it is given.
        if "NIGHTWHEEL_SPLIT" in os.environ and "PYTEST_CURRENT_TEST" not in os.environ:
            register_share(self, config.hookimpl)

    manager.__init__ = init


def count_unittest(runner: Any) -> None:
    plain_run = runner.TextTestRunner.run

    def run(self: Any, test: Any) -> Any:
        # Projects derive from the runner to write JUnit.
        count = Count(writes_junit=type(self) is not runner.TextTestRunner)
        try:
            result = plain_run(self, test)
        finally:
            count.end()
        if isinstance(result, runner.result.TestResult):
            add_result(count, result)
        return result

    runner.TextTestRunner.run = run


def add_result(count: Count, result: Any) -> None:
    """A result lists subtests too, and the set-up of classes and modules, which testsRun leaves out."""
    listed = [(test, "skipped", reason) for test, reason in result.skipped if not hasattr(test, "test_case")]
    listed += [(test, "xfailed", "") for test, _ in result.expectedFailures]
    broken = result.failures + result.errors
    listed += [(getattr(test, "test_case", test), "failed", last_error(trace)) for test, trace in broken]
    passed = result.testsRun
    for test, outcome, reason in {id(entry[0]): entry for entry in listed}.values():
        count.add(outcome, str(test), reason)
        uncounted = outcome == "skipped" and sys.version_info[:3] == (3, 12, 1)  # by that one release
        passed -= hasattr(test, "subTest") and not uncounted
    for _ in range(passed):
        count.add("passed")


# What to do to a module once it is imported.
RUNNERS = {"_pytest.config": count_pytest, "unittest.runner": count_unittest}
