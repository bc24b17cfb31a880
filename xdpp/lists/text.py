"""Unpacks a list, and evens out its encoding and its line ends."""

import gzip
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from xdpp.common import limits
from xdpp.common.diagnostics import Code
from xdpp.common.text import WINDOWS, decode
from xdpp.lists.findings import Refusal

CHUNK_SIZE = 1 << 18

_CONTAINERS = {
    rb"(?s).{257}ustar": "a tar archive",
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\xfd7zXZ": "packed with xz",
    b"BZh91AY": "packed with bzip2",
    rb"\x28\xb5\x2f\xfd": "packed with zstd",
    b"\x1f\x8b": "gzipped twice",
}
_SAVE_AS_TEXT = "unpack it, or save it as text or CSV; only gzip is unpacked for you"
_SAVE_AS_UTF8 = f"{_SAVE_AS_TEXT}. UTF-16 needs a byte-order mark, and a database must be whole"


def is_gzipped(stream: BinaryIO) -> bool:
    stream.seek(0)
    magic = stream.read(2)
    stream.seek(0)
    return magic == b"\x1f\x8b"


def read_text(stream: BinaryIO) -> Iterator[bytes]:
    """The whole list from its start, in pieces of UTF-8 whose lines end with a line feed."""
    chunks = unpacked(stream)
    head = next(chunks, b"")
    for magic, kind in _CONTAINERS.items():
        if re.match(magic, head):
            raise Refusal(Code.NOT_TEXT, f"the list is {kind}", _SAVE_AS_TEXT)
    follows_return = False
    for chunk in _as_utf8(head, chunks):
        if b"\0" in chunk:
            raise Refusal(Code.NOT_TEXT, "the list is not text: it has zero bytes", _SAVE_AS_UTF8)
        text = chunk.removeprefix(b"\n") if follows_return else chunk
        follows_return = chunk.endswith(b"\r")
        yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def too_large() -> Refusal:
    return Refusal(
        Code.LIMIT,
        f"the list is larger than the limit of {limits.LIST_BYTES // 10**6:,} MB unpacked",
        "keep only its addresses, or split it into several files",
    )


def unpacked(stream: BinaryIO) -> Iterator[bytes]:
    size = 0
    try:
        source = gzip.GzipFile(fileobj=stream, mode="rb") if is_gzipped(stream) else stream
        while chunk := source.read(CHUNK_SIZE):
            size += len(chunk)
            if size > limits.LIST_BYTES:
                raise too_large()
            yield chunk
    except EOFError:
        raise unreadable("its gzip data is cut off") from None
    except (gzip.BadGzipFile, zlib.error):
        raise unreadable("its gzip data is corrupt") from None
    except OSError as fault:
        raise unreadable(fault.strerror or str(fault)) from None


def unreadable(cause: str) -> Refusal:
    return Refusal(Code.UNREADABLE_FILE, f"the list cannot be read: {cause}", "fetch it again")


def _as_utf8(head: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
    try:
        yield from map(str.encode, decode(head, rest, WINDOWS))
    except UnicodeDecodeError as fault:
        raise Refusal(
            Code.NOT_TEXT,
            f"the list begins as {fault.encoding[:6].upper()}, but is cut off or changes encoding",
            "fetch it again, or save all of it as UTF-8",
        ) from None
