"""Opens the files that a policy names."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import BinaryIO

from xdpp.common import limits
from xdpp.common.diagnostics import Code, PolicyError, Span, error
from xdpp.common.wording import did_you_mean


class Files:
    """The file system. A subclass can serve files from somewhere else."""

    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        """A seekable stream. Raises OSError."""
        with open(path, "rb") as stream:
            is_regular = stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
            yield stream if is_regular else BytesIO(stream.read(limits.LIST_BYTES + 1))


@contextmanager
def opened(files: Files, path: str, named_at: Span) -> Iterator[BinaryIO]:
    try:
        with files.open(path) as stream:
            yield stream
    except OSError as failure:
        raise _unreadable(path, named_at, failure) from failure


def _unreadable(path: str, named_at: Span, failure: OSError) -> PolicyError:
    hint = "check the path, and that you may read it"
    if isinstance(failure, FileNotFoundError):
        if named_at.line:
            hint = "a path is relative to the file that names it"
        with suppress(OSError):
            folder, name = os.path.split(path)
            hint = did_you_mean(name, os.listdir(folder or "."), hint)
    reason = (failure.strerror or str(failure)).lower()
    return error(Code.UNREADABLE_FILE, f"cannot read `{path}`: {reason}", named_at, hint)
