"""One version of one policy file, and the protocol's positions in it."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import pairwise

from lsprotocol import types
from pygls.workspace import PositionCodec

from xdpp.common.diagnostics import PolicyError, Span
from xdpp.compiler.front.parser import tokens_and_comments
from xdpp.compiler.front.source import Source
from xdpp.compiler.front.tokens import Token
from xdpp.compiler.front.tree import TreeReader
from xdpp.compiler.front.values import path_of
from xdpp.grammar.generated.XdppLexer import XdppLexer
from xdpp.lsp.sections import Section, sections_of

_SURROGATE = re.compile("[\ud800-\udfff]")  # half a character, or a byte that is not UTF-8


class Document:
    def __init__(
        self, uri: str, path: str, text: str, codec: PositionCodec, version: int | None = None
    ) -> None:
        self.uri, self.path, self.text, self.version = uri, path, text, version
        self.real_path = os.path.realpath(path)
        readable = _SURROGATE.sub("?", text)  # one unit, in any encoding of positions
        self.source, self.is_utf_8 = Source(path, readable), readable == text
        self._codec = codec
        self._aliases: dict[str, Document] = {}

    def named(self, path: str) -> "Document":
        """As reached by a link in another folder, from which its own paths then start."""
        if len({os.path.realpath(os.path.dirname(each)) for each in (path, self.path)}) == 1:
            return self
        if path not in self._aliases:
            self._aliases[path] = Document(self.uri, path, self.text, self._codec, self.version)
        return self._aliases[path]

    def edited(self, text: str, version: int | None = None) -> "Document":
        return Document(self.uri, self.path, text, self._codec, version)

    def text_with(self, place: types.Range, new: str) -> str:
        """With the line endings that it has."""
        starts = [len(self._mark(0)), *(each.end() for each in re.finditer("\r\n?|\n", self.text))]

        def offset(position: types.Position) -> int:
            line = min(position.line, len(starts) - 1)
            column = self.offset_at(position) - self._line_starts[line]
            return starts[line] + column if position.line or position.character else 0

        return self.text[: offset(place.start)] + new + self.text[offset(place.end) :]

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_and_comments(self.source)[0]

    @cached_property
    def sections(self) -> list[Section]:
        return sections_of(self.tokens, TreeReader(self.source))

    @cached_property
    def includes(self) -> list[tuple[str, Span]]:
        """Each path, and where it is written."""
        return list(self._includes()) if "include" in self.text.lower() else []

    def section_at(self, offset: int) -> Section:
        after = bisect_right(self.sections, offset, lo=1, key=lambda each: each.tokens[0].start)
        return self.sections[after - 1]

    def offset_at(self, position: types.Position) -> int:
        """In the source's text."""
        if position.line >= len(self.source.lines):
            return len(self.source.text)
        mark = self._mark(position.line)
        line, units = self.source.lines[position.line], self._codec.client_num_units(mark)
        column = 0
        while column < len(line) and units < position.character:
            units += self._codec.client_num_units(line[column])
            column += 1
        return self._line_starts[position.line] + column

    def offset_of(self, span: Span) -> int:
        return self._line_starts[span.line - 1] + span.column - 1

    def range_of(self, span: Span) -> types.Range:
        """A span of the whole file marks the first line."""
        if not span.line:
            span = self.source.span(1, 1, len(self.source.lines[0]))
        line, column = min(span.line, len(self.source.lines)) - 1, span.column - 1
        return types.Range(self._position(line, column), self._position(line, column + span.width))

    @property
    def whole(self) -> types.Range:
        lines = self.source.lines
        return types.Range(types.Position(0, 0), self._position(len(lines) - 1, len(lines[-1])))

    def _position(self, line: int, column: int) -> types.Position:
        before = self._mark(line) + self.source.lines[line][:column]
        units = len(before) if before.isascii() else self._codec.client_num_units(before)
        return types.Position(line, units)

    def _mark(self, line: int) -> str:
        """A byte-order mark, which the editor counts and the compiler does not."""
        return "\ufeff" * (line == 0 and self.text.startswith("\ufeff"))

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [0]
        for line in self.source.lines:
            starts.append(starts[-1] + len(line) + 1)
        return starts

    def _includes(self) -> Iterator[tuple[str, Span]]:
        for keyword, string in pairwise(self.tokens):
            if (keyword.type, string.type) == (XdppLexer.INCLUDE, XdppLexer.STRING):
                word = TreeReader(self.source).word(string)
                with suppress(PolicyError):
                    yield path_of(word), word.span
