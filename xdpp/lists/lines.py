"""Gathers a list's text into blocks of whole lines."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdpp.common.diagnostics import Code
from xdpp.lists.findings import Place, Refusal
from xdpp.lists.items import resembles_item

LONGEST_LINE = 1 << 20
COMMENT_MARKS = ("#", ";", "//")

# Between two entries: not beside a dash or a word, and not before a mask.
_LAST_GAP = re.compile(
    rb"(?s).*(?:[,;|]|(?<=[0-9a-fA-F:])[ \t](?=[ \t]*+[0-9a-fA-F:]...)(?![ \t]*+(?:255|0+)\.))"
)
Line = tuple[int, str]


class Block(NamedTuple):
    first_line: int
    data: bytes  # ends with a line feed
    is_cut: bool = False  # it is part of one huge line, which goes on in the next block

    def lines(self) -> Iterator[Line]:
        return enumerate(self.data[:-1].decode(errors="replace").split("\n"), self.first_line)

    def whole(self, may_go_on: bool = False) -> "Block":
        """Refuses a cut line, unless the reader can go on with it and no comment is cut."""
        if self.is_cut and (not may_go_on or re.search(b"#|//", self.data)):
            message = "a line is longer than the limit of 1 MB"
            hint = "break it into lines, or leave nothing on it but addresses"
            place = Place(self.first_line, self.data[:200].decode(errors="replace"))
            raise Refusal(Code.LIMIT, message, hint, place)
        return self


def read_blocks(chunks: Iterable[bytes]) -> Iterator[Block]:
    line, rest = 1, b""
    for chunk in chunks:
        # Files that were joined keep their byte-order marks in the middle, and their DOS ends.
        rest += chunk.replace(codecs.BOM_UTF8, b"").replace(b"\x1a", b"")
        if end := rest.rfind(b"\n") + 1:
            yield Block(line, rest[:end])
            line, rest = line + rest.count(b"\n"), rest[end:]
        elif len(rest) > LONGEST_LINE:
            if not (end := _last_gap(rest)):
                Block(line, rest, is_cut=True).whole()
            yield Block(line, rest[:end] + b"\n", is_cut=True)
            rest = rest[end:]
    if rest:
        yield Block(line, rest + b"\n")


def shortened(text: str, size: int) -> str:
    start = text[:size].encode(errors="replace")
    return text if len(text) <= size else start[: _last_gap(start) or size].decode(errors="replace")


def _last_gap(line: bytes) -> int:
    """Where a run of entries can be cut, or 0."""
    gap = _LAST_GAP.match(line, max(0, len(line) - 1000))
    return gap.end() if gap else 0


def is_comment_or_blank(line: str) -> bool:
    """`!` starts a comment too, unless it touches an address: `!192.0.2.7` is an exception."""
    text = line.lstrip()
    if text.startswith("!"):
        return text[1:2].isspace() or not resembles_item(text)
    return not text or text.startswith(COMMENT_MARKS)
