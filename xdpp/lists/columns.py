"""Works out which of a table's columns make up an entry, or refuses to guess."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from xdpp.lists import items
from xdpp.lists.dialects import SPACES, Row
from xdpp.lists.findings import Refusal, ambiguous
from xdpp.lists.head import Head
from xdpp.lists.names import Role, counts_addresses, may_be_sender, role_of
from xdpp.lists.request import Key
from xdpp.lists.sniffing import item_columns
from xdpp.model.prefix import AddressError, AddressRange

_LENGTH_OR_COUNT = "a prefix length or a count", "`prefix_length` or `count`"


class Extent(NamedTuple):
    """A second column, which says how far each entry reaches."""

    column: int
    meaning: str
    combine: Callable[[str, str], items.Item]


class Columns(NamedTuple):
    address: int
    extent: Extent | None = None


def choose_columns(head: Head, field: Key | None) -> Columns:
    candidates = _address_columns(head)
    pair = range_columns(head)
    if field is not None:
        column = head.column(field)
    else:
        distinct = [column for column in candidates if not pair or column != pair[1]]
        if len(distinct) > 1:
            raise _two_columns(head, *distinct[:2])
        column = distinct[0] if distinct else 0
    if pair and column in pair:
        return Columns(pair[0], Extent(pair[1], "ending at", items.with_end))
    extent = _named_extent(head, column) or _column_of_masks(head, column)
    if field is None and extent is None:
        refuse_unnamed_extent(head, column)
    return Columns(column, extent)


def range_columns(head: Head) -> tuple[int, int] | None:
    evident = ((c, c + 1) for c in _address_columns(head) if _is_evident_pair(head, c, c + 1))
    return _named_pair(head) or next(evident, None)


def _address_columns(head: Head) -> list[int]:
    """Those whose cells are mostly addresses, where they are not empty."""
    filled = Counter(c for row in head.rows for c, cell in enumerate(row.cells) if cell)
    found = Counter(
        column
        for row in head.rows
        for column in item_columns(row)
        if role_of(head.name(column)) is not Role.LENGTH
        or not items.LENGTH.fullmatch(row.item(column))
        if not (column and items.is_mask_of(row.item(column - 1), row.item(column)))
    )
    most = max(found.values(), default=0)
    return sorted(c for c, count in found.items() if count == most or 2 * count > filled[c])


def _named_pair(head: Head) -> tuple[int, int] | None:
    """The columns whose names make them the start and the end of a range, in any order."""
    starts, ends = (
        [
            column
            for column, name in enumerate(head.names)
            if role_of(name) is role
            and any(items.bare_address(row.item(column)) for row in head.rows)
        ]
        for role in (Role.START, Role.END)
    )
    if len(starts) != 1 or len(ends) != 1:
        return None
    start, end = starts[0], ends[0]
    if may_be_sender(head.name(start)):  # connections overlap when they are read as ranges
        ranges = _ranges(head, start, end)
        if not (ranges and _are_disjoint(ranges) and (len(ranges) > 2 or _are_blocks(ranges))):
            return None
    return start, end


def _is_evident_pair(head: Head, start: int, end: int) -> bool:
    """Whether the values alone show a range: a third column agrees, or no header says otherwise."""
    ranges = _ranges(head, start, end)
    if not _are_blocks(ranges) or not all(items.bare_address(row.item(start)) for row in head.rows):
        return False
    if len(ranges) > 1 and _are_disjoint(ranges) and not head.has_header:
        return True
    return any(
        _combined(head.rows, start, Extent(end + 1, "", combine)) == ranges
        for combine in (items.with_length, items.with_count)
    )


def _ranges(head: Head, start: int, end: int) -> list[AddressRange]:
    """Of every row, or none."""
    ranges = _combined(head.rows, start, Extent(end, "", items.with_end))
    return ranges if len(ranges) == len(head.rows) else []


def _are_disjoint(ranges: list[AddressRange]) -> bool:
    pairs = pairwise(sorted(set(ranges)))
    return all(one.family != other.family or one.last < other.first for one, other in pairs)


def _are_blocks(ranges: list[AddressRange]) -> bool:
    blocks = sum(map(items.is_aligned, ranges))
    singles = sum(item.first == item.last for item in ranges)
    return blocks > 0 and 2 * (blocks + singles) > len(ranges)


def _named_extent(head: Head, address: int) -> Extent | None:
    rows = [row for row in head.rows if items.bare_address(row.item(address))]
    is_start = role_of(head.name(address)) is Role.START
    for column, role in enumerate(map(role_of, head.names)):
        if column == address or not rows:
            continue
        length = Extent(column, "with the length in", items.with_length)
        if role is Role.LENGTH and any(items.LENGTH.fullmatch(row.item(column)) for row in rows):
            return length
        if role is Role.SIZE and _are_networks(rows, address, length):
            if is_start:
                raise _unnamed(head, address, column, *_LENGTH_OR_COUNT)
            return length
        if is_start and counts_addresses(head.name(column)):
            return Extent(column, "with the count in", items.with_count)
    return None


def _column_of_masks(head: Head, address: int) -> Extent | None:
    """Under a header, only a column of nothing but masks is one; without, each row is judged."""
    rows = [row for row in head.rows if row.item(address + 1) and "." in row.item(address)]
    if head.has_header and rows and all(has_mask(row, address) for row in rows):
        return Extent(address + 1, "with the mask in", items.with_length)
    return None


def has_mask(row: Row, address: int) -> bool:
    mask = row.item(address + 1)
    return items.is_mask_of(row.item(address), mask) or (mask[:1] == "/" and mask[1:].isdigit())


def refuse_unnamed_extent(head: Head, address: int) -> None:
    """A number after an address is a tally, unless it makes a network of every row."""
    column, rows = address + 1, head.rows
    is_numbered = all(
        items.bare_address(row.item(address)) and row.item(column).isdigit() for row in rows
    )
    is_count = role_of(head.name(column)) is Role.COUNT
    if not rows or not is_numbered or (is_count and not counts_addresses(head.name(column))):
        return
    if not is_count and _are_networks(rows, address, Extent(column, "", items.with_length)):
        raise _unnamed(head, address, column, *_LENGTH_OR_COUNT)
    if len(rows) < 2:  # one address is aligned to its tally too often to mean anything
        return
    ranges = _combined(rows, address, Extent(column, "", items.with_count))
    are_prefixes = all(next(item.prefixes()).range == item for item in ranges)
    if len(ranges) == len(rows) and are_prefixes and any(r.last - r.first > 6 for r in ranges):
        raise _unnamed(head, address, column, "the size of a network or a tally", "`start,count`")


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
    row = next(row for row in head.rows if items.try_item(row.item(other)))
    one_key, other_key = (
        f'"{head.name(c)[:60]}"' if head.has_header and head.name(c) else c + 1
        for c in (one, other)
    )
    delimiter = " " if head.dialect.delimiter in (SPACES, "\t") else head.dialect.delimiter
    return ambiguous(
        f"{head.describe(one)} and {head.describe(other)} both hold addresses",
        f"pick one with `field {one_key}` or `field {other_key}`; "
        f"if they are ranges, name them `start{delimiter}end` in a header",
        row.place(other),
    )


def _unnamed(head: Head, address: int, column: int, readings: str, names: str) -> Refusal:
    hint = f"write {names} in a header, or read single addresses with `field {address + 1}`"
    return ambiguous(f"{head.describe(column)} can be {readings}", hint, head.rows[0].place(column))
