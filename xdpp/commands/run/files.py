"""Notices when any file that a policy was read from changes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from xdpp.common.files import Files

_Version = tuple[int, ...] | None


class WatchedFiles(Files):
    """It polls through symlinks, and so also sees the swap by which Kubernetes updates a volume."""

    def __init__(self) -> None:
        self._read: dict[str, _Version] = {}
        self._last_seen: dict[str, _Version] = {}

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        self.watch(path)
        with super().open(path) as stream:
            yield stream

    def watch(self, path: str) -> None:
        self._read.setdefault(path, _version(path))

    def have_settled_on_a_change(self) -> bool:
        """Only once two polls in a row agree, so that a file being written is left to finish."""
        before, self._last_seen = self._last_seen, {path: _version(path) for path in self._read}
        return self._read != self._last_seen == before


def _version(path: str) -> _Version:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
