"""Tells a list's shape from its first lines."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from xdpp.common.diagnostics import Code
from xdpp.lists.findings import Place, Reading, Refusal
from xdpp.lists.head import read_head
from xdpp.lists.items import resembles_item
from xdpp.lists.json_list import JsonList
from xdpp.lists.lines import Block, Line, is_comment_or_blank, last_gap, read_blocks
from xdpp.lists.multi_entry import MultiEntryList, is_multi_entry
from xdpp.lists.records import RECORD_SHAPES
from xdpp.lists.request import ListRequest
from xdpp.lists.table import Table
from xdpp.lists.text import read_text

SAMPLE_LINES = 200
_SAMPLE_BYTES = 1 << 16
_COMMENTS_KEPT = 50
_JSON = re.compile(
    rb"""(?>(?:\s++|\xef\xbb\xbf|\x1e|(?:\#|//)[^\n]*+)*)
    (?:\{\s*+(?:["}\#/]|\Z)|\[\s*+(?:["{\[\]\#/]|\Z|(?:null|[0-9]++)\s*+[,\]]))""",
    re.VERBOSE,
)
_MARKUP = re.compile(r"<[!?a-zA-Z]")
_CONTENT = re.compile(rb"^[ \t]*+(?:[^\s#;/]|;\S|/[^/])", re.MULTILINE)


def choose_reading(stream: BinaryIO, request: ListRequest) -> Reading | None:
    """None if the list has nothing but comments."""
    if _JSON.match(next(read_text(stream), b"")):
        return JsonList(lambda: read_text(stream), request)
    sample, blocks = _take_sample(read_blocks(read_text(stream)))
    content = [(number, text) for number, text in sample if not is_comment_or_blank(text)]
    for number, text in content[:4]:
        if _MARKUP.match(text.lstrip()):
            message = "this is a web page or other markup, and has no entry"
            hint = "check the download: a server may send an error page instead of the list"
            raise Refusal(Code.EMPTY_LIST, message, hint, Place(number, text))
    for shape in RECORD_SHAPES:
        if shape.recognises([text.strip() for _, text in content]):
            return shape(blocks, request)
    head = read_head(sample)
    if not head.rows:
        if not content:
            return None
        is_whole = len(sample) < SAMPLE_LINES
        if is_whole and not any(resembles_item(word) for _, t in content for word in _words(t)):
            raise no_entry(Place(*content[0]))
    if request.field is None and not request.filters and is_multi_entry(head):
        return MultiEntryList(head, blocks)
    return Table(head, blocks, request)


def no_entry(place: Place) -> Refusal:
    hint = "check the download; an entry is an address, a prefix or a range"
    return Refusal(Code.EMPTY_LIST, "the list has text, but no entry", hint, place)


def _words(text: str) -> list[str]:
    return re.split(r"[,;|\t]", text)


def _take_sample(blocks: Iterator[Block]) -> tuple[list[Line], Iterator[Block]]:
    """The first lines with the comments just above them, and the blocks from there on."""
    comments: deque[Line] = deque(maxlen=_COMMENTS_KEPT)
    sample: list[Line] = []
    taken: list[Block] = []
    size = 0
    for block in blocks:
        if not taken and not _CONTENT.search(block.data):
            if block.is_cut:
                raise block.too_long()
            comments.extend(_last_lines(block))
            continue
        taken.append(block)
        for number, text in block.lines():
            if not is_comment_or_blank(text) or re.match(r";\S", text):
                sample.append((number, _shortened(text)))
                size += len(text)
            elif not sample and text:
                comments.append((number, text[:_SAMPLE_BYTES]))
            if len(sample) == SAMPLE_LINES or size > _SAMPLE_BYTES:
                return [*comments, *sample], chain(taken, blocks)
        if len(taken) > 16:
            break
    return [*comments, *sample], chain(taken, blocks)


def _last_lines(block: Block) -> list[Line]:
    lines = block.data[:-1].rsplit(b"\n", _COMMENTS_KEPT)[-_COMMENTS_KEPT:]
    first = block.first_line + block.data.count(b"\n") - len(lines)
    return [
        (number, line.decode(errors="replace")) for number, line in enumerate(lines, first) if line
    ]


def _shortened(text: str) -> str:
    if len(text) <= _SAMPLE_BYTES:
        return text
    start = text[:_SAMPLE_BYTES].encode(errors="replace")
    return start[: last_gap(start) or len(start)].decode(errors="replace")
