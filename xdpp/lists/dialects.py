"""Splits lines into cells, by the delimiter that suits them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

from xdpp.lists.findings import Place, Refusal, Unreadable
from xdpp.lists.items import integer_range, resembles_item, spaced_item, try_item
from xdpp.lists.lines import COMMENT_MARKS, Line, is_comment_or_blank

SPACES = " "  # as a delimiter, any run of white space
DELIMITERS = {"\t": "tab-separated", ",": "CSV", ";": "semicolon-separated", "|": "bar-separated"}
DELIMITERS[SPACES] = "space-separated"  # last, as it loses a tie
_WORD = r"(?>(?:[^\s#;/]++|/(?!/)|(?<=:)//)+)"
_WORDS = re.compile(rf'"[^"]*+"(?!\S)|[#;].*|//.*|{spaced_item(_WORD)}|{_WORD}')
_CELL_COMMENT = re.compile(r"#|//|;")
# A comment that starts before any delimiter.
_REMARKS = {each: re.compile(rf'([^"{each}]*?)(?![{each}])(?:#|//|;)') for each in DELIMITERS}


class Row(NamedTuple):
    line: int
    text: str
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def item(self, column: int) -> str:
        """The cell without the comment that may follow an address."""
        cell = self.cell(column)
        comment = _CELL_COMMENT.search(cell)
        return cell[: comment.start()].rstrip() if comment and resembles_item(cell) else cell

    def kind(self, column: int, address: int) -> str:
        """An address's own cell may say it, as in `Range:192.0.2.0/24`."""
        cell = self.cell(column)
        return cell[: max(0, cell.find(":"))] if column == address else cell

    def place(self, column: int) -> Place:
        return Place(self.line, self.text, self.item(column))


@dataclass(frozen=True)
class Dialect:
    delimiter: str = SPACES
    first_cell_may_be_empty: bool = False  # so that a leading `;` need not start a comment
    integers: int | None = None  # the column where ranges start that are given as numbers
    layout: str = ""  # the name of one that has more to it than a delimiter

    def rows(self, lines: Iterator[Line], more: Iterator[Line]) -> Iterator[Row]:
        """Without comments and empty rows. A quoted cell takes further lines from `more`."""
        for number, text in lines:
            starts_empty = self.first_cell_may_be_empty and text[:1] == ";" and text[1:2] != " "
            if is_comment_or_blank(text) and not starts_empty:
                continue
            cells = self.split(text, number, more)
            if (at := self.integers) is not None and (ends := cells[at : at + 2]):
                cells[at] = integer_range(ends[0]) or integer_range(*ends) or ends[0]
            if any(cells):
                yield Row(number, text, cells)

    def split(self, text: str, number: int = 0, more: Iterable[Line] = ()) -> list[str]:
        if self.delimiter == SPACES:
            words = [word for word in _WORDS.findall(text) if not word.startswith(COMMENT_MARKS)]
            return [word[1:-1] if word[0] == word[-1] == '"' else word for word in words]
        if (remark := _REMARKS[self.delimiter].match(text)) and resembles_item(text):
            return [remark[1].strip()]
        cells = self._unquote(text, number, more) if '"' in text else text.split(self.delimiter)
        return [cell.strip() for cell in cells]

    def _unquote(self, text: str, number: int, more: Iterable[Line]) -> list[str]:
        lines = chain([text], (line for _, line in more))
        read = partial(csv.reader, delimiter=self.delimiter, skipinitialspace=True)
        reader = read((f"{line}\n" for line in lines), strict=True)
        try:
            return next(reader)
        except csv.Error as fault:
            if reader.line_num == 1 and "expected after" in str(fault):
                with suppress(csv.Error):  # a stray quote or space that spoils no other line
                    return next(read([text]))
        message = "a quoted cell that starts on this line does not end properly"
        hint = 'close it with `"` before the next delimiter, and double any `"` inside it'
        raise Unreadable(message, hint, Place(number, text))


def sniff(sample: Sequence[Line]) -> Dialect:
    """The dialect that puts most addresses in one column."""
    readings = []
    for delimiter in DELIMITERS:  # a tie goes to the earlier, so white space must do better
        if delimiter == SPACES or any(delimiter in text for _, text in sample):
            dialect = Dialect(delimiter, delimiter == ";" and _has_empty_first_cells(sample))
            rows = sample_rows(dialect, sample)
            if delimiter == SPACES or _is_delimiter(delimiter, rows):
                counts = Counter(column for row in rows for column in item_columns(row))
                readings.append((max(counts.values(), default=0), dialect))
    return max(readings, key=lambda reading: reading[0])[1]


def item_columns(row: Row) -> list[int]:
    return [column for column in range(len(row.cells)) if try_item(row.item(column))]


def _has_empty_first_cells(sample: Sequence[Line]) -> bool:
    """Tells a spreadsheet's `;192.0.2.1;note` from an entry that was commented out."""
    texts = [text for _, text in sample if any(map(resembles_item, text.split(";")))]
    if sure := [text for text in texts if not is_comment_or_blank(text)]:
        return not any(map(resembles_item, sure))
    has_header = any(";" in text and not is_comment_or_blank(text) for _, text in sample)
    return has_header or all(text.count(";") > 1 for text in texts)


def sample_rows(dialect: Dialect, sample: Sequence[Line]) -> list[Row]:
    rows, lines = list[Row](), iter(sample)
    try:
        rows.extend(dialect.rows(lines, lines))
    except Refusal as refusal:  # the sample may end inside a quoted cell
        number, text, _ = refusal.place
        rows.append(Row(number, text, dialect.split(text.replace('"', ""))))
    return rows


def _is_delimiter(delimiter: str, rows: list[Row]) -> bool:
    split = [(row, item_columns(row)) for row in rows if len(row.cells) > 1]
    # `ADDRESS ; NOTE` is a comment, unless a header or an address in every note says otherwise.
    are_notes = delimiter == ";" and all(
        columns[:1] == [0] and len(row.cells) == 2 and row.text.partition(";")[0][-1:].isspace()
        for row, columns in split
    )
    entries = [columns for row in rows if (columns := item_columns(row))] if are_notes else []
    return any(columns for _, columns in split) and all(columns == [0, 1] for columns in entries)
