"""Works out which of a table's columns make up an entry, or refuses to guess."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from xdpp.compiler.diagnostics import Code
from xdpp.compiler.lists.dialects import SPACES, Row
from xdpp.compiler.lists.findings import Refusal
from xdpp.compiler.lists.head import Head
from xdpp.compiler.lists.items import (
    Item,
    bare_address,
    is_mask_of,
    try_item,
    with_count,
    with_end,
    with_length,
)
from xdpp.compiler.lists.names import Role, counts_addresses, role_of
from xdpp.compiler.lists.request import Key
from xdpp.compiler.lists.sniffing import item_columns
from xdpp.compiler.model.prefix import AddressError, AddressRange

_LENGTH = re.compile(r"/?[0-9]{1,3}|(?:255|0)(?:\.[0-9]{1,3}){3}")


class Extent(NamedTuple):
    """A second column, which says how far each entry reaches."""

    column: int
    meaning: str
    combine: Callable[[str, str], Item]


class Columns(NamedTuple):
    address: int
    extent: Extent | None = None


def choose_columns(head: Head, field: Key | None) -> Columns:
    candidates = _address_columns(head)
    pair = next((pair for pair in pairwise(candidates) if _is_start_and_end(head, *pair)), None)
    pair = pair or _pair_that_ends_like_a_mask(head, candidates)
    if field is not None:
        column = head.column(field)
    else:
        distinct = [column for column in candidates if not pair or column != pair[1]]
        if len(distinct) > 1:
            raise _two_columns(head, *distinct[:2])
        column = distinct[0] if distinct else 0
    if pair and column in pair:
        return Columns(pair[0], Extent(pair[1], "ending at", with_end))
    extent = _named_extent(head, column) or _column_of_masks(head, column)
    if field is None and extent is None:
        _refuse_unnamed_lengths(head, column)
    return Columns(column, extent)


def _address_columns(head: Head) -> list[int]:
    """Those whose cells are mostly addresses, where they are not empty."""
    filled = Counter(c for row in head.rows for c, cell in enumerate(row.cells) if cell)
    found = Counter(
        column
        for row in head.rows
        for column in item_columns(row)
        if role_of(head.name(column)) is not Role.LENGTH or not _LENGTH.fullmatch(row.item(column))
        if not (column and is_mask_of(row.item(column - 1), row.item(column)))
    )
    most = max(found.values(), default=0)
    return sorted(c for c, count in found.items() if count == most or 2 * count > filled[c])


def _pair_that_ends_like_a_mask(head: Head, candidates: list[int]) -> tuple[int, int] | None:
    """A lone range such as 224.0.0.0 to 255.255.255.255, which only its header gives away."""
    for column in candidates:
        if (role_of(head.name(column)), role_of(head.name(column + 1))) == (Role.START, Role.END):
            has_ends = all(bare_address(row.item(column + 1)) for row in head.rows)
            if has_ends and column + 1 not in candidates:
                return column, column + 1
    return None


def _is_start_and_end(head: Head, start: int, end: int) -> bool:
    ranges = _combined(head.rows, start, Extent(end, "", with_end))
    names = head.name(start).lower(), head.name(end).lower()
    is_named = (role_of(head.name(start)), role_of(head.name(end))) == (Role.START, Role.END)
    if is_named and not (names[0].startswith(("from", "von")) or names[1].endswith("to")):
        return True
    if len(ranges) < len(head.rows):
        return False
    # `from` and `to` may also be the two ends of a connection, and those overlap as ranges.
    is_disjoint = all(
        one.family != other.family or one.last < other.first
        for one, other in pairwise(sorted(set(ranges)))
    )
    blocks = [item for item in ranges if item.first % 4 == 0 and item.last % 4 == 3]
    singles = [item for item in ranges if item.first == item.last]
    look_like_blocks = bool(blocks) and 2 * (len(blocks) + len(singles)) > len(ranges)
    if is_named:
        return is_disjoint and (len(ranges) > 2 or look_like_blocks)
    if look_like_blocks and is_disjoint and len(ranges) > 1 and not head.has_header:
        return True
    return look_like_blocks and any(
        _combined(head.rows, start, Extent(end + 1, "", combine)) == ranges
        for combine in (with_length, with_count)
    )


def _named_extent(head: Head, address: int) -> Extent | None:
    rows = [row for row in head.rows if bare_address(row.item(address))]
    is_start = role_of(head.name(address)) is Role.START
    for column, role in enumerate(map(role_of, head.names)):
        if column == address or not rows:
            continue
        length = Extent(column, "with the length in", with_length)
        if role is Role.LENGTH and any(_LENGTH.fullmatch(row.item(column)) for row in rows):
            return length
        if role is Role.SIZE and _are_networks(rows, address, length):
            if is_start:
                raise _length_or_count(head, address, column)
            return length
        if is_start and counts_addresses(head.name(column)):
            return Extent(column, "with the count in", with_count)
    return None


def _column_of_masks(head: Head, address: int) -> Extent | None:
    """Under a header, only a column of nothing but masks is one; without, each row is judged."""
    rows = [row for row in head.rows if row.item(address + 1) and "." in row.item(address)]
    if head.has_header and rows and all(_has_mask(row, address) for row in rows):
        return Extent(address + 1, "with the mask in", with_length)
    return None


def _has_mask(row: Row, address: int) -> bool:
    mask = row.item(address + 1)
    return is_mask_of(row.item(address), mask) or (mask[:1] == "/" and mask[1:].isdigit())


def _refuse_unnamed_lengths(head: Head, address: int) -> None:
    """A number after an address is a count, unless every row would be a network by it."""
    column = address + 1
    if head.has_header or role_of(head.name(column)) is Role.COUNT or len(head.rows) < 2:
        return
    is_bare = all(bare_address(row.item(address)) for row in head.rows)
    has_numbers = all(row.item(column).isdigit() for row in head.rows)
    length = Extent(column, "", with_length)
    if is_bare and has_numbers and _are_networks(head.rows, address, length):
        raise _length_or_count(head, address, column)


def _are_networks(rows: list[Row], address: int, length: Extent) -> bool:
    ranges = _combined(rows, address, length)
    return len(ranges) == len(rows) and any(item.last - item.first > 2 for item in ranges)


def _combined(rows: list[Row], address: int, extent: Extent) -> list[AddressRange]:
    """The ranges of those rows that read cleanly so."""
    ranges = []
    for row in rows:
        try:
            item, had_host_bits = extent.combine(row.item(address), row.item(extent.column))
        except AddressError:
            continue
        if not had_host_bits:
            ranges.append(item)
    return ranges


def _two_columns(head: Head, one: int, other: int) -> Refusal:
    row = next(row for row in head.rows if try_item(row.item(other)))
    one_key, other_key = (
        f'"{head.name(c)[:60]}"' if head.has_header and head.name(c) else c + 1
        for c in (one, other)
    )
    delimiter = " " if head.dialect.delimiter in (SPACES, "\t") else head.dialect.delimiter
    return Refusal(
        Code.AMBIGUOUS_LIST,
        f"{head.describe(one)} and {head.describe(other)} both hold addresses",
        f"pick one with `field {one_key}` or `field {other_key}`; "
        f"if they are ranges, name them `start{delimiter}end` in a header",
        row.place(other),
    )


def _length_or_count(head: Head, address: int, column: int) -> Refusal:
    return Refusal(
        Code.AMBIGUOUS_LIST,
        f"{head.describe(column)} can be a prefix length or a count",
        f"name it `prefix_length` or `count` in a header; in a list without one, "
        f"`field {address + 1}` reads single addresses",
        head.rows[0].place(column),
    )
