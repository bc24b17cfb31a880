"""The one way in which xdpp writes files."""

import os
from _thread import get_native_id
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path


def write_atomically(
    files: Mapping[Path, bytes], *, mode: int = 0o666, adjust: Callable[[Path], None] | None = None
) -> None:
    """Replaces them in order, once all are on the disk. Each is the old or the new, even after a
    loss of power. `adjust` gets each draft. Raises OSError."""
    drafts = {path: path.with_name(f".draft-{n}-{get_native_id()}") for n, path in enumerate(files)}
    for left in (each for folder in {p.parent for p in files} for each in folder.glob(".draft-*")):
        if not os.path.exists(f"/proc/{left.name.rpartition('-')[2]}"):  # its writer was killed
            left.unlink(missing_ok=True)
    try:
        for path, draft in drafts.items():
            _make_folder(path.parent, mode | (mode & 0o444) >> 2)
            draft.unlink(missing_ok=True)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(files[path])
                file.flush()
                os.fsync(file.fileno())
            if adjust:
                adjust(draft)
        for path, draft in drafts.items():
            draft.replace(path)
    except BaseException:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
        raise
    for folder in {path.parent for path in files}:
        flush_folder(folder)


def _make_folder(folder: Path, mode: int) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, mode)
        folder.mkdir(mode=mode, exist_ok=True)
        flush_folder(folder.parent)


def flush_folder(folder: Path) -> None:
    with suppress(PermissionError):  # a user may write to a folder that they may not read
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
