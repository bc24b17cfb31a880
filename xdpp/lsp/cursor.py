"""A place in a buffer, and what is written there."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from xdpp.common.diagnostics import PolicyError
from xdpp.compiler.front.values import path_of
from xdpp.lsp.documents import Document
from xdpp.lsp.mentions import Mention, mentions_in
from xdpp.lsp.sections import Kind, Symbol
from xdpp.lsp.units import Unit
from xdpp.model.policy import DEFAULT, LINK


@dataclass
class Cursor:
    unit: Unit
    document: Document
    offset: int

    @cached_property
    def mention(self) -> Mention | None:
        """The cursor may be just after the word."""
        mentions = mentions_in(self.document.section_at(self.offset))
        starts = {self.document.offset_of(each.word.span): each for each in mentions}
        start = max((each for each in starts if each <= self.offset), default=None)
        is_near = start is not None and self.offset <= start + starts[start].word.span.width
        return starts[start] if start is not None and is_near else None

    @property
    def symbol(self) -> Symbol | None:
        return self.unit.symbol_of(self.mention) if self.mention else None

    @property
    def built_in_rule(self) -> Symbol | None:
        if self.mention and Kind.RULE in self.mention.kinds:
            name = self.mention.word.text
            return Symbol(Kind.RULE, name) if name in (DEFAULT, LINK) else None
        return None

    @property
    def path(self) -> str | None:
        """Of the file that is named here, if there is one."""
        with suppress(PolicyError):
            if self.mention and self.mention.is_path:
                return path if os.path.isfile(path := path_of(self.mention.word)) else None
        return None
