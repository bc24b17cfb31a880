"""Splits lines into cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdpp.common.diagnostics import Code
from xdpp.lists.findings import Place, Refusal
from xdpp.lists.items import from_integers, resembles_item, spaced_item
from xdpp.lists.lines import COMMENT_MARKS, Line, is_comment_or_blank

SPACES = " "  # as a delimiter, any run of white space

DELIMITERS = {
    "\t": "tab-separated",
    ",": "CSV",
    ";": "semicolon-separated",
    "|": "bar-separated",
    SPACES: "space-separated",
}
_WORD = r"(?>(?:[^\s#;/]++|/(?!/)|(?<=:)//)+)"
_WORDS = re.compile(rf'"[^"]*+"(?!\S)|[#;].*|//.*|{spaced_item(_WORD)}|{_WORD}')
_CELL_COMMENT = re.compile(r"#|//|;")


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
        return self.cell(column).partition(":")[0] if column == address else self.cell(column)

    def place(self, column: int) -> Place:
        return Place(self.line, self.text, self.item(column))


@dataclass(frozen=True)
class Dialect:
    delimiter: str = SPACES
    first_cell_may_be_empty: bool = False  # so that a leading `;` need not start a comment
    integers: int | None = None  # the first of two columns that give addresses as numbers

    @property
    def name(self) -> str:
        return DELIMITERS[self.delimiter]

    def rows(self, lines: Iterator[Line], more: Iterator[Line]) -> Iterator[Row]:
        """Without comments and empty rows. A quoted cell takes further lines from `more`."""
        for number, text in lines:
            if is_comment_or_blank(text) and not self._starts_with_empty_cell(text):
                continue
            cells = self.split(text, number, more)
            if (at := self.integers) is not None and len(ends := cells[at : at + 2]) == 2:
                cells[at : at + 2] = from_integers(*ends) or ends
            if any(cells):
                yield Row(number, text, cells)

    def split(self, text: str, number: int = 0, more: Iterable[Line] = ()) -> list[str]:
        if self.delimiter == SPACES:
            return _split_words(text)
        if (remark := self._remark.match(text)) and resembles_item(text):
            return [remark[1].strip()]
        cells = self._unquote(text, number, more) if '"' in text else text.split(self.delimiter)
        return [cell.strip() for cell in cells]

    @cached_property
    def _remark(self) -> re.Pattern[str]:
        """A comment that starts before any delimiter."""
        marks = "|".join(mark for mark in COMMENT_MARKS if mark != self.delimiter)
        return re.compile(rf'([^"{self.delimiter}]*?)(?:{marks})')

    def _starts_with_empty_cell(self, text: str) -> bool:
        return self.first_cell_may_be_empty and text[:1] == ";" and text[1:2] != " "

    def _unquote(self, text: str, number: int, more: Iterable[Line]) -> list[str]:
        is_open = False

        def physical_lines() -> Iterator[str]:
            nonlocal is_open
            yield text + "\n"
            is_open = True
            for _, line in more:
                yield line + "\n"

        with suppress(csv.Error):
            return self._csv_row(physical_lines(), strict=True)
        if not is_open:  # a stray quote or space that spoils no other line
            with suppress(csv.Error):
                return self._csv_row(iter([text]), strict=False)
        raise Refusal(
            Code.BAD_LIST_ENTRY,
            "a quoted cell that starts on this line does not end properly",
            'close it with `"` before the next delimiter, and double any `"` inside it',
            Place(number, text),
        )

    def _csv_row(self, lines: Iterator[str], strict: bool) -> list[str]:
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        return next(reader)


def _split_words(text: str) -> list[str]:
    words = _WORDS.findall(text)
    if words and words[-1].startswith(COMMENT_MARKS):
        words.pop()
    return [word[1:-1] if word[0] == word[-1] == '"' else word for word in words]
