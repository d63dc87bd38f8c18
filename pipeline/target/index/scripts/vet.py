"""Tells what an index would refuse, as JSON: {"refusals": [SENTENCE...], "remarks": [SENTENCE...]}.

vet.py wheels FILE...       before the first upload; an sdist may be among them
vet.py project DIR NAME...  before the compile, for wheels that will go up under these names
"""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import index
import name_rules
import project_rules
import sdist_rules
import wheel_rules
from finding import Finding, Verdict
from packaging.utils import canonicalize_name

# A private index takes much that PyPI does not.
REFUSING = {Verdict.TWINE, Verdict.PYPI} if index.IS_WAREHOUSE else {Verdict.TWINE}


class Report:
    def __init__(self) -> None:
        self.refusals: list[str] = []
        self.remarks: list[str] = []

    def add(self, subject: str, findings: Iterable[Finding]) -> None:
        for finding in dict.fromkeys(findings):
            sentences = self.refusals if finding.verdict in REFUSING else self.remarks
            sentences.append(finding.sentence(subject))


def vet_wheels(*paths: str) -> Report:
    report = Report()
    projects: dict[str, list[Path]] = defaultdict(list)
    for wheel in map(Path, paths):
        if wheel.suffix == ".whl":
            name, findings = wheel.name.partition("-")[0], wheel_rules.check(wheel)
        else:
            name, findings = wheel.name.rpartition("-")[0], sdist_rules.check(wheel)
        report.add(wheel.name, findings)
        projects[canonicalize_name(name)].append(wheel)
    for name, wheels in projects.items():
        report.add(" and ".join(wheel.name for wheel in wheels), name_rules.check(name, wheels))
    return report


def vet_project(folder: str, *names: str) -> Report:
    report = Report()
    for file, findings in project_rules.check(Path(folder)).items():
        report.add(f"the wheels built from {file}", findings)
    for name in dict.fromkeys(names):
        report.add(f"the wheels named {name}", name_rules.check(name, []))
    return report


if __name__ == "__main__":
    command, *args = sys.argv[1:]
    print(json.dumps(vars(vet_wheels(*args) if command == "wheels" else vet_project(*args))))
