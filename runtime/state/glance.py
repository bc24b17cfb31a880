"""What an edit of a set needs of the histories, read without history.py's slow imports."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from xdpp.runtime.state.folder import HISTORY, namespace_folder

_VERSIONS = (1, 2)


def settled(interface: str) -> tuple[str | None, str | None, list[str]] | None:
    """Its build on trial, its confirmed one, and the interfaces that share that.

    None if there is more to know: a command was killed, a record is missing or cannot be read, or
    a trial covers interfaces with different pasts.
    """
    with suppress(OSError, ValueError, KeyError, TypeError):
        root = namespace_folder()
        paths = {name: root / name / HISTORY for name in sorted(os.listdir(root))}
        applies = {name: _applies(path) for name, path in paths.items() if path.exists()}
        trial, confirmed, intent = applies[interface]
        pasts = {each[1] for each in applies.values() if trial and each[0] == trial}
        if not intent and len(pasts) <= 1:
            sharing = [name for name, each in applies.items() if confirmed and each[1] == confirmed]
            return trial and trial[0], confirmed and confirmed[0], sharing
    return None


def _applies(path: Path) -> list[Any]:
    record = json.loads(path.read_bytes())
    if record["format"] not in _VERSIONS:
        raise ValueError(path)
    applies = (record[kind] for kind in ("trial", "confirmed", "intent"))
    return [each and (each["build"], each["at"]) for each in applies]
