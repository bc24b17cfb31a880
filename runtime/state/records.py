"""Reads and writes the typed records of the state directory."""

import json
from pathlib import Path
from typing import TypeVar

from xdpp.artifact.formats import DAMAGE, from_json, to_json
from xdpp.runtime.state.folder import Damaged, write_files

_Record = TypeVar("_Record")


def read_record(path: Path, kind: type[_Record]) -> _Record | None:
    """None if there is no such file."""
    try:
        return from_json(kind, json.loads(path.read_bytes()), str(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except DAMAGE:
        raise Damaged(path) from None


def write_record(path: Path, record: object) -> None:
    write_files({path: json.dumps(to_json(record)).encode()})
