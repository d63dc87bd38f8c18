"""Asks a package index, at twine's own address unless $TWINE_REPOSITORY_URL gives one.

index.py check         fails unless the index takes twine's credentials
index.py list NAME...  prints a JSON object of the files that it holds, and their hashes
"""

from __future__ import annotations

import json
import os
import sys
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag

import requests
from twine.utils import DEFAULT_REPOSITORY

UPLOAD = os.environ.get("TWINE_REPOSITORY_URL") or DEFAULT_REPOSITORY
AUTH = (os.environ["TWINE_USERNAME"], os.environ["TWINE_PASSWORD"])


class Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.files: dict[str, str] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            url, fragment = urldefrag(dict(attrs).get("href") or "")
            self.files[unquote(url.rpartition("/")[2])] = fragment.partition("sha256=")[2]


def check() -> None:
    # An upload with no file: an index looks at the credentials before it refuses the form.
    form = {":action": (None, "file_upload"), "protocol_version": (None, "1")}
    answer = requests.post(UPLOAD, files=form, auth=AUTH, timeout=60, allow_redirects=False)
    if answer.status_code in (401, 403):
        sys.exit(f"{UPLOAD} rejects the credentials ({answer.status_code}): check the target's user and token")
    if answer.is_redirect or answer.status_code in (404, 405) or answer.status_code >= 500:
        sys.exit(f"{UPLOAD} takes no uploads ({answer.status_code}): check the target's url")


def held(names: list[str]) -> dict[str, str]:
    # An index that uploads at upload.HOST/legacy/ lists at HOST/simple/.
    base = UPLOAD.rstrip("/")
    if base.endswith("/legacy"):
        base = base.rpartition("/")[0].replace("//upload.", "//")
    index = os.environ.get("NIGHTWHEEL_INDEX") or base + "/simple"
    links = Links()
    for name in names:
        url = f"{index.rstrip('/')}/{name}/"
        # A redirect would lead to another index, whose files are not this one's.
        page = requests.get(url, timeout=60, allow_redirects=False)
        if page.status_code in (401, 403):
            page = requests.get(url, auth=AUTH, timeout=60, allow_redirects=False)
        if page.status_code != 404:
            page.raise_for_status()
            links.feed(page.text if page.status_code == 200 else "")
    return links.files


if __name__ == "__main__":
    try:
        if sys.argv[1] == "check":
            check()
        else:
            print(json.dumps(held(sys.argv[2:])))
    except requests.RequestException as error:
        sys.exit(str(error))
