"""Progress bars for long reads, shown only on a terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from xdpp.compiler.diagnostics import printable
from xdpp.compiler.front.source import Files

_WORTH_A_BAR = 4_000_000  # bytes


@contextmanager
def with_progress(stream: BinaryIO, label: str) -> Iterator[BinaryIO]:
    size = _size(stream)
    if size < _WORTH_A_BAR or not sys.stderr.isatty():
        yield stream
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield bar.wrap_file(stream, size, description=escape(printable(label)))


class FilesWithProgress(Files):
    @contextmanager
    def open(self, path: str) -> Iterator[BinaryIO]:
        with super().open(path) as stream, with_progress(stream, path) as watched:
            yield watched


def _size(stream: BinaryIO) -> int:
    try:
        return os.fstat(stream.fileno()).st_size
    except OSError:
        return 0
