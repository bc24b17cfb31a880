"""Tells a table's titles and header from its first rows."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from xdpp.common.diagnostics import Code
from xdpp.common.wording import plural
from xdpp.lists.dialects import DELIMITERS, SPACES, Dialect, Row, item_columns, sample_rows
from xdpp.lists.findings import Refusal
from xdpp.lists.items import integer_range, mentions_address, resembles_item
from xdpp.lists.lines import Line, is_comment_or_blank
from xdpp.lists.names import find_name, is_address_kind, role_of
from xdpp.lists.request import Key

MAX_TITLES = 3


class Head(NamedTuple):
    dialect: Dialect
    titles: list[Row]  # the header too, unless it is in a comment
    rows: list[Row]  # the first ones that hold an address
    names: list[str]
    has_header: bool  # a comment that gave `names` may be mere prose, and does not count
    address: int = 0  # the column that has most of them
    kind: int | None = None  # the column that says which rows hold an address
    is_regular: bool = True  # every row of the sample has an address in that column

    def name(self, column: int) -> str:
        return self.names[column] if column < len(self.names) else ""

    def describe(self, column: int) -> str:
        return f"column {column + 1}" + f" ({self.name(column)[:60]})" * bool(self.name(column))

    def key(self, column: int) -> Key:
        return (self.has_header and self.name(column)[:60]) or column + 1

    def column(self, key: Key) -> int:
        if isinstance(key, str):
            return find_name(key, self.names)
        width = max([len(self.names), 1, *(len(row.cells) for row in self.rows)])
        if not 1 <= key <= width:
            hint = f"it is read as {DELIMITERS[self.dialect.delimiter]}, with columns from 1"
            message = f"the list has {plural(width, 'column')}, and no column {key}"
            raise Refusal(Code.BAD_LIST_CLAUSE, message, hint)
        return key - 1


def read_head(sample: Sequence[Line], dialect: Dialect) -> Head:
    rows = sample_rows(dialect, sample)
    places = Counter((column, len(row.cells)) for row in rows for column in item_columns(row))
    column, width = max(places, key=lambda place: (places[place], -place[0]), default=(0, 0))
    start = len(list(takewhile(lambda row: not _is_data(dialect, row, column, width), rows)))
    data = [row for row in rows[start:] if item_columns(row)]
    if (kind := _kind_column(dialect, data, column)) is not None:  # other kinds may come first
        filled = [n for n, row in enumerate(rows) if row.cell(kind) and row.cell(column)]
        start = min([start, *filled[1:2]])  # the first is the header
    titles = rows[: min(start, MAX_TITLES)]
    comments = [t for n, t in sample if data and n < data[0].line and is_comment_or_blank(t)]
    header = _header(dialect, titles, data) if data else []
    names = header or _commented_header(dialect, comments, data)
    is_regular = bool(data) and all(column in item_columns(row) for row in rows[len(titles) :])
    return Head(dialect, titles, data, names, bool(header), column, kind, is_regular)


def _is_data(dialect: Dialect, row: Row, column: int, width: int) -> bool:
    """A title may mention an address only as prose, above entries that start their lines."""
    words = [cell for cell in row.cells if any(map(str.isalnum, cell))]
    if dialect.delimiter == SPACES and column == 0 and len(words) > 2:
        cells = words if len(row.cells) == width else words[:1]
        return mentions_address(words[0]) or any(map(resembles_item, cells))
    marked = row.text[:200] if len(row.cells) <= 2 else row.cell(column)
    has_number = dialect.integers is not None and any(map(str.isdigit, row.cells[column:][:2]))
    has_number |= len(row.text) > len("20260101 - 20260131") and bool(integer_range(row.text))
    return has_number or mentions_address(marked) or any(map(resembles_item, row.cells))


def _kind_column(dialect: Dialect, data: list[Row], at: int) -> int | None:
    if dialect.delimiter == SPACES and any(len(row.cells) > 2 for row in data):
        return None  # `ip` is a word of many commands
    kinds = Counter(c for r in data for c in range(len(r.cells)) if is_address_kind(r.kind(c, at)))
    return next((column for column, count in kinds.items() if 2 * count >= len(data)), None)


def _header(dialect: Dialect, titles: list[Row], data: list[Row]) -> list[str]:
    widths = {len(row.cells) for row in data}
    if titles and widths == {1}:
        return [titles[-1].text.strip().strip('"')]
    fitting = [row for row in titles if len(row.cells) > 1]
    if dialect.delimiter == SPACES:
        fitting = [row for row in titles if len(row.cells) in widths or role_of(row.cells[0])]
    # Under the header may come a rule of dashes, or units.
    best = max(reversed(fitting), key=lambda row: _wordiness(row.cells), default=None)
    return best.cells if best else []


def _commented_header(dialect: Dialect, comments: list[str], data: list[Row]) -> list[str]:
    widths, fitting = {len(row.cells) for row in data}, []
    for comment in reversed(comments):
        text = comment.strip().lstrip("#;/ ").removeprefix("fields\t")
        with suppress(Refusal):
            names = dialect.split(text)
            if len(names) in widths and _wordiness(names) and not any(map(resembles_item, names)):
                fitting.append(names)
    return max(fitting, key=lambda names: bool(role_of(names[0])), default=[])


def _wordiness(cells: list[str]) -> int:
    return sum(any(map(str.isalpha, cell)) for cell in cells)
