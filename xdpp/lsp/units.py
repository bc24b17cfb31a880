"""A policy with all that it includes, and what the words in it stand for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdpp.compiler.front.scope import is_reserved
from xdpp.compiler.front.syntax import Word
from xdpp.lsp.documents import Document
from xdpp.lsp.mentions import Mention
from xdpp.lsp.sections import Kind, Section, Symbol


class Declared(NamedTuple):
    document: Document
    section: Section
    name: Word
    is_dynamic: bool


@dataclass
class Unit:
    documents: list[Document]

    @property
    def root(self) -> Document:
        return self.documents[0]

    @cached_property
    def real_paths(self) -> frozenset[str]:
        return frozenset(each.real_path for each in self.documents)

    @cached_property
    def declared(self) -> dict[Symbol, Declared]:
        found: dict[Symbol, Declared] = {}
        for document in self.documents:
            for section in document.sections:
                if it := section.declaration:
                    found.setdefault(it.symbol, Declared(document, section, it.name, it.is_dynamic))
        return found

    def own(self, document: Document) -> Document:
        """The same text, by the path that this policy reaches it by."""
        return next((each for each in self.documents if each.uri == document.uri), document)

    def symbol_of(self, mention: Mention) -> Symbol | None:
        """None for a word of the language, or a name that nothing declares."""
        word = mention.word
        for kind in mention.kinds:
            is_hidden = kind is Kind.LET and is_reserved(kind, word.text)
            if (symbol := Symbol(kind, word.text)) in self.declared and not is_hidden:
                return symbol
        return None

    def sections_with(self, *names: str) -> Iterator[tuple[Document, Section]]:
        for document in self.documents:
            for section in document.sections:
                if any(token.text in names for token in section.tokens):
                    yield document, section
