"""Tells a list's shape from its first lines."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import BinaryIO

from xdpp.lists import columns
from xdpp.lists.database import Database, is_database
from xdpp.lists.dialects import DELIMITERS, SPACES, Dialect, sniff
from xdpp.lists.findings import Place, Refusal
from xdpp.lists.head import Head, read_head
from xdpp.lists.items import mentions_address, resembles_item
from xdpp.lists.json_list import JsonList
from xdpp.lists.layouts import Runs, has_runs, known_layout
from xdpp.lists.lines import Block, Line, is_comment_or_blank, read_blocks, shortened
from xdpp.lists.names import role_of
from xdpp.lists.request import ListRequest
from xdpp.lists.script import Script
from xdpp.lists.statements import BLOCK, COMMAND, Statement, parse
from xdpp.lists.table import Table
from xdpp.lists.text import check_size, read_text
from xdpp.lists.wrong_files import ERROR_WORDS, no_entry, refuse_markup, refuse_wrong_table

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
    r"(?m)^[ \t]*(?:(?:ipset .*|create \S+|-N \S+|Type:) +(?:(?:hash|bitmap|list):|(?:ip|net)hash)"
    r'|(?:[^#\n]*[\s"])?type"?:? *"?ipv[46]_addr|/ip(?:v6)?[ /]firewall[ /]address-list)'
)
_OPENS_BLOCK = re.compile(r"\{|=\s*[(\[]|^\[")
Reading = Table | Script | JsonList | Database


def choose_reading(stream: BinaryIO, request: ListRequest) -> Reading | None:
    """None if the list has nothing but comments, or is a set that another tool saved empty."""
    if is_database(stream):
        return Database(stream, request)
    check_size(stream)
    start = next(read_text(stream), b"")
    declares_set = _DECLARES_SET.search(text := start[:_SAMPLE_BYTES].decode(errors="replace"))
    if _JSON.match(start):
        is_bare = text.count("{") == text.count("}") and not mentions_address(text)
        return None if declares_set and is_bare else JsonList(b"".join(read_text(stream)), request)
    sample, blocks = _take_sample(read_blocks(read_text(stream)))
    content = [(number, text) for number, text in sample if not is_comment_or_blank(text)]
    refuse_markup(content)
    if layout := known_layout(content):
        return Table(*layout, blocks, request)
    head, statements = read_head(sample, sniff(sample)), list[Statement]()
    with suppress(Refusal):  # the sample may end inside a block
        statements.extend(parse(content))
    found = [each for each in statements if any(map(resembles_item, each.words))]
    words = [word for each in statements for word in each.words if " " not in word]
    if declares_set or (found and ("action:" in words or _is_script(found, words, head, request))):
        has_any = found or any(Script(read_blocks(read_text(stream)), request, None).findings())
        return Script(blocks, request, next(iter(found), None)) if has_any else None
    head = head if head.rows else _integer_ranges(sample) or head
    cells = (cell for _, text in content for cell in re.split(r"[,;|\t]", text))
    if not head.rows and not any(map(resembles_item, cells)):
        if not content:
            return None
        raise no_entry(Place(*content[0]))
    if not request.keys and has_runs(head):
        runs = Runs(head.dialect.delimiter, layout="plain list, several entries a line")
        return Table(Head(runs, head.titles, [], [], False), columns.Columns(0), blocks, request)
    chosen = columns.choose_columns(head, request.field)
    if head.rows:
        refuse_wrong_table(head, chosen.address, request.field is not None)
    return Table(head, chosen, blocks, request)


def _is_script(found: list[Statement], words: list[str], head: Head, request: ListRequest) -> bool:
    """`found` are the statements that hold an address. A sound table is read as one."""
    is_varied = len({word for each in found for word in each.words if resembles_item(word)}) > 1
    if not is_varied and ERROR_WORDS.search(" ".join(words)):
        return False
    column, is_spaced = head.address, head.dialect.delimiter == SPACES
    is_named = not is_spaced or role_of(head.name(column)) or set(request.keys) & set(head.names)
    header = head.titles[-1].text if head.has_header and "{" not in head.names else ""
    if head.is_regular and header and is_named and not COMMAND.match(header):
        return False
    if _mostly(map(_is_in_block, found)):
        return True
    # A comma that parts the entries of a statement would leave the first one in another cell.
    cuts = _mostly(mentions_address(" ".join(row.cells[:column])) for row in head.rows)
    is_table = head.kind is not None or columns.range_columns(head) or not (is_spaced or cuts)
    if head.rows and is_table:
        return False
    word = Counter(each.words[0] for each in found).most_common(1)[0][0]
    is_repeated = is_varied and len(found) > 1 and _mostly(each.words[0] == word for each in found)
    is_no_table = word[-1] == ":" or not head.is_regular or len(found) > len(head.rows)
    is_script = is_repeated and is_no_table and word[0].isalpha() and not resembles_item(word)
    is_script |= is_varied and _mostly(re.match(r"(export )?\w+=", e.lines[0][1]) for e in found)
    is_script |= _mostly(COMMAND.match(" ".join(each.words[:4])) for each in found)
    if is_script and request.field is None:
        columns.refuse_unnamed_extent(head, column)
    return is_script


def _is_in_block(statement: Statement) -> bool:
    """Not in the brackets of a note or a log, nor in JSON behind a title."""
    parent, (_, text) = statement.parent, statement.lines[0]
    opening = parent.lines[parent.words.index(BLOCK)][1] if parent else ""
    is_other = '":' in text or any(map(resembles_item, statement.lead))
    return bool(_OPENS_BLOCK.search(opening)) and not is_other


def _mostly(facts: Iterable[object]) -> bool:
    return sum(1 if fact else -1 for fact in facts) > 0


def _integer_ranges(sample: list[Line]) -> Head | None:
    dialects = (Dialect(each, integers=column) for each in DELIMITERS for column in range(4))
    return next(filter(columns.has_integer_ranges, (read_head(sample, e) for e in dialects)), None)


def _take_sample(blocks: Iterator[Block]) -> tuple[list[Line], Iterator[Block]]:
    """The first lines with the comments just above them, and the blocks from there on."""
    comments: deque[Line] = deque(maxlen=_COMMENTS_KEPT)
    sample: list[Line] = []
    taken: list[Block] = []
    size, has_address = 0, False
    for block in blocks:
        if not taken and not _CONTENT.search(block.data):
            comments.extend(block.whole().lines())
            continue
        taken.append(block)
        for number, text in block.lines():
            if not is_comment_or_blank(text) or re.match(r";\S", text):
                has_address = has_address or mentions_address(text)
                if has_address or len(sample) < SAMPLE_LINES // 2:  # other kinds may come first
                    sample.append((number, shortened(text, _SAMPLE_BYTES)))
                    size += len(text)
            elif not sample and text:
                comments.append((number, text[:_SAMPLE_BYTES]))
            if len(sample) == SAMPLE_LINES or size > _SAMPLE_BYTES:
                return [*comments, *sample], chain(taken, blocks)
        if len(taken) > 16:
            break
    return [*comments, *sample], chain(taken, blocks)
