"""Remembers what large wheels require, since pip would download gigabytes of them only to read that again.

pip is offered a stand-in for each, which has the same version and tags, and wins by its build number.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import tempfile
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from resolve_pages import hashes_on_offer

# These read pip's log. A wheel is large from 10 MB.
LARGE = re.compile(r"(?:Downloading|Using cached) (\S+\.whl) \((?:\d{2,}\.\d MB|[\d.]+ GB)\)")
FOUND = re.compile(r"Found link (\S+) \(from (\S+)\)")
HEADERS = ("Metadata-Version", "Name", "Version", "Requires-Python", "Provides-Extra", "Requires-Dist")


def write_stand_in(file: Path, metadata: dict[str, Any]) -> None:
    """Writes a wheel that has only metadata, which comes in the form of pip's report."""
    text = ""
    for header in HEADERS:
        values = metadata.get(header.lower().replace("-", "_"), [])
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


def choices(file: str, log: str) -> str:
    """Stands for all the wheels of that release among which pip could choose."""
    release = release_of(file).lower()
    links = [link for link in FOUND.findall(log) if release_of(file_of(link[0])).lower() == release]
    return hashlib.sha256(ascii(list(dict.fromkeys(links))).encode()).hexdigest()


class Known:
    """The large wheel of each project that was read last, if its index still offers it."""

    def __init__(self, state: Path) -> None:
        wheels = [json.loads(note.read_bytes()) for note in state.glob("*.wheel")]
        offered = hashes_on_offer([wheel["page"] for wheel in wheels])
        self.wheels = [wheel for wheel in wheels if wheel["sha256"] in offered[wheel["page"]]]

    def offer(self, folder: Path) -> None:
        folder.mkdir()
        for wheel in self.wheels:
            write_stand_in(folder / stand_in_name(wheel["file"]), wheel["metadata"])

    def stood_for_pips_choice(self, log: str) -> bool:
        """This is not so after a change of index, or once the release has got another wheel."""
        found = set(map(file_of, re.findall(r"Found link (\S+\.whl)", log)))
        seen = [wheel for wheel in self.wheels if stand_in_name(wheel["file"]) in found]
        return all(choices(wheel["file"], log) == wheel["choices"] for wheel in seen)


def remember(state: Path, items: list[dict[str, Any]], log: str) -> None:
    """items are those of pip's report. Nothing is kept of an index whose address may hold a secret."""
    large = set(map(file_of, LARGE.findall(log)))
    pages = {url.partition("#")[0]: page for url, page in FOUND.findall(log)}
    for item in items:
        source = item["download_info"]
        file, page = file_of(source["url"]), pages.get(source["url"], "")
        is_public = page.startswith("http") and "@" not in page and not os.environ.get("NIGHTWHEEL_SECRET_INDEXES")
        if file in large and is_public and not item["is_direct"]:
            sha256 = source["archive_info"].get("hash", "").partition("sha256=")[2]
            note = dict(file=file, sha256=sha256, page=page, choices=choices(file, log), metadata=item["metadata"])
            save(state / (file.partition("-")[0].lower() + ".wheel"), note)
