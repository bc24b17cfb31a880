"""Reads a list that has one entry a row: plain, or among other columns."""

from collections import deque
from collections.abc import Iterator

from xdpp.common.wording import plural
from xdpp.lists import items
from xdpp.lists.columns import choose_columns
from xdpp.lists.dialects import Row
from xdpp.lists.fast import FastPath
from xdpp.lists.filters import describe_filters, holds
from xdpp.lists.findings import Entry, Finding, Unreadable, quoted
from xdpp.lists.head import Head
from xdpp.lists.lines import Block, Line
from xdpp.lists.request import ListRequest
from xdpp.lists.wrong_files import refuse_wrong_files
from xdpp.model.prefix import AddressError


class Table:
    def __init__(self, head: Head, blocks: Iterator[Block], request: ListRequest) -> None:
        self._head, self._blocks, self._request = head, blocks, request
        self._address, self._extent = choose_columns(head, request.field)
        self._filters = [(head.column(test.key), test) for test in request.filters]
        self._is_picked = request.field is not None
        self._has_named_neighbour = head.has_header and bool(head.name(self._address + 1))
        refuse_wrong_files(head, self._address, request)

    def describe(self) -> str:
        head = self._head
        if all(len(row.cells) == 1 for row in head.rows):
            parts = ["plain list"]
        else:
            parts = [head.dialect.name, head.describe(self._address)]
        if self._extent:
            parts.append(f"{self._extent.meaning} {head.describe(self._extent.column)}")
        parts.append(describe_filters(self._request.filters))
        if titles := len(head.titles) - (head.has_header and len(head.names) > 1):
            parts.append(f"{plural(titles, 'title line')} skipped")
        return ", ".join(filter(None, parts))

    def findings(self) -> Iterator[Finding]:
        fast_path = None
        if self._address == 0 and self._extent is None:
            fast_path = FastPath.for_table(self._head.dialect.delimiter, self._filters)
        lines = _Lines(self._blocks)
        while block := lines.next_block():
            if fast_path and fast_path.suits(block):
                batches, rest = fast_path.read(block)
                yield from batches
                lines.queue.extend(rest)
            else:
                lines.queue.extend(block.lines())
            for row in self._head.dialect.rows(lines.queued(), lines.onward()):
                if row.line >= self._head.first_line and (found := self._read(row)):
                    yield found

    def _read(self, row: Row) -> Entry | Unreadable | None:
        blamed = self._address
        try:
            for blamed, test in self._filters:
                if blamed >= len(row.cells):
                    items.parse_item(row.item(self._address))  # a stray line is still a fault
                    return None
                if not holds(test, row.cells[blamed]):
                    return None
            blamed = self._address
            if self._is_picked and blamed < len(row.cells) and not row.cells[blamed]:
                return None
            return Entry(*self._item(row), row.place(blamed))
        except AddressError as fault:
            if self._is_no_data(row):
                return None
            return Unreadable(str(fault), fault.hint, row.place(blamed))

    def _item(self, row: Row) -> items.Item:
        written = row.item(self._address)
        if self._extent:
            return self._extent.combine(written, row.item(self._extent.column))
        if not self._has_named_neighbour and (following := row.item(self._address + 1)):
            if items.is_mask_of(written, following):
                return items.with_mask(written, following)
            if following[0] == "/" and following[1:].isdigit():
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


class _Lines:
    """The lines left for the slow path. A quoted cell may draw on the blocks that follow."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._blocks = blocks
        self.queue: deque[Line] = deque()

    def next_block(self) -> Block | None:
        block = next(self._blocks, None)
        if block and block.is_cut:
            raise block.too_long()
        return block

    def queued(self) -> Iterator[Line]:
        while self.queue:
            yield self.queue.popleft()

    def onward(self) -> Iterator[Line]:
        while True:
            yield from self.queued()
            if not (block := self.next_block()):
                return
            self.queue.extend(block.lines())
