"""Remembers what large wheels require, since pip would download gigabytes of them only to read that again.

pip is offered a stand-in for each, which has the same version and tags, and wins by its build number. That is only for
a release of which pip can use just one wheel, so that no other would have been its choice.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from resolve_pages import hashes_on_offer

# These read pip's log. A wheel is large from 10 MB.
LARGE = re.compile(r"(?:Downloading|Using cached) (\S+\.whl) \((?:\d{2,}\.\d MB|[\d.]+ GB)\)")
FOUND = re.compile(r"Found link (\S+\.whl(?:[?#]\S*)?) \(from (\S+)\)")
FIELDS = ("metadata_version", "name", "version", "requires_python", "provides_extra", "requires_dist")


def write_stand_in(file: Path, metadata: dict[str, Any]) -> None:
    """Writes a wheel that has only metadata, which comes in the form of pip's report."""
    text = ""
    for field, values in metadata.items():
        header = field.replace("_", "-").title()
        text += "".join(f"{header}: {value}\n" for value in (values if isinstance(values, list) else [values]))
    info = release_of(file.name) + ".dist-info/"
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(info + "METADATA", text)
        archive.writestr(info + "WHEEL", "Wheel-Version: 1.0\n")


def save(file: Path, value: object) -> None:
    """Another resolver may be reading the file, so it appears whole."""
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as whole:
        json.dump(value, whole)
    os.replace(whole.name, file)


def file_of(url: str) -> str:
    return unquote(urlsplit(url).path.rpartition("/")[2])


def release_of(file: str) -> str:
    return "-".join(file.split("-")[:2])


def stand_in_name(file: str) -> str:
    return "-".join([release_of(file), "99999", *file.split("-")[-3:]])


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def choices(file: str, log: str) -> set[tuple[str, str]]:
    """Gives the wheels of that release among which pip could choose, each with its index page."""
    links = {(file_of(url), page) for url, page in FOUND.findall(log)}
    return {(other, page) for other, page in links if normal(release_of(other)) == normal(release_of(file))}


class Wheel(NamedTuple):
    file: str
    sha256: str
    page: str
    metadata: dict[str, Any]

    def offer(self, folder: Path) -> None:
        write_stand_in(folder / stand_in_name(self.file), self.metadata)

    def may_have_misled(self, log: str) -> bool:
        """That is so after a change of index, or once the release has got another wheel."""
        found = map(file_of, re.findall(r"Found link (\S+\.whl)", log))
        return stand_in_name(self.file) in found and choices(self.file, log) != {(self.file, self.page)}


def origin(item: dict[str, Any], known: Sequence[Wheel], log: str) -> tuple[str, str]:
    """Gives the address and the hash of the file that an item of pip's report stands for, as far as it has them."""
    source = item["download_info"]
    for wheel in known:
        if file_of(source["url"]) == stand_in_name(wheel.file):
            return next((url for url, _ in FOUND.findall(log) if file_of(url) == wheel.file), ""), wheel.sha256
    archive = source.get("archive_info", {})
    return source["url"], archive.get("hashes", {}).get("sha256") or archive.get("hash", "").partition("=")[2]


def recall(state: Path) -> list[Wheel]:
    """Gives the large wheel of each project that was read last, if its index still offers it."""
    wheels = []
    for note in state.glob("*.wheel"):
        with contextlib.suppress(ValueError, TypeError):  # a damaged note costs only a download
            wheels.append(Wheel(*json.loads(note.read_bytes())))
    offered = hashes_on_offer([wheel.page for wheel in wheels])
    return [wheel for wheel in wheels if wheel.sha256 in offered[wheel.page]]


def remember(state: Path, items: list[dict[str, Any]], log: str, pages: list[str]) -> None:
    """items are those of pip's report. Of all addresses only those pages are kept, as another may hold a secret."""
    large = set(map(file_of, LARGE.findall(log)))
    for item in items:
        url, sha256 = origin(item, (), log)
        file, metadata = file_of(url), {key: item["metadata"].get(key, []) for key in FIELDS}
        page = next((page for page in pages if file in large and choices(file, log) == {(file, page)}), "")
        if page and "://" not in str(metadata):
            save(state / (normal(metadata["name"]) + ".wheel"), Wheel(file, sha256, page, metadata))
