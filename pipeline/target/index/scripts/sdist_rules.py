"""What twine and PyPI refuse in an sdist."""

from __future__ import annotations

import tarfile
from collections.abc import Iterator
from pathlib import Path

from finding import Finding, Verdict
from packaging.utils import canonicalize_name
from twine.exceptions import TwineException
from twine.package import PackageFile
from wheel_rules import REBUILD, check_metadata


def check(sdist: Path) -> Iterator[Finding]:
    try:
        PackageFile.from_filename(str(sdist), None)
    except (TwineException, ValueError) as error:
        yield Finding(f"it is malformed ({error})", "correct the metadata, or use a newer twine", Verdict.TWINE)
        return
    top = sdist.name.removesuffix(".tar.gz")
    prefix = canonicalize_name(top.rpartition("-")[0]).replace("-", "_") + "-"
    if not top.startswith(prefix):
        yield Finding(f"its file name does not start with the normalised {prefix!r}", REBUILD)
    with tarfile.open(sdist) as archive:
        info = archive.extractfile(f"{top}/PKG-INFO")
        yield from check_metadata(info.read() if info else b"", set(archive.getnames()), top)
