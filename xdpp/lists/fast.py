"""Reads a block's ordinary lines all at once, and leaves every other to the slow path.

A line is ordinary if it is an address or a prefix, and then nothing that could change its
meaning: the next cell is neither an address, nor a mask, nor the rest of a range.
"""

import re
import socket
from functools import partial
from typing import NamedTuple

import numpy as np

from xdpp.lists.dialects import SPACES
from xdpp.lists.filters import COMPARISONS
from xdpp.lists.findings import Batch, Place
from xdpp.lists.lines import Block, Line
from xdpp.lists.request import Filter
from xdpp.model.prefix import MAPPED, Family
from xdpp.model.ranges import Integers


def _one_of(characters: str) -> Integers:
    return np.isin(np.arange(256), list(characters.encode()))


_LINE_FEED = ord("\n")
_PADDING = b"\n" * 64  # lets a failed line read on past the end of the block
_IPV6 = re.compile(rb"^[0-9a-fA-F]{0,4}:[0-9a-fA-F:]{1,38}", re.MULTILINE)
_MAPPED = MAPPED.to_bytes(16)[:12]
_HOST_BITS = np.array([list(((1 << 128 - n) - 1).to_bytes(16)) for n in range(129)], np.uint8)
_BLANK = _one_of(" \t")
_HEX = _one_of("0123456789abcdefABCDEF")
_ADDRESS_GOES_ON = _HEX | _one_of(".:[")
_PLAIN_START = _one_of("#\nghijklopqrsuvwxyzGHIJKLMNOPQRSTUVWXYZ")  # not `to`, `mask` or `netmask`


class _Scan:
    def __init__(self, block: Block) -> None:
        self.block = block
        self.text = np.frombuffer(block.data + _PADDING, np.uint8)
        self.ends = np.flatnonzero(self.text[: len(block.data)] == _LINE_FEED)
        self.starts = np.concatenate(([0], self.ends[:-1] + 1))

    def line(self, row: int) -> Line:
        text = self.block.data[self.starts[row] : self.ends[row]].decode(errors="replace")
        return self.block.first_line + row, text

    def place(self, rows: Integers, index: int) -> Place:
        number, text = self.line(int(rows[index]))
        return Place(number, text, re.findall(r"[0-9a-fA-F:./]*", text)[0])

    def number(self, at: Integers, digits: int) -> tuple[Integers, Integers]:
        """The decimal numbers that start here, or -1, and where they stop."""
        value: Integers = np.zeros(len(at), np.int16 if digits < 5 else np.int64)
        count, goes_on = np.zeros(len(at), np.uint8), np.ones(len(at), np.bool_)
        for place in range(digits):
            digit = self.text[place:].take(at) - np.uint8(ord("0"))
            goes_on &= digit < 10
            if not goes_on.any():
                break
            value += (value * 9 + digit) * goes_on
            count += goes_on
        return (value - (count == 0)).astype(np.int64), at + count

    def skip(self, at: Integers, kind: Integers) -> Integers:
        for _ in range(8):
            if not (is_skipped := kind[self.text[at]]).any():
                break
            at = at + is_skipped
        return at

    def length(self, at: Integers, bits: int) -> tuple[Integers, Integers]:
        """The prefix lengths that start here, or -1 for a wrong one, and where they stop."""
        has_length = self.text[at] == ord("/")
        if not has_length.any():
            return np.full(len(at), bits), at
        length, stop = self.number(at + 1, 3)
        length = np.where(has_length, np.where(length > bits, -1, length), bits)
        return length, np.where(has_length, stop, at)


class FastPath(NamedTuple):
    delimiter: str
    filters: tuple[Filter, ...]  # of the second column

    def suits(self, block: Block) -> bool:
        """It compares only with numbers. And in a quoted cell, a line may look like a row."""
        is_exact = all(not isinstance(t.value, str) and abs(t.value) < 2**53 for t in self.filters)
        return is_exact and (self.delimiter == SPACES or b'"' not in block.data)

    def read(self, block: Block) -> tuple[list[Batch], list[Line]]:
        scan = _Scan(block)
        is_left = (scan.ends > scan.starts) & (scan.text[scan.starts] != ord("#"))
        batches = [self._read_ipv4(scan, is_left)]
        if is_left.any() and b":" in block.data:
            batches.append(self._read_ipv6(scan, is_left))
        return batches, [scan.line(row) for row in np.flatnonzero(is_left).tolist()]

    def _read_ipv4(self, scan: _Scan, is_left: Integers) -> Batch:
        rows = np.flatnonzero(is_left)
        at, address = scan.starts[rows], np.zeros(len(rows), np.int64)
        is_valid = np.ones(len(rows), np.bool_)
        for index in range(4):
            octet, at = scan.number(at, 3)
            is_valid &= (octet >= 0) & (octet <= 255)
            address = address << 8 | octet
            if index < 3:
                is_valid &= scan.text[at] == ord(".")
                at = at + 1
        length, at = scan.length(at, 32)
        kept = self._claim(scan, rows, at, is_valid & (length >= 0), is_left)
        address, host = address[kept], (1 << 32 - length[kept]) - 1
        firsts, lasts = address & ~host, address | host
        return Batch(Family.IPV4, firsts, lasts, address != firsts, partial(scan.place, rows[kept]))

    def _read_ipv6(self, scan: _Scan, is_left: Integers) -> Batch:
        packed, stops = [], []
        for match in _IPV6.finditer(scan.block.data):
            try:
                raw = socket.inet_pton(socket.AF_INET6, match[0].decode())
            except OSError:
                continue
            if raw[:12] != _MAPPED:  # which stands for two entries
                packed.append(raw)
                stops.append(match.end())
        at = np.array(stops, np.int64)
        rows = scan.ends.searchsorted(at)
        length, at = scan.length(at, 128)
        kept = self._claim(scan, rows, at, length >= 0, is_left)
        address = np.frombuffer(b"".join(packed), np.uint8).reshape(-1, 16)[kept]
        host = _HOST_BITS[length[kept]]
        firsts, lasts = (bound.view("S16").ravel() for bound in (address & ~host, address | host))
        had_host_bits = np.count_nonzero(address & host, axis=1)
        return Batch(Family.IPV6, firsts, lasts, had_host_bits, partial(scan.place, rows[kept]))

    def _claim(
        self, scan: _Scan, rows: Integers, at: Integers, is_valid: Integers, is_left: Integers
    ) -> Integers:
        """Takes the rows that go on harmlessly from `at`, and gives those that the filters keep."""
        is_delimiter = _BLANK if self.delimiter == SPACES else _one_of(self.delimiter)
        has_cell = is_delimiter[scan.text[at]]
        cell = scan.skip(at + 1, _BLANK) if self.delimiter == SPACES else at + 1
        if self.filters:
            value, stop = scan.number(cell, 9)
            is_whole = is_delimiter[scan.text[stop]] | (scan.text[stop] == _LINE_FEED)
            is_kept = is_ordinary = is_valid & has_cell & (value >= 0) & is_whole
            for test in self.filters:
                is_kept = is_kept & COMPARISONS[test.operator](value, test.value)
        else:
            is_harmless = has_cell
            if has_cell.any():
                first, after_hex = scan.text[cell], scan.text[scan.skip(cell, _HEX)]
                is_harmless &= _PLAIN_START[first] | (_HEX[first] & ~_ADDRESS_GOES_ON[after_hex])
            is_kept = is_ordinary = is_valid & ((scan.text[at] == _LINE_FEED) | is_harmless)
        is_left[rows[is_ordinary]] = False
        return np.flatnonzero(is_kept)
