"""Refuses a list that is past a limit, before any time goes into its entries."""

import io
from typing import BinaryIO

import numpy as np

from xdpp.common import limits
from xdpp.common.diagnostics import Code
from xdpp.lists.findings import Refusal
from xdpp.lists.text import is_gzipped, read_text, too_large

_SHORTEST_ENTRY = len("::\n")
_MULTI_ENTRY_LINE = 1000


def check_size(stream: BinaryIO) -> None:
    if not is_gzipped(stream):
        size = stream.seek(0, io.SEEK_END)
        if size > limits.LIST_BYTES:
            raise too_large()
        if size < _SHORTEST_ENTRY * limits.LIST_ENTRIES:
            return
    entries = 0
    for chunk in read_text(stream):
        entries += _estimate_entries(chunk)
        check_entries(entries)


def check_entries(entries: int) -> None:
    if entries > limits.LIST_ENTRIES:
        raise Refusal(
            Code.LIMIT,
            f"the list has more than the limit of {limits.LIST_ENTRIES:,} entries",
            "merge its addresses into prefixes, or keep only those that matter",
        )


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
