"""Reads the pages of package indexes, as far as that can spare pip work."""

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


def read_all(urls: list[str], accept: str, read: Callable[[Any], T], failed: Callable[[Exception], T]) -> dict[str, T]:
    context = ssl.create_default_context(cafile=os.environ.get("PIP_CERT"))
    headers = {"Accept": accept, "Cache-Control": "max-age=0"}

    def read_one(url: str) -> T:
        try:
            with urllib.request.urlopen(urllib.request.Request(url, headers=headers), None, 5, context=context) as page:
                return read(page)
        except Exception as error:  # noqa: BLE001 - pip will meet it too, and say what it is
            return failed(error)

    with ThreadPoolExecutor(16) as pool:
        return dict(zip(urls, pool.map(read_one, urls)))


def fingerprints(urls: list[str]) -> dict[str, str]:
    """Gives for each page a text that changes when the page does, or "" if it cannot be had."""
    return read_all(
        urls,
        "application/vnd.pypi.simple.v1+json, text/html;q=0.1",
        lambda page: str(page.headers["ETag"] or hashlib.sha256(page.read()).hexdigest()),
        lambda error: "absent" if isinstance(error, HTTPError) and error.code == 404 else "",
    )


def hashes_on_offer(urls: list[str]) -> dict[str, list[str]]:
    """Gives for each page the SHA-256 of the files that it lists, and that are not yanked."""

    def hashes(page: Any) -> list[str]:
        links = re.findall(r"(?is)<a\s.*?</a>", page.read().decode())
        return re.findall(r"#sha256=(\w+)", " ".join(link for link in links if "data-yanked" not in link))

    return read_all(urls, "text/html", hashes, lambda _: [])
