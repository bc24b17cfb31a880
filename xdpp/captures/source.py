"""The bytes of a capture, from a file or a pipe, gzipped or not."""

import gzip
import zlib
from collections.abc import Callable
from typing import BinaryIO, cast

from xdpp.captures.frame import CaptureError, damaged

_GZIP_MAGIC = b"\x1f\x8b"
_SKIP_STEP = 1 << 16


class CutOff(Exception):
    """The input ended where more had to follow."""


class Source:
    """Never seeks, and never waits for bytes that it was not asked for."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._ahead = b""

    def peek(self, size: int) -> bytes:
        """The next bytes, which are fewer only at the end."""
        while len(self._ahead) < size and (more := self._fetch(size - len(self._ahead))):
            self._ahead += more
        return self._ahead[:size]

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        self._ahead = self._ahead[size:]
        return data

    def take(self, size: int) -> bytes:
        data = self.read(size)
        if len(data) < size:
            raise CutOff
        return data

    def skip(self, size: int) -> None:
        for done in range(0, size, _SKIP_STEP):
            self.take(min(_SKIP_STEP, size - done))

    def _fetch(self, size: int) -> bytes:
        try:
            return self._read(size)
        except EOFError:
            raise CutOff from None
        except (gzip.BadGzipFile, zlib.error):
            raise damaged("its gzip data is corrupt") from None
        except OSError as fault:
            message = f"the capture cannot be read: {fault.strerror or fault}"
            raise CaptureError(message, "check the file and the disk it is on") from None


def open_source(stream: BinaryIO) -> Source:
    source = Source(stream.read)
    if source.peek(2) == _GZIP_MAGIC:
        return Source(gzip.GzipFile(fileobj=cast(BinaryIO, source), mode="rb").read)
    return source
