"""Reads the pages of package indexes and asks for their files, as far as that can spare pip work."""

from __future__ import annotations

import hashlib
import os
import re
import ssl
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, TypeVar
from urllib.error import HTTPError

T = TypeVar("T")

# FILE ends the address of a package's file, of which only the first byte is asked for.
FILE = "#file"
FIRST_BYTE = {"Range": "bytes=0-0"}
MARKS = ("ETag", "Last-Modified", "Content-Range")


def read_all(urls: list[str], accept: str, read: Callable[[Any], T], failed: Callable[[Exception], T]) -> dict[str, T]:
    context = ssl.create_default_context(cafile=os.environ.get("PIP_CERT"))
    # Some hosts turn away urllib's own name.
    headers = {"Accept": accept, "Cache-Control": "max-age=0", "User-Agent": "nightwheel"}

    def read_one(url: str) -> T:
        try:
            request = urllib.request.Request(url, headers={**headers, **FIRST_BYTE} if url.endswith(FILE) else headers)
            with urllib.request.urlopen(request, None, 5, context=context) as page:
                return read(page)
        except Exception as error:  # noqa: BLE001 - pip will meet it too, and say what it is
            return failed(error)

    with ThreadPoolExecutor(16) as pool:
        return dict(zip(urls, pool.map(read_one, urls)))


def fingerprints(urls: list[str]) -> dict[str, str]:
    """Gives for each page or file a text that changes when it does, or "" if it cannot be had."""
    pages = read_all(
        [url for url in urls if not url.endswith(FILE)],
        "application/vnd.pypi.simple.v1+json, text/html;q=0.1",
        lambda page: str(page.headers["ETag"] or hashlib.sha256(page.read()).hexdigest()),
        lambda error: "absent" if isinstance(error, HTTPError) and error.code == 404 else "",
    )
    files = read_all(
        [url for url in urls if url.endswith(FILE)],
        "*/*",
        lambda file: "served " + " ".join(file.headers.get(name, "") for name in MARKS),
        lambda _: "",
    )
    return {**pages, **files}


def hashes_on_offer(urls: list[str]) -> dict[str, list[str]]:
    """Gives for each page the SHA-256 of the files that it lists, and that are not yanked."""

    def hashes(page: Any) -> list[str]:
        links = re.findall(r"(?is)<a\s.*?</a>", page.read().decode())
        return re.findall(r"#sha256=(\w+)", " ".join(link for link in links if "data-yanked" not in link))

    return read_all(urls, "text/html", hashes, lambda _: [])


def statuses(files: list[str], requirements: str) -> dict[str, int]:
    """Gives the HTTP status that pip gets for each file, or 0 for none. The requirements file may name indexes.

    Only pip's own session has its logins, certificates and proxy.
    """
    from pip._internal.commands import create_command
    from pip._internal.req.req_file import parse_requirements

    command: Any = create_command("install")
    options, _ = command.parse_args(["--no-cache-dir", "--no-input"])
    with command.main_context():
        session = command.get_default_session(options)
        finder = command._build_package_finder(options, session)
        list(parse_requirements(requirements, session=session, finder=finder, options=options))
        for source in [*finder.index_urls, *finder.find_links]:
            session.auth._get_url_and_credentials(source)  # pip learns a host's login from the pages that it reads

        def status(url: str) -> int:
            try:
                # The request is the one that pip would make, and its body is left unread.
                with session.get(url, stream=True) as response:
                    return int(response.status_code)
            except Exception:  # noqa: BLE001 - each pip has errors of its own
                return 0

        with ThreadPoolExecutor(8) as pool:
            return dict(zip(files, pool.map(status, files)))
