"""Prints what pip would install tonight, as JSON: resolve.py REQUEST STATE_FOLDER

REQUEST is a JSON file of requirement lines, constraints and tonight's wheels. The answer has the
packages, and the lines that install just those. If an index does not answer, it is named in the
last answer, or else in one made without it, and the exit code is 75, so that the engine does not cache that.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urldefrag, urlsplit

import pip

# An image that sets PYTHONSAFEPATH would not look beside this file.
sys.path.insert(0, os.path.dirname(__file__))

from resolve_known import Wheel, file_of, normal, origin, recall, remember, save, write_stand_in  # noqa: E402
from resolve_pages import FILE, fingerprints, statuses  # noqa: E402

del sys.path[0]

STALE = 75
SECRET_INDEXES = bool(os.environ.get("NIGHTWHEEL_SECRET_INDEXES"))
REFUSALS = (401, 402, 403, 404, 410, 451)
NAME_AND_EXTRAS = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[(.*?)\])?")
# Lines that pip must install as they stand, since pins or wheels beside them would lack hashes.
SEALED = re.compile(r"--hash|--require-hashes")
# A 403 or a 404 only says that an index lacks a project.
OUTAGE = re.compile(r"Could not fetch URL (\S+): (?!40[02-7] )(.*) - skipping")


def name_and_extras(line: str) -> tuple[str, list[str]]:
    found = NAME_AND_EXTRAS.match(line)
    return (normal(found[1]), re.findall(r"[\w.-]+", found[2] or "")) if found else ("", [])


def stand_in(wheel: dict[str, Any], request: dict[str, Any], folder: Path, alias: str) -> str:
    """Writes a wheel that has only metadata, and requires it with the extras that the lines ask for."""
    lines, own = request["lines"], {normal(other["name"]) for other in request["wheels"]}
    asked = {extra for name, extras in map(name_and_extras, lines) if name == normal(wheel["name"]) for extra in extras}
    for extra in sorted(asked):
        if normal(extra) not in map(normal, wheel["extras"]):
            sys.exit(f"{wheel['name']} has no extra {extra}; it has: {', '.join(wheel['extras']) or 'none'}")
    requires = [alias * (name_and_extras(line)[0] in own) + line for line in wheel["requires"]]
    file = folder / (alias + wheel["file"])
    metadata = dict(metadata_version="2.1", name=alias + wheel["name"], version=wheel["version"])
    write_stand_in(file, dict(metadata, provides_extra=wheel["extras"], requires_dist=requires))
    spelt = [extra for extra in wheel["extras"] if normal(extra) in map(normal, asked)]
    return f"{alias}{wheel['name']}[{','.join(spelt)}] @ {file.as_uri()}"


def reporting_pip(state: Path) -> list[str]:
    """An old pip cannot report, so a new one is kept beside the state, out of the environment."""
    own = [sys.executable, "-m", "pip"]
    if int(pip.__version__.split(".")[0]) >= 23:
        return own
    folder = state / "pip{}.{}".format(*sys.version_info)
    if not folder.exists():
        subprocess.run([*own, "install", "--quiet", "--target", str(folder), "pip>=23"], stdout=sys.stderr, check=True)
    return [sys.executable, str(folder / "pip")]


def version_of(item: dict[str, Any], lines: list[str]) -> str:
    version, source = str(item["metadata"]["version"]), item["download_info"]
    if not item["is_direct"]:
        return version
    url, vcs = source["url"], source.get("vcs_info")
    for variable in re.findall(r"\$\{(\w+)}", "\n".join(lines)):  # pip has filled these in, and they may be secret
        url = url.replace(os.environ[variable], "${" + variable + "}") if os.environ.get(variable) else url
    if vcs:
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    return f"{version} @ {url}" + ("#subdirectory=" + source["subdirectory"] if "subdirectory" in source else "")


def pin(name: str, version: str) -> str:
    version, _, url = version.partition(" @ ")
    return f"{name} @ {url}" if url else f"{name}=={version}"


def can_be_asked_for(url: str, item: dict[str, Any], lines: list[str]) -> bool:
    """pip's report leaves out the login of an address, so one that no index gave must stand in a line as it is."""
    is_file = url.startswith("http") and "archive_info" in item["download_info"]
    return is_file and (not item["is_direct"] or any(url in line for line in lines))


