"""Tells a table's titles and header from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from xdpp.common.diagnostics import Code
from xdpp.common.wording import plural
from xdpp.lists.dialects import SPACES, Dialect, Row
from xdpp.lists.findings import Refusal, quoted
from xdpp.lists.items import resembles_item
from xdpp.lists.lines import Line, is_comment_or_blank
from xdpp.lists.names import find_name, role_of
from xdpp.lists.request import Key
from xdpp.lists.sniffing import item_columns, sniff

MAX_TITLES = 3

_DOTTED_QUAD = re.compile(r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}")


@dataclass(frozen=True)
class Head:
    dialect: Dialect
    titles: list[Row]  # the header too, unless it is in a comment
    rows: list[Row]  # the first ones that hold an address
    names: list[str]
    has_header: bool  # a comment that gave `names` may be mere prose, and does not count

    @property
    def first_line(self) -> int:
        return self.titles[-1].line + 1 if self.titles else 1

    def name(self, column: int) -> str:
        return self.names[column] if column < len(self.names) else ""

    def describe(self, column: int) -> str:
        return f"column {column + 1}" + f" ({self.name(column)[:60]})" * bool(self.name(column))

    def column(self, key: Key) -> int:
        if isinstance(key, str):
            return find_name(key, self.names)
        width = max([len(self.names), 1, *(len(row.cells) for row in self.rows)])
        if not 1 <= key <= width:
            raise Refusal(
                Code.BAD_LIST_CLAUSE,
                f"the list has no column {quoted(key)}",
                f"it is read as {self.dialect.name} with {plural(width, 'column')}, from 1",
            )
        return key - 1


def read_head(sample: Sequence[Line]) -> Head:
    dialect, rows = sniff(sample)
    start = _first_data_row(dialect, rows)
    titles = rows[: min(start, MAX_TITLES)]
    data = [row for row in rows[start:] if item_columns(row)]
    if not data:
        return Head(dialect, titles, data, [], has_header=False)
    if names := _header(dialect, titles, data):
        return Head(dialect, titles, data, names, has_header=True)
    comments = [text for line, text in sample if line < data[0].line and is_comment_or_blank(text)]
    return Head(dialect, titles, data, _commented_header(dialect, comments, data), has_header=False)


def _first_data_row(dialect: Dialect, rows: list[Row]) -> int:
    """A title may mention an address only as prose, above entries that start their lines."""
    places = Counter((column, len(row.cells)) for row in rows for column in item_columns(row))
    column, width = max(places, key=lambda place: (places[place], -place[0]), default=(0, 0))
    for index, row in enumerate(rows):
        is_prose = dialect.delimiter == SPACES and column == 0 and len(row.cells) != width
        is_marked_entry = len(row.cells) <= 2 and _DOTTED_QUAD.search(row.text[:200])
        if is_marked_entry or any(map(resembles_item, row.cells[:1] if is_prose else row.cells)):
            return index
    return len(rows)


def _header(dialect: Dialect, titles: list[Row], data: list[Row]) -> list[str]:
    widths = {len(row.cells) for row in data}
    if titles and widths == {1}:
        return [titles[-1].text.strip().strip('"')]
    if dialect.delimiter == SPACES:
        fitting = [row for row in titles if len(row.cells) in widths or _names_a_role(row.cells)]
    else:
        fitting = [row for row in titles if len(row.cells) > 1]
    # Under the header may come a rule of dashes, or units.
    best = max(reversed(fitting), key=lambda row: _wordiness(row.cells), default=None)
    return best.cells if best else []


def _commented_header(dialect: Dialect, comments: list[str], data: list[Row]) -> list[str]:
    widths = {len(row.cells) for row in data}
    fitting = []
    for comment in reversed(comments):
        text = comment.strip().lstrip("#;/ ").removeprefix("fields\t")
        with suppress(Refusal):
            names = dialect.split(text)
            if len(names) in widths and _wordiness(names) and not any(map(resembles_item, names)):
                fitting.append(names)
    return max(fitting, key=_names_a_role, default=[])


def _names_a_role(names: list[str]) -> bool:
    return bool(names) and role_of(names[0]) is not None


def _wordiness(cells: list[str]) -> int:
    return sum(any(map(str.isalpha, cell)) for cell in cells)
