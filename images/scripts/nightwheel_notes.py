"""How a job's Pythons tell the supervisor what they saw."""

from __future__ import annotations

import marshal
import os
from io import FileIO  # not open, which tests like to mock
from posix import unlink

FOLDER = os.path.dirname(os.path.abspath(__file__))
NOTES = os.path.join(FOLDER, "notes")
LONGEST = 1 << 16
# A real-time signal that no library is known to use. It makes a Python write its stacks.
DUMP_SIGNAL = 59


def note(*words: str) -> None:
    """Appends in one write, so that the notes of two processes do not mix."""
    try:
        with FileIO(NOTES, "a") as notes:
            notes.write(marshal.dumps(tuple(str(word)[:LONGEST] for word in words), 2))
    except OSError:
        give_up()


def give_up() -> None:
    """Tells the supervisor that a note is lost, in a way that needs neither room on the disk nor a file descriptor."""
    try:
        unlink(NOTES)
    except OSError:
        return  # no test may fail for it


def read(path: str) -> bytes:
    with FileIO(path) as file:
        return file.readall()