def ask_pip(
    request: dict[str, Any], state: Path, folder: Path, way: str, known: Sequence[Wheel]
) -> tuple[dict[str, Any] | None, str]:
    """Returns the answer, or None if pip finds none, and pip's log. The way is as in resolve."""
    own = {normal(wheel["name"]) for wheel in request["wheels"]}
    lines = [line for line in request["lines"] if name_and_extras(line)[0] not in own]
    constraints = [line for line in request["constraints"] if name_and_extras(line)[0] not in own]
    sealed, alias = way == "sealed", "tonight_" if way == "apart" else ""
    if sealed and any(name in own and extras for name, extras in map(name_and_extras, request["lines"])):
        sys.exit(
            "an extra of tonight's wheel has no hashes, so it cannot stand beside lines that do: list its packages"
        )
    wheels = [] if sealed else [stand_in(wheel, request, folder, alias) for wheel in request["wheels"]]
    own |= {normal(alias + name) for name in own}
    (folder / "r").write_text("\n".join(lines + wheels), "utf-8")
    (folder / "c").write_text("\n".join(constraints), "utf-8")
    options = [
        f"--requirement={folder}/r",
        f"--constraint={folder}/c",
        f"--report={folder}/report",
        f"--log={folder}/log",
    ]
    links = folder / "known"
    links.mkdir()
    for wheel in known:
        wheel.offer(links)
    options += [f"--find-links={links}"] if known else []
    ran = subprocess.run([*reporting_pip(state), "install", "--dry-run", "--no-input", *options], stdout=sys.stderr)
    log = (folder / "log").read_text("utf-8", "replace") if (folder / "log").exists() else ""
    log = log.replace(str(links), "")  # the answer does not depend on that folder
    if ran.returncode:
        return None, log

    report = folder / "report"  # pip writes none for a file of options alone
    items = json.loads(report.read_bytes())["install"] if report.exists() else []
    packages, files, downloads, pins = {}, {}, [], []
    for item in sorted(items, key=lambda item: normal(item["metadata"]["name"])):
        name = normal(item["metadata"]["name"])
        if name not in own:
            packages[name] = version_of(item, lines)
            url, digest = origin(item, known, log)
            if digest:
                files[name] = digest[:12]
            if can_be_asked_for(url, item, lines):
                downloads.append(urldefrag(url).url + FILE)
            # As a comment, a pin still renews the layer when it changes.
            has_its_line = sealed or item["is_direct"] and item.get("requested")
            pins.append(("# " if has_its_line else "") + pin(name, packages[name]))
    answer = {"packages": packages, "lines": lines + pins, "constraints": constraints, "sealed": sealed}
    remember(state, items, log, pages_behind(answer, log))
    return dict(answer, files=files, downloads=downloads), log


def resolve(request: dict[str, Any], state: Path) -> tuple[dict[str, Any] | None, str]:
    """Tonight's wheels go under other names first, since a line may pin their release, as torch pins triton.

    Under their own names they also serve a line that needs them and finds no release. Hashes leave no room for them.
    """

    def ask(way: str, known: Sequence[Wheel] = ()) -> tuple[dict[str, Any] | None, str]:
        with tempfile.TemporaryDirectory() as folder:
            return ask_pip(request, state, Path(folder), way, known)

    if SEALED.search("\n".join(request["lines"] + request["constraints"])):
        return ask("sealed")
    ways = ["apart", "together"] if request["lines"] and request["wheels"] else ["together"]
    # An answer that more than open pages decide would be thrown away.
    known = [] if needs_more_than_pages(request) else recall(state)
    if known:
        answer, log = ask(ways[0], known)
        if answer and pages_behind(answer, log) and not any(wheel.may_have_misled(log) for wheel in known):
            return answer, log
    for way in ways:
        answer, log = ask(way)
        if answer is not None:
            break
        if request["lines"] and re.search("--require-hashes|verify hashes", log):  # in a file that only pip reads
            return ask("sealed")
    return answer, log


def names_a_file(answer: dict[str, Any]) -> bool:
    """Such a file can change while the request stays the same."""
    named = any(re.match(r"\s*(-[rc]|--req|--con)", line) for line in answer["lines"] + answer["constraints"])
    return named or "://" in os.environ.get("PIP_CONSTRAINT", "")


def needs_more_than_pages(asked: dict[str, Any]) -> bool:
    """Reports whether a request or its answer shows that it takes a login, another file, or a package's own address."""
    lines = "\n".join(asked["lines"] + asked["constraints"])
    logs_in = SECRET_INDEXES or os.path.exists(os.environ.get("NETRC", os.path.expanduser("~/.netrc")))
    return logs_in or "${" in lines or " @ " in lines or names_a_file(asked)


