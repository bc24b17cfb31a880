"""Cuts a policy into the pieces that the layout may not break, each with its comments."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from xdpp.compiler.front.parser import parse_tree
from xdpp.compiler.front.scope import RESERVED
from xdpp.compiler.front.source import Source
from xdpp.compiler.front.thousands import grouped_numbers
from xdpp.compiler.front.tree import TreeReader
from xdpp.grammar.generated.XdppParser import XdppParser as Parser

_NO_SPACE_BEFORE = {":", ")", "]", "/", "|", ","}
_NO_SPACE_AFTER = {"(", "[", "/", "|", "-"}
_JOINING = {"and", "or", "over", "under", "+", "except"}
_STEPS = (Parser.AddStepContext, Parser.WaitStepContext, Parser.ExpectStepContext)


class Role(Enum):
    PLAIN = auto()
    JOINER = auto()  # a long line may break before it
    OPEN = auto()  # the `{` of a literal
    ITEM = auto()  # the first token of an item of a literal
    CLOSE = auto()
    STEP = auto()  # the first token of a line of a test
    END_OF_TEST = auto()


@dataclass
class Atom:
    text: str
    role: Role = Role.PLAIN
    is_glued: bool = False  # to the atom before it
    starts_line: bool = False  # as written
    above: list[str] = field(default_factory=list)  # comments, and "" for a blank line
    after: str = ""  # the comment at the end of its line


def statements_of(source: Source) -> tuple[list[list[Atom]], list[str]]:
    """Also the comments that follow the last statement. Raises PolicyError."""
    tree, comments = parse_tree(source)
    reader = _Reader(source, comments)
    statements = [list(reader.atoms(each)) for each in tree.statement()]
    return statements, reader.lines_before(None)


class _Reader:
    def __init__(self, source: Source, comments: list[Any]) -> None:
        self._source = source
        self._kept: dict[tuple[int, int], str] = {}  # separators, by the place of what follows
        self._comments = deque(comments)
        self._last: Atom | None = None
        self._line = 0

    def atoms(self, statement: Any) -> Iterator[Atom]:
        previous = None
        for leaf in _leaves(statement):
            if leaf.symbol.text == "," and isinstance(leaf.parentCtx, Parser.LiteralContext):
                continue  # the layout writes its own
            atom = Atom(_spelling(leaf), _role(leaf), _is_glued(previous, leaf))
            if atom.role is Role.OPEN:
                self._keep_thousands_separators(leaf.parentCtx)
            if separator := self._kept.get((leaf.symbol.line, leaf.symbol.column)):
                atom = Atom(separator + atom.text, is_glued=True)
            atom.starts_line = leaf.symbol.line > self._line
            atom.above = self.lines_before(leaf.symbol)
            self._last, self._line, previous = atom, leaf.symbol.line, leaf
            yield atom

    def _keep_thousands_separators(self, literal: Any) -> None:
        """To make `1, 000` of `1,000` would hide the slip from `xdpp check`."""
        for number in grouped_numbers(map(TreeReader(self._source).word, literal.item())):
            for column, char in enumerate(number.text, start=number.span.column):
                if not char.isdigit() and char != "-":
                    self._kept[number.span.line, column] = char

    def lines_before(self, token: Any) -> list[str]:
        lines: list[str] = []
        while self._comments and (token is None or self._comments[0].start < token.start):
            comment = self._comments.popleft()
            if self._last and comment.line == self._line:
                self._last.after = comment.text.rstrip()
            else:
                lines += [""] * (comment.line > self._line + 1) + [comment.text.rstrip()]
            self._line = comment.line
        return lines + [""] * (token is not None and token.line > self._line + 1)


def _leaves(node: Any) -> Iterator[Any]:
    if hasattr(node, "symbol"):
        yield node
    for child in getattr(node, "children", None) or ():
        yield from _leaves(child)


def _opened_by(leaf: Any) -> Iterator[Any]:
    """The nodes that start with this token, from the inside out."""
    node = leaf.parentCtx
    while node is not None and node.start is leaf.symbol:
        yield node
        node = node.parentCtx


def _role(leaf: Any) -> Role:
    text, parent = leaf.symbol.text.lower(), leaf.parentCtx
    if isinstance(parent, Parser.LiteralContext):
        return Role.OPEN if text == "{" else Role.CLOSE
    if isinstance(parent, Parser.TestContext) and text == "}":
        return Role.END_OF_TEST
    for node in _opened_by(leaf):
        if isinstance(node, _STEPS):
            return Role.STEP
        if isinstance(node.parentCtx, Parser.LiteralContext):
            return Role.ITEM
    is_joiner = text in _JOINING and not isinstance(parent, Parser.WordContext)
    return Role.JOINER if is_joiner else Role.PLAIN


def _is_glued(previous: Any, leaf: Any) -> bool:
    if previous is None:
        return False
    before, text = previous.symbol.text, leaf.symbol.text
    if text == ":" and previous.symbol.type == Parser.IPV6:
        return False  # it would become part of the address
    if text == "-":
        return isinstance(leaf.parentCtx, Parser.ItemContext)
    is_port = before == ":" and isinstance(previous.parentCtx, Parser.EndpointContext)
    return is_port or text in _NO_SPACE_BEFORE or before in _NO_SPACE_AFTER


def _spelling(leaf: Any) -> str:
    """Keywords, fields, units, protocols and flags are lower case. What may be a name is kept."""
    text: str = leaf.symbol.text
    if leaf.symbol.type in (Parser.STRING, Parser.NUMBER, Parser.IPV6):
        return text
    node = leaf.parentCtx
    if not isinstance(node, Parser.WordContext | Parser.NameContext):
        return text.lower()
    while isinstance(node, Parser.WordContext | Parser.NameContext):
        node = node.parentCtx
    if isinstance(node, Parser.OperandContext):
        is_word = isinstance(node.parentCtx, Parser.WordTestContext)
        return text if is_word and text.lower() not in RESERVED["let"] else text.lower()
    if isinstance(node, Parser.SteerActionContext):
        return text.lower()
    is_compared = isinstance(node.parentCtx, Parser.ValueTestContext)
    is_fixed = isinstance(node, Parser.FlagsContext | Parser.MeterContext | Parser.MeterKeyContext)
    return text.lower() if is_fixed or is_compared else text
