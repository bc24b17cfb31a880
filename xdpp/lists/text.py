"""Unpacks a list within its limits, and evens out its encoding and its line ends."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import accumulate
from typing import BinaryIO

import numpy as np

from xdpp.common import limits
from xdpp.common.diagnostics import Code
from xdpp.common.text import WINDOWS, decode
from xdpp.lists.findings import Place, Refusal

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
_AS_UTF8 = "if it is cut off, fetch it again; otherwise save all of it as UTF-8"
_SHORTEST_ENTRY = len("::\n")
_MULTI_ENTRY_LINE = 1000


def read_text(stream: BinaryIO) -> Iterator[bytes]:
    """The whole list from its start, in pieces of UTF-8 whose lines end with a line feed."""
    chunks = unpacked(stream)
    head, follows_return = next(chunks, b""), False
    for magic, kind in _CONTAINERS.items():
        if re.match(magic, head):
            raise Refusal(Code.NOT_TEXT, f"the list is {kind}", _SAVE_AS_TEXT)
    try:
        for chunk in map(str.encode, decode(head, chunks, WINDOWS)):
            if b"\0" in chunk:
                raise Refusal(Code.NOT_TEXT, "the list is not text: it has zero bytes", _AS_UTF8)
            text = chunk.removeprefix(b"\n") if follows_return else chunk
            follows_return = chunk.endswith(b"\r")
            yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
    except UnicodeDecodeError as fault:
        message = f"the list begins as {fault.encoding[:6].upper()}, but does not go on so"
        raise Refusal(Code.NOT_TEXT, message, _AS_UTF8) from None


def unpacked(stream: BinaryIO) -> Iterator[bytes]:
    size = 0
    try:
        source = gzip.GzipFile(fileobj=stream, mode="rb") if _is_gzipped(stream) else stream
        while chunk := source.read(CHUNK_SIZE):
            _check_bytes(size := size + len(chunk))
            yield chunk
    except (EOFError, gzip.BadGzipFile, zlib.error) as fault:
        state = "cut off" if isinstance(fault, EOFError) else "corrupt"
        raise unreadable(f"its gzip data is {state}") from None
    except OSError as fault:
        raise unreadable(fault.strerror or str(fault)) from None


def unreadable(cause: str) -> Refusal:
    return Refusal(Code.UNREADABLE_FILE, f"the list cannot be read: {cause}", "fetch it again")


def check_size(stream: BinaryIO) -> None:
    """Refuses a list that is past a limit, before any time goes into its entries."""
    _check_bytes(size := stream.seek(0, io.SEEK_END))
    if _is_gzipped(stream) or size >= _SHORTEST_ENTRY * limits.LIST_ENTRIES:
        for entries in accumulate(map(_estimate_entries, read_text(stream))):
            check_entries(entries)


def check_entries(entries: int) -> None:
    if entries > limits.LIST_ENTRIES:
        message = f"the list has more than the limit of {limits.LIST_ENTRIES:,} entries"
        raise Refusal(Code.LIMIT, message, "merge its addresses into prefixes, or keep fewer")


def check_depth(depth: int, place: Place) -> None:
    if depth > limits.DEPTH:
        message = f"the list is nested deeper than the limit of {limits.DEPTH}"
        raise Refusal(Code.LIMIT, message, "keep only the addresses", place)


def _check_bytes(size: int) -> None:
    if size > limits.LIST_BYTES:
        message = f"the list is larger than the limit of {limits.LIST_BYTES // 10**6:,} MB unpacked"
        raise Refusal(Code.LIMIT, message, "keep only its addresses, or split it up")


def _is_gzipped(stream: BinaryIO) -> bool:
    stream.seek(0)
    magic = stream.read(2)
    stream.seek(0)
    return magic == b"\x1f\x8b"


def _estimate_entries(chunk: bytes) -> int:
    """Errs low: one for each address, but no more than one for each line of ordinary length."""
    text = np.frombuffer(chunk, np.uint8)
    is_digit, is_colon = text - np.uint8(ord("0")) < 10, text == ord(":")
    dots = np.count_nonzero((text[1:-1] == ord(".")) & is_digit[:-2] & is_digit[2:])
    addresses = int(dots // 3 + np.count_nonzero(is_colon[1:] & is_colon[:-1]))
    lines = int(np.count_nonzero(text == ord("\n")))
    if lines * _MULTI_ENTRY_LINE < len(chunk):
        return addresses
    return min(addresses, lines - (chunk.count(b"\n#") if b"#" in chunk else 0))
