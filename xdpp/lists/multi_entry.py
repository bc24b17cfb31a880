"""Reads a list that has several entries a line, and nothing else."""

import re
from collections.abc import Iterator

from xdpp.lists.dialects import SPACES, Dialect
from xdpp.lists.findings import Finding, Place
from xdpp.lists.head import Head
from xdpp.lists.items import bare_address, join_masks, read_item, try_item
from xdpp.lists.lines import Block, is_comment_or_blank

_COMMENT = re.compile(r"#|//")
_WORDS = Dialect(SPACES)
_LONGEST_SHOWN = 1000


class MultiEntryList:
    def __init__(self, head: Head, blocks: Iterator[Block]) -> None:
        self._head, self._blocks = head, blocks

    def describe(self) -> str:
        return "plain list, several entries a line"

    def findings(self) -> Iterator[Finding]:
        for block in self._blocks:
            if block.is_cut and any(mark in block.data for mark in (b"#", b"//")):
                raise block.too_long()
            for number, text in block.lines():
                if number < self._head.first_line or is_comment_or_blank(text):
                    continue
                for written in _items(self._head.dialect, text):
                    yield read_item(
                        Place(number, text if len(text) < _LONGEST_SHOWN else written, written)
                    )


def is_multi_entry(head: Head) -> bool:
    """Rows of equal width are columns instead, and a pair may be the two ends of a range."""
    lines = [_items(head.dialect, row.text) for row in head.rows]
    widths = {len(items) for items in lines}
    if max(widths, default=0) < 2 or not _are_mostly_items(lines):
        return False
    if head.has_header and len(head.names) in {len(row.cells) for row in head.rows} - {1}:
        return False
    if max(widths) == 2 and head.dialect.delimiter == ";" and " ;" in head.rows[0].text:
        return False  # the second may be a comment
    if len(lines) == 1:
        return not _is_pair(lines[0], is_block=True)
    if max(widths) == 2 and any(_is_pair(items, is_block=False) for items in lines):
        return False
    is_wrapped = all(not row.cells[-1] for row in head.rows[:-1]) and head.dialect.delimiter == ","
    has_gaps = any("" in row.cells[:-1] for row in head.rows)
    return not has_gaps and (len(widths) > 1 or is_wrapped)


def _are_mostly_items(lines: list[list[str]]) -> bool:
    """One mistyped entry must be blamed as such, but a column of words means a table."""
    words = [written for items in lines for written in items]
    others = sum(not try_item(written) for written in words)
    return others == 0 or (others < len(lines) + (len(words) > 3) and 4 * others <= len(words) - 1)


def _is_pair(items: list[str], is_block: bool) -> bool:
    if len(items) != 2:
        return False
    start, end = map(bare_address, items)
    if not (start and end and start.family is end.family and start.first <= end.first):
        return False
    return not is_block or (start.first % 4 == 0 and end.first % 4 == 3)


def _items(dialect: Dialect, text: str) -> list[str]:
    text = _COMMENT.split(text, maxsplit=1)[0]
    if dialect.delimiter != ";":
        text = text.partition(";")[0]
    cells = re.split(r"[,;|]", text)
    return [item for cell in cells for item in join_masks(_WORDS.split(cell)) if item]
