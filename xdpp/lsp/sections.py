"""Cuts a file at its declarations, so that a question parses only the part that it is about."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from xdpp.common import limits
from xdpp.common.diagnostics import Reporter
from xdpp.compiler.front import syntax
from xdpp.compiler.front.parser import parse_statements
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.tokens import Token
from xdpp.compiler.front.tree import TreeReader
from xdpp.grammar.generated.XdppLexer import XdppLexer


class Kind(StrEnum):
    """Each has names of its own."""

    SET = "set"
    LET = "let"
    RULE = "rule"


class Symbol(NamedTuple):
    kind: Kind
    name: str


class Declaration(NamedTuple):
    kind: Kind
    name: Word
    is_dynamic: bool

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.kind, self.name.text)


@dataclass
class Section:
    """A declaration and the statements up to the next; or the statements before the first."""

    declaration: Declaration | None
    tokens: list[Token]
    reader: TreeReader

    @cached_property
    def parsed(self) -> tuple[list[syntax.Statement], bool]:
        """The statements, and whether that is all of them."""
        steps = ((each.text == "(") - (each.text == ")") for each in self.tokens)
        depths = accumulate(steps, lambda depth, step: max(0, depth + step), initial=0)
        if max(depths) > limits.DEPTH:
            return [], False
        reporter = Reporter()
        return parse_statements(self.tokens, self.reader, reporter), not reporter.failed


_SIGNS = {XdppLexer.SET: "=", XdppLexer.LET: "=", XdppLexer.RULE: ":"}


def sections_of(tokens: list[Token], reader: TreeReader) -> list[Section]:
    """Words that open a declaration can be names too, but never with its `=` or `:` after them."""
    starts: dict[int, Declaration | None] = {0: None}
    for index, token in enumerate(tokens[:-1]):
        if token.type not in _SIGNS or not (name := reader.word(tokens[index + 1])).is_name:
            continue
        kind = Kind(token.text.lower())
        if [each.text for each in tokens[index + 2 : index + 3]] == [_SIGNS[token.type]]:
            starts[index] = Declaration(kind, name, is_dynamic=False)
        elif kind is Kind.SET and index and tokens[index - 1].type == XdppLexer.DYNAMIC:
            starts[index - 1] = Declaration(kind, name, is_dynamic=True)
    stops = [*list(starts)[1:], len(tokens)]
    return [
        Section(declaration, tokens[start:stop], reader)
        for (start, declaration), stop in zip(starts.items(), stops, strict=True)
    ]
