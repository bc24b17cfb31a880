"""Files as the editor has them: its buffers, and then the disk."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import BinaryIO

from xdpp.common.files import Files

Stamp = tuple[int, ...]  # changes whenever the file does; empty if there is none


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    if not stat.S_ISREG(status.st_mode):
        return (status.st_ino,)  # a pipe's times move with its traffic
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class EditorFiles(Files):
    def __init__(self, buffers: Mapping[str, str]) -> None:
        """The buffers' texts are by real path."""
        self._buffers = buffers
        self.stamps: dict[str, Stamp] = {}  # of all that was asked of the disk

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        if (text := self._buffers.get(os.path.realpath(path))) is not None:
            yield BytesIO(text.encode(errors="surrogatepass"))
            return
        self.stamps.setdefault(path, stamp_of(path))
        status = os.stat(path)
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise OSError(errno.EINVAL, "the language server reads only regular files")
        with super().open(path) as stream:
            # Files in /proc have no size, and some never end.
            yield stream if status.st_size else BytesIO()
