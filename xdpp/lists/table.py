"""Reads a list that has one entry a row: plain, or among other columns."""

import re
from collections import deque
from collections.abc import Iterator

from xdpp.common.wording import plural
from xdpp.lists import items
from xdpp.lists.columns import Columns, has_mask
from xdpp.lists.dialects import Row
from xdpp.lists.fast import FastPath
from xdpp.lists.filters import NoNumber, describe_filters, has_decimal_point, holds
from xdpp.lists.findings import Entry, Finding, Place, Unreadable, quoted
from xdpp.lists.head import Head
from xdpp.lists.lines import Block, Line, whole
from xdpp.lists.names import typed_value
from xdpp.lists.request import ListRequest
from xdpp.lists.traits import SENSE_WORDS, SENSES, Agreement, Trait, sense_of
from xdpp.model.prefix import AddressError


class Table:
    def __init__(
        self,
        head: Head,
        columns: Columns,
        blocks: Iterator[Block],
        request: ListRequest,
        layout: str = "",
    ) -> None:
        self._head, self._blocks, self._request, self._layout = (
            head,
            map(whole, blocks),
            request,
            layout,
        )
        self._address, self._extent = columns
        self._filters = [(head.column(test.key), test) for test in request.filters]
        self._decimals = {
            c for c, _ in self._filters for r in head.rows if has_decimal_point(r.cell(c))
        }
        self._senses = {
            c for row in head.rows for c, cell in enumerate(row.cells) if sense_of(cell)
        }
        self._agreement = Agreement(request)
        self._queue: deque[Line] = deque()  # the lines left for the slow path
        self._is_picked = request.field is not None
        self._has_named_neighbour = head.has_header and bool(head.name(self._address + 1))

    def describe(self) -> str:
        head, where = self._head, describe_filters(self._request.filters)
        is_plain = all(len(row.cells) == 1 for row in head.rows)
        parts = ["plain list"] if is_plain else [head.dialect.name, head.describe(self._address)]
        if self._extent:
            parts.append(f"{self._extent.meaning} {head.describe(self._extent.column)}")
        parts.append(where)
        if titles := len(head.titles) - (head.has_header and len(head.names) > 1):
            parts.append(f"{plural(titles, 'title line')} skipped")
        return ", ".join(filter(None, [self._layout, where] if self._layout else parts))

    def findings(self) -> Iterator[Finding]:
        fast_path = None
        if self._address == 0 and self._extent is None and self._head.kind is None:
            fast_path = FastPath.for_table(self._head.dialect.delimiter, self._filters)
        for block in self._blocks:
            if fast_path and fast_path.suits(block) and not self._may_disagree(block):
                batches, rest = fast_path.read(block)
                yield from batches
                self._queue.extend(rest)
            else:
                self._queue.extend(block.lines())
            for row in self._head.dialect.rows(self._lines(onward=False), self._lines(onward=True)):
                if row.line >= self._head.first_line and (found := self._read(row)):
                    yield found

    def _lines(self, onward: bool) -> Iterator[Line]:
        """A quoted cell may draw on the blocks that follow."""
        while self._queue or (onward and (block := next(self._blocks, None))):
            if not self._queue and block:
                self._queue.extend(block.lines())
            yield self._queue.popleft()

    def _may_disagree(self, block: Block) -> bool:
        """The fast path would not see another sense than the first."""
        seen = {trait.meaning for trait in self._agreement.first.values()}
        others = "|".join(words for sense, words in SENSE_WORDS.items() if seen != {sense})
        return bool(self._senses and re.search(others.encode(), block.data.lower()))

    def _read(self, row: Row) -> Entry | Unreadable | None:
        address, kind = self._address, self._head.kind
        if kind is not None and row.cell(kind) and row.cell(address):
            if (value := typed_value(row.kind(kind, address), row.item(address))) is None:
                return (
                    None
                    if kind != address or ":" in row.cell(kind)
                    else items.read_item(row.place(kind))
                )
            row.cells[address] = value
        try:
            for column, test in self._filters:
                if column >= len(row.cells):
                    items.parse_item(row.item(address))  # a stray line is still a fault
                    return None
                if not holds(
                    test, Place(row.line, row.text, row.cells[column]), column in self._decimals
                ):
                    return None
            if self._is_picked and address < len(row.cells) and not row.cells[address]:
                return None
            entry = Entry(*self._item(row), row.place(address))
        except (AddressError, NoNumber) as fault:
            place = fault.place if isinstance(fault, NoNumber) else row.place(address)
            return None if self._is_no_data(row) else Unreadable(str(fault), fault.hint, place)
        for column in self._senses:
            if sense := sense_of(word := row.cell(column)):
                key = self._head.has_header and self._head.name(column)
                self._agreement.check([Trait(SENSES, sense, word, key or column + 1)], entry)
        return entry

    def _item(self, row: Row) -> items.Item:
        written = row.item(self._address)
        if self._extent:
            return self._extent.combine(written, row.item(self._extent.column))
        if not self._has_named_neighbour and (following := row.item(self._address + 1)):
            if has_mask(row, self._address):
                return items.with_length(written, following)
            if not self._is_picked and items.try_item(following.rstrip(",;|")):
                raise AddressError(
                    f"a second address, {quoted(following)}, follows the entry",
                    "give it a line of its own, join a range with `-`, or start a note with `#`",
                )
        return items.parse_item(written)

    def _is_no_data(self, row: Row) -> bool:
        """A header that repeats where files were joined, or a comment that looks like a row."""
        if self._head.has_header and row.cells == self._head.titles[-1].cells:
            return True
        return row.text.startswith(";") and not items.resembles_item(row.item(self._address))
