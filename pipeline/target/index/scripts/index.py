"""Talks to a package index, at twine's own address unless $TWINE_REPOSITORY_URL gives one.

index.py check         fails unless the index takes twine's credentials
index.py list NAME...  prints a JSON object of the files that it holds, and their hashes
index.py inspect NAME FILE [OWN]
                       downloads one, and prints the commit that it names and whether it has the content of OWN
index.py upload FILE   uploads one, with an attestation if $NIGHTWHEEL_ATTEST is set

With no $TWINE_PASSWORD it logs in by trusted publishing.
"""

from __future__ import annotations

import argparse
import functools
import html
import json
import logging
import os
import re
import sys
import tempfile
import time
from html.parser import HTMLParser
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import contents
import requests
from requests.adapters import HTTPAdapter
from requests_toolbelt import MultipartEncoderMonitor
from twine.auth import CredentialInput, Resolver
from twine.exceptions import TwineException
from twine.package import PackageFile
from twine.settings import Settings
from twine.utils import DEFAULT_REPOSITORY, sanitize_url

UPLOAD = os.environ.get("TWINE_REPOSITORY_URL") or DEFAULT_REPOSITORY
USER = os.environ["TWINE_USERNAME"]

# Warehouse is the software of PyPI, and takes uploads at this path.
IS_WAREHOUSE = urlsplit(UPLOAD).path.rstrip("/").endswith("/legacy")

# The seconds for which an index may be silent. A transfer that moves may take any time.
PATIENCE = 60.0


@functools.lru_cache(maxsize=None)
def password() -> str:
    """A minted token lasts 15 minutes, and never leaves this process."""
    if "TWINE_PASSWORD" in os.environ:
        return os.environ["TWINE_PASSWORD"].rstrip()
    if "ACTIONS_ID_TOKEN_REQUEST_URL" not in os.environ:
        return ""
    os.environ["GITHUB_ACTIONS"] = "true"
    logging.getLogger("twine.auth").setLevel(logging.ERROR)
    try:
        # twine would try this by itself on PyPI alone.
        return Resolver({"repository": UPLOAD}, CredentialInput()).make_trusted_publishing_token() or ""
    except (requests.RequestException, TwineException) as error:
        sys.exit(
            f"{sanitize_url(UPLOAD)} does not trust this job; among the project's publishers there, "
            f"name this repository, the workflow's file and the job's environment: {error}"
        )


def simple_url() -> str:
    # An index that uploads at upload.HOST/legacy/ lists at HOST/simple/.
    base = UPLOAD.rstrip("/")
    if IS_WAREHOUSE:
        base = base.rpartition("/")[0].replace("//upload.", "//")
    return (os.environ.get("NIGHTWHEEL_INDEX") or base + "/simple").rstrip("/")


def page(name: str, accept: str = "*/*") -> requests.Response:
    """Returns a project's page of the simple API. Its status is 404 if the index has no such project."""
    url, headers = f"{simple_url()}/{name}/", {"Accept": accept}
    # A redirect would lead to another index, whose files are not this one's.
    answer = requests.get(url, headers=headers, timeout=PATIENCE, allow_redirects=False)
    if answer.status_code in (401, 403):
        answer = requests.get(url, headers=headers, auth=(USER, password()), timeout=PATIENCE, allow_redirects=False)
    if answer.status_code != 404:
        answer.raise_for_status()
    return answer


def check() -> None:
    # An upload with no file: an index looks at the credentials before it refuses the form.
    form = {":action": (None, "file_upload"), "protocol_version": (None, "1")}
    answer = requests.post(UPLOAD, files=form, auth=(USER, password()), timeout=PATIENCE, allow_redirects=False)
    url, status = sanitize_url(UPLOAD), answer.status_code
    if status in (401, 403):
        sys.exit(f"{url} rejects the credentials ({status}): check the target's user and token")
    if answer.is_redirect or status in (404, 405) or status >= 500:
        sys.exit(f"{url} takes no uploads ({status}): check the target's url")


class Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.files: dict[str, str] = {}
        self.urls: dict[str, str] = {}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            url, fragment = urldefrag(dict(attrs).get("href") or "")
            file = unquote(urlsplit(url).path.rpartition("/")[2])
            self.files[file], self.urls[file] = fragment.partition("sha256=")[2], url


def held(names: list[str]) -> dict[str, str]:
    links = Links()
    for answer in map(page, names):
        if answer.status_code == 200:
            links.feed(answer.text)
    return links.files


def download(name: str, file: str, path: str) -> None:
    links, listing = Links(), page(name)
    links.feed(listing.text)
    if file not in links.urls:
        sys.exit(f"{sanitize_url(simple_url())} no longer lists {file}: run again")
    url = urljoin(listing.url, links.urls[file])
    answer = requests.get(url, timeout=PATIENCE, stream=True)
    # The files may lie on another host, which must not get the credentials.
    if answer.status_code in (401, 403) and urlsplit(url)[:2] == urlsplit(listing.url)[:2]:
        answer = requests.get(url, auth=(USER, password()), timeout=PATIENCE, stream=True)
    answer.raise_for_status()
    with open(path, "wb") as local:
        local.writelines(answer.iter_content(1 << 20))


def inspect(name: str, file: str, own: str = "") -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, os.path.basename(file))
        download(name, file, path)
        commit, members = contents.read(path)
    return {"commit": commit, "alike": bool(own and members) and members == contents.read(own)[1]}


class Impatient(HTTPAdapter):
    """Stands in for twine's adapter, which has no timeout and tries a connection six times."""

    def __init__(self, file_size: int) -> None:
        super().__init__()
        # An index hashes, scans and stores a file before it answers, so each megabyte earns a second.
        self.wait_for_answer = min(PATIENCE + file_size // 10**6, 10 * PATIENCE)
        self.shown_at = time.monotonic()

    def show_progress(self, body: MultipartEncoderMonitor) -> None:
        """twine's own bar shows nothing where there is no terminal."""
        if time.monotonic() - self.shown_at > 10:
            print(f"{body.bytes_read >> 20} of {body.len >> 20} MiB sent", file=sys.stderr, flush=True)
            self.shown_at = time.monotonic()

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        # The first limit holds for connecting and for each write.
        options["timeout"] = (PATIENCE, self.wait_for_answer)
        if isinstance(request.body, MultipartEncoderMonitor):
            request.body.callback = self.show_progress
        return super().send(request, *args, **options)


def upload(path: str) -> None:
    package = PackageFile.from_filename(path, None)
    if os.environ.get("NIGHTWHEEL_ATTEST"):
        import attest  # only such a target has the tools

        package.attestations = [attest.sign(path)]
    # twine's own parser applies all of its variables, such as TWINE_CERT.
    parser = argparse.ArgumentParser()
    Settings.register_argparse_arguments(parser)
    options = parser.parse_args(["--non-interactive", "--disable-progress-bar", f"--password={password()}"])
    repository = Settings.from_argparse(options).create_repository()
    for scheme in ("http://", "https://"):
        repository.session.mount(scheme, Impatient(os.path.getsize(path)))
    answer = repository.upload(package)
    if answer.status_code >= 300:
        sys.exit(f"{sanitize_url(UPLOAD)} did not take {os.path.basename(path)}: {reason(answer)}")


def reason(answer: requests.Response) -> str:
    """Some indexes give their reason in the status line, and others in a web page."""
    text = html.unescape(re.sub(r"(?s)<head>.*</head>|<[^>]*>", " ", answer.text))
    said = " ".join(text.split())[:1000]
    if answer.is_redirect:
        said = f"It redirects to {sanitize_url(answer.headers['Location'])}: check the target's url"
    return f"{answer.status_code} {answer.reason}\n{said}".rstrip()


def main(command: str, *args: str) -> None:
    try:
        if command == "check":
            check()
        elif command == "list":
            print(json.dumps(held(list(args))))
        elif command == "inspect":
            print(json.dumps(inspect(*args)))
        else:
            upload(*args)
    except (requests.RequestException, TwineException) as error:
        url = simple_url() if command in ("list", "inspect") else UPLOAD
        sys.exit(f"the request to {sanitize_url(url)} failed: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
