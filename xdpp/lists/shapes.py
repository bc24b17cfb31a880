"""Tells a list's shape from its first lines."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, product
from typing import BinaryIO

from xdpp.common.diagnostics import Code
from xdpp.lists.columns import choose_columns, range_columns, refuse_unnamed_extent
from xdpp.lists.database import Database, is_database
from xdpp.lists.dialects import DELIMITERS, SPACES, Dialect
from xdpp.lists.findings import Place, Reading, Refusal
from xdpp.lists.head import Head, read_head
from xdpp.lists.items import mentions_address, resembles_item, try_item
from xdpp.lists.json_list import JsonList
from xdpp.lists.layouts import known_layout
from xdpp.lists.lines import Block, Line, is_comment_or_blank, last_gap, read_blocks, whole
from xdpp.lists.multi_entry import MultiEntryList, is_multi_entry
from xdpp.lists.names import role_of
from xdpp.lists.request import ListRequest
from xdpp.lists.script import Script
from xdpp.lists.size import check_size
from xdpp.lists.sniffing import sniff
from xdpp.lists.statements import COMMAND, Statement, parse
from xdpp.lists.table import Table
from xdpp.lists.text import read_text
from xdpp.lists.wrong_files import ERROR_WORDS, refuse_markup, refuse_wrong_table

SAMPLE_LINES = 200
_SAMPLE_BYTES = 1 << 16
_COMMENTS_KEPT = 50
_JSON = re.compile(
    rb"""(?>(?:\s++|\xef\xbb\xbf|\x1e|(?:\#|//)[^\n]*+)*)
    (?:\{\s*+(?:["}\#/]|\Z)|\[\s*+(?:["{\[\]\#/]|\Z|(?:null|[0-9]++)\s*+[,\]]))""",
    re.VERBOSE,
)
_CONTENT = re.compile(rb"^[ \t]*+(?:[^\s#;/]|;\S|/[^/])", re.MULTILINE)
_DECLARES_SET = re.compile(
    r"(?m)^(?:ipset .*|create \S+|-N \S+|Type:)\s+(?:(?:hash|bitmap|list):|(?:ip|net)hash)"
    r'|\btype"?:?\s*"?ipv[46]_addr|^/ip(?:v6)?[ /]firewall[ /]address-list'
)
_OPENS_BLOCK = re.compile(r"(?m)\{|=\s*[(\[]|^\[\s")


def choose_reading(stream: BinaryIO, request: ListRequest) -> Reading | None:
    """None if the list has nothing but comments, or is a set that another tool saved empty."""
    if is_database(stream):
        return Database(stream, request)
    check_size(stream)
    if _JSON.match(start := next(read_text(stream), b"")):
        text = start.decode(errors="replace")
        if (
            _DECLARES_SET.search(text)
            and '"elem"' not in text
            and text.count("{") == text.count("}")
        ):
            return None
        return JsonList(b"".join(read_text(stream)), request)
    sample, blocks = _take_sample(read_blocks(read_text(stream)))
    content = [(number, text) for number, text in sample if not is_comment_or_blank(text)]
    refuse_markup(content)
    if layout := known_layout(content):
        return Table(*layout[1:], blocks, request, layout[0])
    head, text = read_head(sample, sniff(sample)), "\n".join(text for _, text in content)
    found: list[Statement] = []
    with suppress(Refusal):  # the sample may end inside a block
        found.extend(each for each in parse(content, False) if any(map(resembles_item, each.words)))
    if _DECLARES_SET.search(text) or _are_statements(found, text, head, request):
        if not found and not any(Script(read_blocks(read_text(stream)), request, None).findings()):
            return None
        return Script(blocks, request, found[0] if found else None)
    if not head.rows:
        if not content:
            return None
        if numbered := _integer_ranges(sample):
            head = numbered
        elif not any(map(resembles_item, re.split(r"[,;|\t\n]", text))):
            raise no_entry(Place(*content[0]))
    if not request.keys and is_multi_entry(head):
        return MultiEntryList(head, blocks)
    columns = choose_columns(head, request.field)
    if head.rows:
        refuse_wrong_table(head, columns.address, request.field is not None)
    return Table(head, columns, blocks, request)


def no_entry(place: Place) -> Refusal:
    hint = "check the download; an entry is an address, a prefix or a range"
    return Refusal(Code.EMPTY_LIST, "the list has text, but no entry", hint, place)


def _are_statements(found: list[Statement], text: str, head: Head, request: ListRequest) -> bool:
    """`found` are those that hold an address. What is a sound table is read as one."""

    def is_most(count: int) -> bool:
        return 2 * count > len(found)

    words = [word for each in found for word in each.words]
    is_varied = len(set(filter(None, map(try_item, words[:1000])))) > 1
    if not found or (
        not is_varied and ERROR_WORDS.search(" ".join(w for w in words if " " not in w))
    ):
        return False
    column, is_spaced = head.address, head.dialect.delimiter == SPACES
    if head.is_regular and head.has_header and not COMMAND.match(head.titles[-1].text):
        if not is_spaced or role_of(head.name(column)) or set(request.keys) & set(head.names):
            return False
    in_blocks = [each for each in found if each.parent and not any(map(resembles_item, each.lead))]
    if _OPENS_BLOCK.search(text) and is_most(len(in_blocks)):
        return True
    is_cut_short = is_most(
        sum(mentions_address(" ".join(r.cells[:column])) for r in head.rows)
        * len(found)
        // max(1, len(head.rows))
    )
    if head.rows and (
        head.kind is not None or not (is_spaced or is_cut_short) or range_columns(head)
    ):
        return False
    if is_most(sum(bool(COMMAND.match(" ".join(each.words[:4]))) for each in found)):
        if request.field is None:
            refuse_unnamed_extent(head, column)
        return True
    word, count = Counter(each.words[0] for each in found).most_common(1)[0]
    is_repeated = (
        is_varied
        and count > 1
        and is_most(count)
        and word[0].isalpha()
        and not resembles_item(word)
    )
    return is_repeated and (word[-1] == ":" or not head.is_regular or len(found) > len(head.rows))


def _integer_ranges(sample: list[Line]) -> Head | None:
    for delimiter, column in product(DELIMITERS, range(4)):
        head = read_head(sample, Dialect(delimiter, integers=column))
        if range_columns(head):
            return head
    return None


def _take_sample(blocks: Iterator[Block]) -> tuple[list[Line], Iterator[Block]]:
    """The first lines with the comments just above them, and the blocks from there on."""
    comments: deque[Line] = deque(maxlen=_COMMENTS_KEPT)
    sample: list[Line] = []
    taken: list[Block] = []
    size, has_address = 0, False
    for block in blocks:
        if not taken and not _CONTENT.search(block.data):
            comments.extend(whole(block).lines())
            continue
        taken.append(block)
        for number, text in block.lines():
            if not is_comment_or_blank(text) or re.match(r";\S", text):
                has_address = has_address or mentions_address(text)
                if has_address or len(sample) < SAMPLE_LINES // 2:  # other kinds may come first
                    sample.append((number, _shortened(text)))
                    size += len(text)
            elif not sample and text:
                comments.append((number, text[:_SAMPLE_BYTES]))
            if len(sample) == SAMPLE_LINES or size > _SAMPLE_BYTES:
                return [*comments, *sample], chain(taken, blocks)
        if len(taken) > 16:
            break
    return [*comments, *sample], chain(taken, blocks)


def _shortened(text: str) -> str:
    if len(text) <= _SAMPLE_BYTES:
        return text
    start = text[:_SAMPLE_BYTES].encode(errors="replace")
    return start[: last_gap(start) or len(start)].decode(errors="replace")
