"""Reads a list that has one entry a row: plain, or among other columns."""

import re
from collections import deque
from collections.abc import Iterator

from xdpp.common.wording import plural
from xdpp.lists import items
from xdpp.lists.columns import Columns, has_mask
from xdpp.lists.dialects import DELIMITERS, Row
from xdpp.lists.fast import FastPath
from xdpp.lists.filters import has_decimal_point, holds
from xdpp.lists.findings import Entry, Finding, Place, Unreadable, quoted
from xdpp.lists.head import Head
from xdpp.lists.layouts import Runs
from xdpp.lists.lines import Block, Line
from xdpp.lists.names import typed_value
from xdpp.lists.request import ListRequest
from xdpp.lists.traits import SENSE_WORDS, SENSES, Agreement, Trait, sense_of
from xdpp.model.prefix import AddressError


class Table:
    def __init__(self, head: Head, columns: Columns, blocks: Iterator[Block], request: ListRequest):
        self._head, self._columns, self._blocks, self._request = head, columns, blocks, request
        self._filters = [(head.column(test.key), test) for test in request.filters]
        cells = [cell for row in head.rows for cell in enumerate(row.cells)]
        self._decimals = {column for column, cell in cells if has_decimal_point(cell)}
        self._senses = {column for column, cell in cells if sense_of(cell, head.name(column))}
        self._agreement = Agreement(request)
        self._queue: deque[Line] = deque()  # the lines left for the slow path

    @property
    def shape(self) -> str:
        head, (address, extent, meaning, _) = self._head, self._columns
        parts = [DELIMITERS[head.dialect.delimiter], head.describe(address)]
        parts = ["plain list"] if all(len(row.cells) == 1 for row in head.rows) else parts
        if extent is not None:
            parts.append(f"{meaning} {head.describe(extent)}")
        if titles := len(head.titles) - (head.has_header and len(head.names) > 1):
            parts.append(f"{plural(titles, 'title line')} skipped")
        return head.dialect.layout or ", ".join(parts)

    def findings(self) -> Iterator[Finding]:
        head, dialect = self._head, self._head.dialect
        last_title = head.titles[-1].line if head.titles else 0
        is_plain = self._columns == Columns(0) and head.kind is None and not dialect.layout
        is_plain &= all(column == 1 for column, _ in self._filters)
        fast_path = FastPath(dialect.delimiter, self._request.filters)
        for block in self._blocks:
            block.whole(may_go_on=isinstance(dialect, Runs))
            if is_plain and fast_path.suits(block) and not self._may_disagree(block):
                batches, rest = fast_path.read(block)
                yield from batches
                self._queue.extend(rest)
            else:
                self._queue.extend(block.lines())
            for row in dialect.rows(self._lines(onward=False), self._lines(onward=True)):
                if row.line > last_title and (found := self._read(row)):
                    yield found

    def _lines(self, onward: bool) -> Iterator[Line]:
        """A quoted cell may draw on the blocks that follow."""
        while self._queue or (onward and (block := next(self._blocks, None))):
            self._queue.extend(() if self._queue or not block else block.whole().lines())
            yield self._queue.popleft()

    def _may_disagree(self, block: Block) -> bool:
        """The fast path would not see another sense than the first."""
        seen = {trait.meaning for trait in self._agreement.first.values()}
        others = "|".join(words for sense, words in SENSE_WORDS.items() if seen != {sense})
        return bool(self._senses and re.search(f"{others}|true|false".encode(), block.data.lower()))

    def _read(self, row: Row) -> Entry | Unreadable | None:
        head, address = self._head, self._columns.address
        try:
            if not self._is_kept(row):
                return None
            entry = Entry(*self._item(row), row.place(address))
        except (AddressError, Unreadable) as fault:
            # A header repeats where files were joined, and a comment may look like a row.
            is_note = row.text.startswith(";") and not items.resembles_item(row.item(address))
            if is_note or (head.has_header and row.cells == head.titles[-1].cells):
                return None
            return Unreadable(fault, fault.hint, getattr(fault, "place", row.place(address)))
        for column in self._senses:
            if sense := sense_of(word := row.cell(column), head.name(column)):
                self._agreement.check([Trait(SENSES, sense, word, head.key(column))], entry.place)
        return entry

    def _is_kept(self, row: Row) -> bool:
        address, kind, cells = self._columns.address, self._head.kind, row.cells
        if kind is not None and row.cell(address) and (named := row.kind(kind, address)):
            if not (value := typed_value(named, row.item(address))):
                return False
            cells[address] = value
        for column, test in self._filters:
            if column >= len(cells):
                items.parse_item(row.item(address))  # a stray line is still a fault
                return False
            if not holds(test, Place(row.line, row.text, cells[column]), column in self._decimals):
                return False
        return self._request.field is None or cells[address : address + 1] != [""]

    def _item(self, row: Row) -> items.Item:
        address, extent, _, combine = self._columns
        if extent is not None:
            return combine(row.item(address), row.item(extent))
        is_named = self._head.has_header and self._head.name(address + 1)
        if not is_named and (following := row.item(address + 1)):
            if has_mask(row, address):
                return items.with_length(row.item(address), following)
            if self._request.field is None and items.try_item(following.rstrip(",;|")):
                message = f"a second address, {quoted(following)}, follows the entry"
                hint = "give it a line of its own, join a range with `-`, or start a note with `#`"
                raise AddressError(message, hint)
        return items.parse_item(row.item(address))
