"""Unpacks a list, and evens out its encoding and its line ends."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from xdpp.common import limits
from xdpp.common.diagnostics import Code
from xdpp.lists.findings import Refusal

CHUNK_SIZE = 1 << 18

_MARKS = {  # the UTF-32 marks come first, since one begins like a UTF-16 mark
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTAINERS = {
    b"PK\x03\x04": "a zip archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\xfd7zXZ": "packed with xz",
    b"BZh91AY": "packed with bzip2",
    b"\x28\xb5\x2f\xfd": "packed with zstd",
    b"\x1f\x8b": "gzipped twice",
}
_SAVE_AS_TEXT = "unpack it, or save it as text or CSV; only gzip is unpacked for you"


def is_gzipped(stream: BinaryIO) -> bool:
    stream.seek(0)
    magic = stream.read(2)
    stream.seek(0)
    return magic == b"\x1f\x8b"


def read_text(stream: BinaryIO) -> Iterator[bytes]:
    """The whole list from its start, in pieces: ASCII is ASCII, and lines end with a line feed."""
    chunks = _unpacked(stream)
    head = next(chunks, b"")
    for magic, kind in _CONTAINERS.items():
        if head.startswith(magic):
            raise Refusal(Code.NOT_TEXT, f"the list is {kind}", _SAVE_AS_TEXT)
    chunks = chain([head], chunks)
    if encoding := _wide_encoding(head):
        chunks = _as_utf8(chunks, encoding)
    follows_return = False
    for chunk in chunks:
        if b"\0" in chunk:
            raise Refusal(Code.NOT_TEXT, "the list is not text: it has zero bytes", _SAVE_AS_TEXT)
        text = chunk.removeprefix(b"\n") if follows_return else chunk
        follows_return = chunk.endswith(b"\r")
        yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def decode(text: bytes) -> str:
    """Addresses are the same in every Windows code page, so the commonest stands for all."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("cp1252", "replace")


def too_large() -> Refusal:
    return Refusal(
        Code.LIMIT,
        f"the list is larger than the limit of {limits.LIST_BYTES // 10**6:,} MB unpacked",
        "keep only its addresses, or split it into several files",
    )


def _unpacked(stream: BinaryIO) -> Iterator[bytes]:
    size = 0
    try:
        source = gzip.GzipFile(fileobj=stream, mode="rb") if is_gzipped(stream) else stream
        while chunk := source.read(CHUNK_SIZE):
            size += len(chunk)
            if size > limits.LIST_BYTES:
                raise too_large()
            yield chunk
    except EOFError:
        raise _unreadable("its gzip data is cut off") from None
    except (gzip.BadGzipFile, zlib.error):
        raise _unreadable("its gzip data is corrupt") from None
    except OSError as fault:
        raise _unreadable(fault.strerror or str(fault)) from None


def _unreadable(cause: str) -> Refusal:
    return Refusal(Code.UNREADABLE_FILE, f"the list cannot be read: {cause}", "fetch it again")


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as zeros in every other byte.
    even, odd = head[0:4096:2].count(0), head[1:4096:2].count(0)
    if max(even, odd) > max(8 * min(even, odd), min(len(head), 4096) // 16):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _as_utf8(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(chunks, encoding):
            yield text.encode()
    except UnicodeError:
        raise Refusal(
            Code.NOT_TEXT,
            f"the list begins as {encoding[:6].upper()}, but is cut off or changes encoding",
            "fetch it again, or save all of it as UTF-8",
        ) from None
