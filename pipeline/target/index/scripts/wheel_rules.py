"""What twine and PyPI refuse in a wheel. Unsafe paths and a false RECORD are left to the Go package wheel."""

from __future__ import annotations

import configparser
import re
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import metadata_rules
from finding import Finding, Verdict
from packaging.metadata import parse_email
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from twine.exceptions import TwineException
from twine.package import PackageFile

MAX_VERSION = 128
# PyPI keeps the metadata in a file beside the wheel.
MAX_FILE_NAME = 255 - len(".metadata")
# A wheel is taken for a zip bomb if it unpacks to more than both of these.
BOMB_SIZE, BOMB_RATIO = 64 << 20, 50
DATA_DESCRIPTOR = 0x8

OLD_METADATA = ("1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "2.3")
NEW_METADATA = ("2.4", "2.5")

PLATFORM = re.compile(
    r"""any | win32 | win_(amd64|arm64|ia64) | linux_armv[67]l
    | manylinux(1|2010)_(x86_64|i686)
    | manylinux2014_(x86_64|i686|aarch64|armv7l|ppc64|ppc64le|s390x)
    | (many|musl)linux_\d+_\d+_(x86_64|i686|aarch64|armv7l|ppc64le|s390x|riscv64) | manylinux_\d+_\d+_ppc64
    | macosx_(10_\d+|\d\d_0)_(x86_64|arm64|i386|intel|ppc|ppc64|fat|fat3|fat64|universal|universal2)
    | ios_\d+_\d+_(arm64|x86_64)_iphone(os|simulator)
    | android_\d+_(armeabi_v7a|arm64_v8a|x86|x86_64)
    | pyemscripten_\d+_\d+_wasm32""",
    re.VERBOSE,
)

REBUILD = "build it with a newer backend"


def check(wheel: Path) -> Iterator[Finding]:
    try:
        PackageFile.from_filename(str(wheel), None)
    except (TwineException, BadZipFile, ValueError) as error:
        # The other rules rely on metadata that can be read.
        yield Finding(f"it is malformed ({error})", "correct the metadata, or use a newer twine", Verdict.TWINE)
        return
    yield from check_file_name(wheel.name)
    with ZipFile(wheel) as archive:
        yield from check_zip(archive, wheel.stat().st_size)
        yield from check_dist_info(archive, "-".join(wheel.name.split("-")[:2]) + ".dist-info")


def check_file_name(file: str) -> Iterator[Finding]:
    try:
        name, version, _, tags = parse_wheel_filename(file)
    except InvalidWheelFilename as error:
        yield Finding(f"its file name is malformed ({error})", REBUILD)
        return
    prefix = name.replace("-", "_") + "-"
    if not file.startswith(prefix):
        yield Finding(f"its file name does not start with the normalised {prefix!r}", REBUILD)
    if len(file) > MAX_FILE_NAME:
        yield Finding(f"its file name is over {MAX_FILE_NAME} characters long", "shorten the name or the version")
    if version.local:
        yield Finding(f"its version has the local part +{version.local}", "leave that part out")
    if len(str(version)) > MAX_VERSION:
        yield Finding(f"its version is over {MAX_VERSION} characters long", "shorten it")
    for platform in sorted({tag.platform for tag in tags}):
        if not PLATFORM.fullmatch(platform):
            yield Finding(f"it has the platform tag {platform}", "use one such as manylinux_2_28_x86_64")


def check_zip(archive: ZipFile, size: int) -> Iterator[Finding]:
    entries, repack = archive.infolist(), "pack it with `wheel pack`"
    if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
        yield Finding("it is compressed by a method other than deflate", repack)
    if any(entry.flag_bits & DATA_DESCRIPTOR for entry in entries):
        yield Finding("it has zip data descriptors", repack)
    if any(entry.comment for entry in entries):
        yield Finding("its entries have zip comments", repack)
    if archive.comment:
        yield Finding("it ends in a zip comment", repack, Verdict.UNSURE)
    unpacked = sum(entry.file_size for entry in entries)
    if unpacked > max(BOMB_SIZE, BOMB_RATIO * size):
        cause = f"it unpacks to {unpacked / size:.1f} times its size, and the limit is {BOMB_RATIO}"
        yield Finding(cause, "leave out or shrink the files that compress so well")


def check_dist_info(archive: ZipFile, folder: str) -> Iterator[Finding]:
    paths = set(archive.namelist())
    missing = [name for name in ("METADATA", "WHEEL", "RECORD") if f"{folder}/{name}" not in paths]
    if missing:
        yield Finding(f"it has no {folder}/{missing[0]}", REBUILD)
        return

    yield from check_metadata(archive.read(f"{folder}/METADATA"), paths, f"{folder}/licenses")
    if f"{folder}/entry_points.txt" in paths:
        yield from check_entry_points(archive.read(f"{folder}/entry_points.txt"))


def check_metadata(text: bytes, paths: set[str], licenses: str) -> Iterator[Finding]:
    """Takes the paths in a wheel or an sdist, and the folder in which its licences must lie."""
    metadata, _ = parse_email(text)
    if metadata.get("metadata_version") in OLD_METADATA:
        # twine does not send the field for these versions.
        metadata.pop("license_files", None)
    yield from check_metadata_version(metadata.get("metadata_version"))
    yield from metadata_rules.check(metadata)
    for file in metadata.get("license_files", []):
        if f"{licenses}/{file}" not in paths:
            yield Finding(f"its License-File {file} is not in {licenses}", REBUILD)


def check_metadata_version(version: str | None) -> Iterator[Finding]:
    if version == "2.0":
        yield Finding("its Metadata-Version 2.0 was never a standard", REBUILD)
    elif version not in OLD_METADATA + NEW_METADATA:
        cause = f"its Metadata-Version {version} is newer than {NEW_METADATA[-1]}"
        yield Finding(cause, "if it does, pin an older backend", Verdict.UNSURE)


class EntryPoints(configparser.ConfigParser):
    def optionxform(self, optionstr: str) -> str:
        """Keeps the case, as two commands may differ in that alone."""
        return optionstr


def check_entry_points(content: bytes) -> Iterator[Finding]:
    groups = EntryPoints(delimiters="=")
    try:
        groups.read_string(content.decode(), "entry_points.txt")
    except (UnicodeDecodeError, configparser.Error) as error:
        yield Finding(f"its entry points cannot be read ({error})", "state each one once, as NAME = MODULE:OBJECT")
        return
    for group in ("console_scripts", "gui_scripts"):
        if group in groups:
            yield from metadata_rules.check_commands(groups[group])
