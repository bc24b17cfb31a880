"""Works out which of a table's columns make up an entry, or refuses to guess."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from xdpp.lists import items
from xdpp.lists.dialects import Row, item_columns
from xdpp.lists.filters import written
from xdpp.lists.findings import Refusal, ambiguous
from xdpp.lists.head import Head
from xdpp.lists.names import SENDER, Role, counts_addresses, role_of
from xdpp.lists.request import Key
from xdpp.model.prefix import AddressRange

_Combine = Callable[[str, str], items.Item]
_LENGTH_OR_COUNT = "a prefix length or a count", "`prefix_length` or `count`"


class Columns(NamedTuple):
    address: int
    extent: int | None = None  # a second column, which says how far each entry reaches
    meaning: str = ""
    combine: _Combine = items.with_length


def choose_columns(head: Head, field: Key | None) -> Columns:
    pair = range_columns(head)
    distinct = [column for column in _address_columns(head) if not pair or column != pair[1]]
    if field is None and len(distinct) > 1:
        raise _two_columns(head, *distinct[:2])
    column = next(iter(distinct), 0) if field is None else head.column(field)
    if pair and column in pair:
        return Columns(*pair, "ending at", items.with_end)
    if named := _named_extent(head, column):
        return named
    # Under a header, only a column of nothing but masks is one; without, each row is judged.
    rows = [row for row in head.rows if row.item(column + 1) and "." in row.item(column)]
    if head.has_header and rows and all(has_mask(row, column) for row in rows):
        return Columns(column, column + 1, "with the mask in")
    if field is None:
        refuse_unnamed_extent(head, column)
    return Columns(column)


def range_columns(head: Head) -> tuple[int, int] | None:
    evident = ((c, c + 1) for c in _address_columns(head) if _is_evident_pair(head, c, c + 1))
    return _named_pair(head) or next(evident, None)


def has_integer_ranges(head: Head) -> bool:
    """Little evidence will do, as the list has nothing else that could be an entry."""
    ranges = [item for row in head.rows if (item := items.try_item(row.item(head.address)))]
    name, is_aligned = head.name(head.address), any(map(items.is_aligned, ranges))
    is_evident = is_aligned and _are_disjoint(ranges) and "time" not in name.lower()
    return is_evident or (bool(ranges) and role_of(name) is Role.START)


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
    bare = {c for row in head.rows for c in item_columns(row) if items.bare_address(row.item(c))}
    starts, ends = ([c for c in bare if role_of(head.name(c)) is r] for r in (Role.START, Role.END))
    if len(starts) != 1 or len(ends) != 1:
        return None
    ranges = _combined(head.rows, starts[0], ends[0], items.with_end)
    # Connections overlap when they are read as ranges.
    are_ranges = _are_disjoint(ranges) and (len(ranges) > 2 or _are_blocks(ranges))
    return (starts[0], ends[0]) if are_ranges or not SENDER.search(head.name(starts[0])) else None


def _is_evident_pair(head: Head, start: int, end: int) -> bool:
    """Whether the values alone show a range: a third column agrees, or no header says otherwise."""
    ranges = _combined(head.rows, start, end, items.with_end)
    if not _are_blocks(ranges) or not all(items.bare_address(row.item(start)) for row in head.rows):
        return False
    if len(ranges) > 1 and _are_disjoint(ranges) and not head.has_header:
        return True
    ways = items.with_length, items.with_count
    return any(_combined(head.rows, start, end + 1, combine) == ranges for combine in ways)


def _are_disjoint(ranges: list[AddressRange]) -> bool:
    pairs = pairwise(sorted(set(ranges)))
    return all(one.family != other.family or one.last < other.first for one, other in pairs)


def _are_blocks(ranges: list[AddressRange]) -> bool:
    blocks = sum(map(items.is_aligned, ranges))
    singles = sum(item.first == item.last for item in ranges)
    return blocks > 0 and 2 * (blocks + singles) > len(ranges)


def _are_networks(rows: list[Row], address: int, column: int) -> bool:
    return any(r.last - r.first > 2 for r in _combined(rows, address, column, items.with_length))


def _named_extent(head: Head, address: int) -> Columns | None:
    rows = [row for row in head.rows if items.bare_address(row.item(address))]
    is_start = role_of(head.name(address)) is Role.START
    for column, role in enumerate(map(role_of, head.names if rows else [])):
        is_length = role is Role.SIZE and _are_networks(rows, address, column)
        if is_length and is_start:
            raise _unnamed(head, address, column, *_LENGTH_OR_COUNT)
        if role is Role.LENGTH and column != address:
            is_length = any(items.LENGTH.fullmatch(row.item(column)) for row in rows)
        if is_length:
            return Columns(address, column, "with the length in")
        if is_start and counts_addresses(head.name(column)):
            return Columns(address, column, "with the count in", items.with_count)
    return None


def has_mask(row: Row, address: int) -> bool:
    mask = row.item(address + 1)
    return items.is_mask_of(row.item(address), mask) or (mask[:1] == "/" and mask[1:].isdigit())


def refuse_unnamed_extent(head: Head, address: int) -> None:
    """A number after an address is a tally, unless it makes a network of every row."""
    column, rows = address + 1, head.rows
    are_bare = all(items.bare_address(row.item(address)) for row in rows)
    is_count = role_of(head.name(column)) is Role.COUNT
    is_tally = is_count and not counts_addresses(head.name(column))
    if is_tally or not (are_bare and all(row.item(column).isdigit() for row in rows)):
        return
    if not is_count and _are_networks(rows, address, column):
        raise _unnamed(head, address, column, *_LENGTH_OR_COUNT)
    ranges = _combined(rows, address, column, items.with_count)
    are_prefixes = all(next(item.prefixes()).range == item for item in ranges)
    # One address is aligned to its tally too often to mean anything.
    if len(ranges) > 1 and are_prefixes and any(item.last - item.first > 6 for item in ranges):
        raise _unnamed(head, address, column, "the size of a network or a tally", "`start,count`")


def _combined(rows: list[Row], address: int, column: int, combine: _Combine) -> list[AddressRange]:
    """The range of every row, or none if one does not read cleanly so."""
    ranges = [items.sound(combine, row.item(address), row.item(column)) for row in rows]
    return [item for item in ranges if item] if all(ranges) else []


def _two_columns(head: Head, one: int, other: int) -> Refusal:
    row = next(row for row in head.rows if items.try_item(row.item(other)))
    picks = " or ".join(f"`field {written(head.key(column))}`" for column in (one, other))
    delimiter = head.dialect.delimiter.replace("\t", " ")
    hint = f"pick one with {picks}; if they are ranges, name them `start{delimiter}end` in a header"
    message = f"{head.describe(one)} and {head.describe(other)} both hold addresses"
    return ambiguous(message, hint, row.place(other))


def _unnamed(head: Head, address: int, column: int, readings: str, names: str) -> Refusal:
    hint = f"write {names} in a header, or read single addresses with `field {address + 1}`"
    return ambiguous(f"{head.describe(column)} can be {readings}", hint, head.rows[0].place(column))
