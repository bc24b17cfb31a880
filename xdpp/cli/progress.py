"""Progress bars, shown only on a terminal."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from xdpp.common.diagnostics import printable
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


@contextmanager
def shares_bar() -> Iterator[Callable[[str, float], None]]:
    """Gives a function that takes the name of a task, and the share of it that is done."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}

    def show(name: str, share: float) -> None:
        if name not in tasks:
            tasks[name] = bar.add_task(name, total=1)
            if bar.disable:
                print(f"trying {name}", file=sys.stderr)
        bar.update(tasks[name], completed=share)

    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        yield show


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
