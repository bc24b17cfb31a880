"""The two files that hold the operator's entries in one set. Hold the state's lock to write.

    set-DIGEST.json       all of them, as they once were
    set-DIGEST.journal    a line for each edit since then; it means nothing without the first

A line gives each entry's new value, so reading it a second time does no harm.
"""

import json
import os
import time
from pathlib import Path

from xdpp.common.hashing import digest
from xdpp.common.writing import flush_folder
from xdpp.runtime.state.expiries import FOREVER, GONE, Expiries
from xdpp.runtime.state.folder import namespace_folder, write_files, writing

VERSION = 1
Stored = dict[str, int | None]  # each prefix's expiry, in nanoseconds since 1970

_SHORT_JOURNAL = 2**18  # bytes


def path_of(interface: str, name: str) -> Path:
    return namespace_folder() / interface / f"set-{digest(name, 16)}.json"


def journal_of(path: Path) -> Path:
    return path.with_suffix(".journal")


def boot_time() -> int:
    """The zero of the monotonic clock, in nanoseconds since 1970."""
    return time.time_ns() - time.monotonic_ns()


def stored(entries: Expiries) -> Stored:
    boot, fixed = boot_time(), {FOREVER: None, GONE: 0}
    return {str(each): fixed.get(t, boot + t) for each, t in entries.items()}


def encode(entries: Stored, name: str | None = None) -> bytes:
    """With the set's name, they are all that it has."""
    named = {} if name is None else {"set": name}
    return json.dumps({"format": VERSION, **named, "entries": entries}).encode() + b"\n"


def save(path: Path, name: str, entries: Stored) -> None:
    """Makes these the only ones."""
    text, journal = encode(entries, name), journal_of(path)
    # The journal goes first, so that the new file never meets the old edits.
    write_files(dict.fromkeys([journal, path] if journal.exists() else [path], text))
    journal.unlink(missing_ok=True)


def append(path: Path, name: str, changes: Stored) -> None:
    if not path.exists():
        if kept := {prefix: until for prefix, until in changes.items() if until != 0}:
            save(path, name, kept)
        return
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND
    with writing(), open(os.open(journal_of(path), flags, 0o600), "a+b") as journal:
        size = journal.seek(0, os.SEEK_END)
        if size and os.pread(journal.fileno(), 1, size - 1) != b"\n":  # its writer was stopped
            journal.seek(0)
            journal.truncate(journal.read().rfind(b"\n") + 1)
        journal.write(encode(changes))
        journal.flush()
        os.fdatasync(journal.fileno())
        if not size:
            flush_folder(path.parent)


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    journal_of(path).unlink(missing_ok=True)


def needs_folding(path: Path) -> bool:
    """Once the journal outgrows the file, so that an edit's share of the work is constant."""
    try:
        return journal_of(path).stat().st_size > max(path.stat().st_size, _SHORT_JOURNAL)
    except OSError:
        return False
