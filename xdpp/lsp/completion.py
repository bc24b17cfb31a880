"""Completion: the grammar says what may come next, and the place says which names suit."""

import os
import re
import string
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from lsprotocol import types
from lsprotocol.types import CompletionItemKind as Icon

from xdpp.compiler.front.forwarding import TUNNEL_FORMS
from xdpp.compiler.front.meters import KEYS
from xdpp.compiler.front.packets import FACTS, WITH_VALUE
from xdpp.compiler.front.tokens import Token, scan
from xdpp.grammar.generated.XdppLexer import XdppLexer
from xdpp.grammar.generated.XdppParser import XdppParser
from xdpp.lsp import meanings
from xdpp.lsp.cursor import Cursor
from xdpp.lsp.documents import Document
from xdpp.lsp.expected import Expected, expected_after
from xdpp.lsp.meanings import meaning_of, value_names
from xdpp.lsp.sections import Kind
from xdpp.lsp.units import Declared, Unit
from xdpp.model.conditions import WORDS
from xdpp.model.fields import ADDRESS_FIELDS
from xdpp.model.policy import DEFAULT, LINK, Spread
from xdpp.model.units import PERIODS

_IN_WORDS = string.ascii_letters + string.digits + "_-."
_PLAIN_NAME = re.compile(r'[^."\\][^"\\]*')  # of a file that is not hidden, and needs no escape
_MOST_FILES = 5000
_KEYWORDS = {
    number: word
    for number, literal in enumerate(XdppParser.literalNames)
    if (word := literal.strip("'")).isalpha()
}
_HOLDING = {
    **dict.fromkeys((XdppLexer.IPV4, XdppLexer.IPV6, XdppLexer.FILE), "addresses"),
    XdppLexer.NUMBER: "numbers",
}
_OTHER_ENDS = {"src": "dst", "dst": "src", "sport": "dport", "dport": "sport"}
_ICONS = {Kind.SET: Icon.Variable, Kind.LET: Icon.Constant, Kind.RULE: Icon.Function}


class _Offer(NamedTuple):
    text: str
    icon: Icon
    detail: str | None = None
    meaning: str | None = None


def complete(cursor: Cursor) -> list[types.CompletionItem]:
    unit, document, offset = cursor.unit, cursor.document, cursor.offset
    text = document.source.text
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    typed = line[len(line.rstrip(_IN_WORDS)) :]
    for last in scan(line)[-1:]:
        if last.type == XdppLexer.OPEN_STRING:
            return _paths(document, offset, last.text[1:])
        if last.type == XdppLexer.COMMENT or line.endswith('"'):
            return []
    if typed and not typed[0].isalpha():
        return []
    start = offset - len(typed)
    span = document.source.span_at(start, len(typed))
    before = [token for token in document.section_at(start).tokens if token.start < start]
    expected = expected_after(before, span.line)
    offers = [*_names(expected, [each.text.lower() for each in before], unit)]
    offers += _keywords(expected, before, span.line)
    distinct: dict[str, _Offer] = {}
    for offer in offers:
        distinct.setdefault(offer.text, offer)
    return [_item(offer, document.range_of(span)) for offer in distinct.values()]


def _paths(document: Document, offset: int, typed: str) -> list[types.CompletionItem]:
    """`typed` is a string, up to the cursor."""
    quote = offset - len(typed) - 1
    before = [each.type for each in document.section_at(quote).tokens if each.start < quote]
    if before[-1:] not in ([XdppLexer.INCLUDE], [XdppLexer.FILE]):
        return []
    folder, name = os.path.split(typed)
    place = document.range_of(document.source.span_at(offset - len(name), len(name)))
    offers = _files_in(os.path.join(os.path.dirname(document.path), folder))
    return [_item(offer, place) for offer in sorted(offers)]


def _files_in(folder: str) -> Iterator[_Offer]:
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        for each in islice(entries, _MOST_FILES):
            if each.name.isprintable() and _PLAIN_NAME.fullmatch(each.name):
                is_folder = os.path.isdir(each)
                yield _Offer(each.name + "/" * is_folder, Icon.Folder if is_folder else Icon.File)


def _item(offer: _Offer, place: types.Range) -> types.CompletionItem:
    """It replaces what is typed, since editors differ on whether `-` and `.` end a word."""
    meaning = offer.meaning and types.MarkupContent(types.MarkupKind.Markdown, offer.meaning)
    edit = types.TextEdit(place, offer.text)
    return types.CompletionItem(
        offer.text, kind=offer.icon, detail=offer.detail, documentation=meaning, text_edit=edit
    )