def pages_behind(answer: dict[str, Any], log: str) -> list[str]:
    """Lists the index pages that alone decided an answer, or none if more did or they need a login."""
    links = " ".join(re.findall(r"Looking in links: (.*)", log)).replace(",", " ").split()
    pages = sorted(set(re.findall(r"Getting page (\S+)", log)))
    are_open = all(url.startswith("http") and "@" not in url for url in links + pages)
    return pages if are_open and not answer["sealed"] and not needs_more_than_pages(answer) else []


def unanswered(doubtful: list[str], lines: list[str]) -> str:
    """Ends the program if a host refuses pip one of those files, and gives one that does not answer.

    Otherwise an engine that has the packages in a layer would pass a night that no user can install.
    """
    if not doubtful:
        return ""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as requirements:
        print(*lines, sep="\n", file=requirements, flush=True)
        failed = {url: code for url, code in statuses(doubtful, requirements.name).items() if code != 200}
    for url, code in failed.items():
        if code in REFUSALS:
            sys.exit(
                f"{urlsplit(url).hostname} refuses {file_of(url)} with status {code}, so pip cannot install it: "
                "have it served or taken off the index, or require another version"
            )
    return next(iter(failed), "")


def state_file(request: dict[str, Any], state: Path) -> Path:
    """Is named after all that the answer depends on, but for the indexes and the nightly part of the version."""
    text = json.dumps([request, sys.executable, sorted(v for v in os.environ.items() if v[0].startswith("PIP_"))])
    for wheel in request["wheels"]:
        text = text.replace(wheel["version"], re.split(r"\.dev|\+", wheel["version"])[0])
    installed = [
        name
        for folder in sys.path[1:]
        if os.path.isdir(folder)
        for name in os.listdir(folder)
        if name.endswith("-info")
    ]
    return state / (hashlib.sha256((text + str(sorted(installed))).encode()).hexdigest() + ".json")


def tell_of_outage(answer: dict[str, Any], address: str) -> NoReturn:
    """The answer is read unmasked, so it holds only the host of an address, whose path may be a secret."""
    print(json.dumps(dict(answer, silent=urlsplit(address).hostname or "an index")))
    sys.exit(STALE)


def main(request: dict[str, Any], state: Path) -> None:
    state.mkdir(exist_ok=True)
    file = state_file(request, state)
    last = json.loads(file.read_bytes()) if file.exists() else {"pages": {}}
    # pip takes seconds, and gives the same answer for the same pages. They are read first, so that none changes unseen.
    pages = fingerprints(list(last["pages"])) if last["pages"] else {}
    if pages and all(pages.values()) and pages == last["pages"]:
        print(json.dumps(dict(last["answer"], pages=pages)))
        return

    answer, log = resolve(request, state)
    outage = OUTAGE.search(log)
    if outage and "answer" in last:
        tell_of_outage(dict(last["answer"], stale=True), outage[1])
    if answer is None:
        # pip explains a conflict on its standard output, and only the end of all that is shown.
        conflict = re.search(r"The conflict is caused by:.*?(?=\n[^\n]*To fix this)", log, re.S)
        sys.exit(re.sub(r"(?m)^\d{4}-\S+ ", "", conflict[0]).strip() if conflict else 1)
    downloads = answer.pop("downloads")
    if outage:
        tell_of_outage(answer, outage[1])
    pages.update(fingerprints([url for url in downloads if url not in pages]))
    silent = unanswered([url for url in downloads if not pages[url]], answer["lines"] + answer["constraints"])
    if silent:
        tell_of_outage(dict(answer, stale=True), silent)  # only a layer of an earlier night can have that file
    if answer["files"] == last.get("answer", {}).get("files"):
        # pip may have read its own copy of a file that has changed, so it is asked until it sees the new one.
        pages.update({url: then for url, then in last["pages"].items() if url.endswith(FILE) and then})
    # pip collects a URL, and leaves it out of its report for as long as it holds the version that the image has.
    looked_outside = names_a_file(answer) or re.search("Getting page|Collecting ", log)
    answer["final"] = not (answer["packages"] or looked_outside)
    behind = pages_behind(answer, log)
    is_signed = any(urlsplit(url).query or "@" in url for url in downloads)
    pages = {url: pages.get(url, "") for url in behind + downloads} if behind and not is_signed else {}
    save(file, {"answer": answer, "pages": pages})
    print(json.dumps(dict(answer, pages=pages)))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_bytes()), Path(sys.argv[2]))
