"""Opens the files that a policy names."""

import codecs
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from io import BytesIO
from typing import BinaryIO

from xdpp.common import limits
from xdpp.common.diagnostics import Code, PolicyError, Span, did_you_mean, error


class Source:
    """The text of one policy file, with every line ending made a line feed."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    def span(self, line: int, column: int, width: int) -> Span:
        return Span(self.path, line, column, width, self._lines[line - 1])

    def span_at(self, offset: int, width: int = 1) -> Span:
        line_start = self.text.rfind("\n", 0, offset) + 1
        return self.span(self.text.count("\n", 0, offset) + 1, offset - line_start + 1, width)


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


def read_source(files: Files, path: str, named_at: Span) -> Source:
    with opened(files, path, named_at) as stream:
        data = stream.read(limits.POLICY_BYTES + 1)
    if len(data) > limits.POLICY_BYTES:
        raise too_much_text(named_at)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise error(Code.NOT_TEXT, "this file is UTF-16", Span(path), "save it as UTF-8")
    try:
        return Source(path, data.decode())
    except UnicodeDecodeError as failure:
        before = Source(path, data[: failure.start].decode())
        place = Source(path, data.decode(errors="replace")).span_at(len(before.text))
        raise error(Code.NOT_TEXT, "this is not UTF-8", place, "save the file as UTF-8") from None


def too_much_text(place: Span) -> PolicyError:
    return error(
        Code.LIMIT,
        f"the policy is over the limit of {limits.POLICY_BYTES // 10**6} MB",
        place,
        'keep long lists in their own files: `set NAME = file "PATH"`',
    )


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