def _keywords(expected: set[Expected], before: list[Token], line: int) -> Iterator[_Offer]:
    starts_line = not before or before[-1].line < line
    last = before[-1].text.lower() if before else ""
    # To the grammar, a field could stand alone and a one-word condition could be compared.
    is_operand = any(each.rules[-1] == "comparator" for each in expected)
    is_field = is_operand and last in meanings.FIELDS
    is_incomplete = is_field or (is_operand and last == "payload")
    for each in sorted(expected):
        word, rule = _KEYWORDS.get(each.type), each.rules[-1]
        if not word or "name" in each.rules or "word" in each.rules:
            continue
        if word in ("in", "not", "has") and rule == "comparison" and is_operand:
            suits = is_field and (word == "has") == (last == "tcp.flags")
        else:
            suits = (
                rule == "comparison" if is_incomplete else starts_line or not each.opens_statement
            )
        if rule == "detail" and word != "payload":  # the others are values, or come as names do
            suits = word in ("first", "later") and last == "fragment"
        if suits:
            yield _Offer(word, Icon.Keyword, None, meaning_of(word))


def _names(expected: set[Expected], words: list[str], unit: Unit) -> Iterator[_Offer]:
    paths = (each.rules for each in expected if each.type == XdppLexer.NAME)
    places = {tuple(rule for rule in path if rule not in ("name", "word")) for path in paths}
    for place in sorted(places):
        yield from _names_in(place, words, unit)


def _names_in(rules: tuple[str, ...], words: list[str], unit: Unit) -> Iterable[_Offer]:
    """`words` come before the cursor, in lower case."""
    last = words[-1]
    field = next((word for word in reversed(words) if word in meanings.FIELDS), "")
    match rules[-3:], last:
        case ((*_, "flags"), _) | ((*_, "operand"), "|"):
            return _values("tcp.flags")
        case (*_, "operand"), _:
            fields = (_Offer(e, Icon.Field, "field", meaning_of(e)) for e in meanings.FIELDS)
            plain = (_Offer(e, Icon.Keyword, "condition", meaning_of(e)) for e in WORDS)
            return [*_declared(unit, Kind.LET), *fields, *plain]
        case (*_, "comparison", "item"), "in":
            if field in ADDRESS_FIELDS:
                return _declared(unit, Kind.SET, lambda each: _holds(each) != "numbers")
            sets = _declared(unit, Kind.SET, lambda each: _holds(each) != "addresses")
            return [*sets, *_values(field)]
        case (*_, "comparison", "item"), _:
            return [*_values(field), *_words([_OTHER_ENDS[field]] if field in _OTHER_ENDS else [])]
        case ("comparison", "literal", "item"), _:
            return _values(field)
        case ("setTerm", "literal", "item"), _:
            return [
                offer for each in meanings.FIELDS if each != "tcp.flags" for offer in _values(each)
            ]
        case ((*_, "setTerm"), _) | ((*_, "action"), "balance") | ((*_, "action", "item"), "from"):
            return _declared(unit, Kind.SET, lambda each: not each.is_dynamic)
        case ((*_, "action"), "ban" | "admit") | ((*_, "step"), "add"):
            return _declared(unit, Kind.SET, lambda each: each.is_dynamic)
        case (*_, "action"), "by":
            return _words(Spread)
        case (*_, "action"), "via":
            return _words(TUNNEL_FORMS)
        case (*_, "action"), _:
            return _words(TUNNEL_FORMS[each][0] for each in words[-2:] if each in TUNNEL_FORMS)
        case (*_, "step"), "by":
            return [*_declared(unit, Kind.RULE), *_words((DEFAULT, LINK))]
        case (*_, "meter"), _:
            return _words(PERIODS)
        case (*_, "meterKey"), _:
            return _words(KEYS)
        case (*_, "packet"), _:
            return _words(("tcp", "udp", "icmp", "icmp6"))
        case (*_, "detail"), "type":
            return _values("icmp6.type" if ":" in _last_address(words) else "icmp.type")
        case (*_, "detail"), _ if last in WITH_VALUE:
            return _values(last)
        case (*_, "detail"), _:
            return [*_values("tcp.flags"), *_words(() if last == "|" else (*WITH_VALUE, *FACTS))]
    return ()


def _declared(
    unit: Unit, kind: Kind, suits: Callable[[Declared], bool] = lambda _: True
) -> Iterator[_Offer]:
    for symbol, declared in unit.declared.items():
        if symbol.kind is kind and suits(declared):
            yield _Offer(symbol.name, _ICONS[kind], "dynamic " * declared.is_dynamic + kind)


def _holds(declared: Declared) -> str | None:
    """What a set holds, if its first item shows that."""
    items = (each.type for each in declared.section.tokens[3:] if each.text not in "({")
    return "addresses" if declared.is_dynamic else _HOLDING.get(next(items, 0))


def _values(field: str) -> list[_Offer]:
    values = value_names(field).items()
    return [_Offer(name, Icon.EnumMember, f"{field} {value}") for name, value in values]


def _words(words: Iterable[str]) -> list[_Offer]:
    return [_Offer(str(word), Icon.Keyword) for word in words]


def _last_address(words: list[str]) -> str:
    return next(word for word in reversed(words) if len(word) > 1 and re.search("[.:]", word))
