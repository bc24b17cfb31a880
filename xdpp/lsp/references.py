"""Finds a symbol in every known policy that shares it."""

from dataclasses import replace
from typing import NamedTuple

from lsprotocol import types

from xdpp.common.diagnostics import Span
from xdpp.lsp.documents import Document
from xdpp.lsp.mentions import mentions_in
from xdpp.lsp.sections import Symbol
from xdpp.lsp.units import Unit


class References(NamedTuple):
    units: list[Unit]
    places: dict[Document, list[Span]]  # in order, declarations among them


def find(units: list[Unit], start: Document, symbol: Symbol) -> References:
    """A file that names it for one policy names it for all that include the file."""
    reached: list[Unit] = []
    documents = {start.real_path: start}
    places: dict[Document, set[Span]] = {}
    while unit := next(
        (e for e in units if not e.real_paths.isdisjoint(documents) and e not in reached), None
    ):
        reached.append(unit)
        for document, section in unit.sections_with(symbol.name):
            for mention in mentions_in(section):
                if unit.symbol_of(mention) == symbol:
                    first = documents.setdefault(document.real_path, document)
                    places.setdefault(first, set()).add(replace(mention.word.span, path=first.path))
    return References(reached, {e: sorted(s, key=e.offset_of) for e, s in places.items()})


def locations(found: References, *, with_declarations: bool) -> list[types.Location]:
    result = []
    for document, spans in found.places.items():
        declarations = {e.declaration.name.span for e in document.sections if e.declaration}
        shown = (span for span in spans if with_declarations or span not in declarations)
        result += [types.Location(document.uri, document.range_of(span)) for span in shown]
    return result
