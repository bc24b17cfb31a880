"""Joins a set's journal to its file: in memory, or on the disk to keep the journal short."""

import fcntl
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from xdpp.artifact.formats import DAMAGE, Format
from xdpp.common.writing import flush_folder
from xdpp.runtime.state import folder
from xdpp.runtime.state.set_files import Stored, encode, journal_of

_FORMAT = Format()


def read(path: Path) -> Stored:
    """Those that have not expired."""
    journal = b""
    with suppress(FileNotFoundError, NotADirectoryError):
        journal = journal_of(path).read_bytes()  # first, as a fold may move its lines to the file
    try:
        return _joined(path, path.read_bytes(), journal)[1]
    except (FileNotFoundError, NotADirectoryError):
        return {}


def fold(path: Path) -> None:
    """Call it with no lock. It takes one only to swap the files, so edits go on meanwhile."""
    journal, draft = journal_of(path), path.with_suffix(".folded")
    with (
        folder.writing(),
        suppress(FileNotFoundError, BlockingIOError),  # another command got there first
        open(path, "rb") as old,
        open(journal, "rb") as edits,
    ):
        fcntl.flock(old, fcntl.LOCK_EX | fcntl.LOCK_NB)
        lines = edits.read()
        name, entries = _joined(path, old.read(), lines)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as new:
            fcntl.flock(new, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not _is_at(new, draft):
                return
            try:
                new.truncate()
                new.write(encode(entries, name))
                new.flush()
                os.fsync(new.fileno())
                with folder.locked():
                    if _is_at(old, path) and _is_at(edits, journal):
                        edits.seek(lines.rfind(b"\n") + 1)
                        _swap(draft, path, edits.read())
            finally:
                if _is_at(new, draft):
                    draft.unlink()


def _swap(draft: Path, path: Path, later_lines: bytes) -> None:
    draft.replace(path)
    flush_folder(path.parent)
    if later_lines:
        folder.write_files({journal_of(path): later_lines})
    else:
        journal_of(path).unlink()


def _is_at(file: BinaryIO, path: Path) -> bool:
    return path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat())


def _joined(path: Path, whole: bytes, journal: bytes) -> tuple[str, Stored]:
    """A last line with no end was never reported as saved."""
    sources = [(path, whole), *((journal_of(path), line) for line in journal.split(b"\n")[:-1])]
    name, entries, now = "", Stored(), time.time_ns()
    for source, text in sources:
        try:
            record = _FORMAT.read(json.loads(text), str(source))
            if source == path or "set" in record:
                name, entries = record["set"], {}
            entries |= record["entries"]
        except DAMAGE:
            raise folder.Damaged(source) from None
    try:
        return name, {each: t for each, t in entries.items() if t is None or t > now}
    except TypeError:
        raise folder.Damaged(path) from None
