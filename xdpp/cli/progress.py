"""Progress bars, shown only on a terminal."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from xdpp.common.files import Files
from xdpp.common.lazy import rich_console, rich_progress
from xdpp.common.wording import printable

_WORTH_A_BAR = 4_000_000  # bytes


@contextmanager
def with_progress(stream: BinaryIO, label: str) -> Iterator[BinaryIO]:
    size = _size(stream)
    if size < _WORTH_A_BAR or not sys.stderr.isatty():
        yield stream
        return
    with rich_progress.Progress(
        console=rich_console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        yield bar.wrap_file(stream, size, description=printable(label).replace("[", r"\["))


@contextmanager
def shares_bar() -> Iterator[Callable[[str, float], None]]:
    """Gives a function that takes the name of a task, and the share of it that is done."""
    tasks: dict[str, rich_progress.TaskID] = {}

    def show(name: str, share: float) -> None:
        if name not in tasks:
            tasks[name] = bar.add_task(name, total=1)
            if bar.disable:
                print(f"trying {name}", file=sys.stderr)
        bar.update(tasks[name], completed=share)

    with rich_progress.Progress(
        console=rich_console.Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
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
