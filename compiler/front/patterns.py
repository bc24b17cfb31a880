"""Parses each form of rule once.

The parser sees only the types of tokens. So a line with the same types as an earlier one has the
same syntax, with other words in it; and long policies have few forms.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

from xdpp.common.diagnostics import Span
from xdpp.compiler.front import syntax
from xdpp.compiler.front.quick_parser import QuickParser
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.tokens import Token
from xdpp.compiler.front.tree import TreeReader

# Makes a piece of syntax from the tokens of a line, the file's path, and the line's text.
_Pattern = Callable[[list[Token], str, str], Any]
Patterns = dict[bytes, _Pattern]
_END = b"\0"  # no token's type
_COLUMN = attrgetter("column")


def statements_of(
    tokens: list[Token], reader: TreeReader, patterns: Patterns
) -> Iterator[syntax.Statement]:
    """Adds to the patterns. Raises ParseCancellationException at the first syntax error."""
    parser, source = QuickParser(tokens), reader.source
    types = bytes(token.type for token in tokens) + _END
    ends = {token.line: end for end, token in enumerate(tokens, start=1)}
    start = 0
    while start < len(tokens):
        end = ends[tokens[start].line]
        line = tokens[start:end]
        # The parser looks at one more token, to see that the statement is over.
        form = types[start : end + 1]
        if pattern := patterns.get(form):
            yield pattern(line, source.path, source.lines[line[0].line - 1])
            start = end
            continue
        tree, start, furthest = parser.statement_at(start)
        yield (statement := reader.statement(tree))
        if isinstance(statement, syntax.Rule) and start == end >= furthest:
            patterns[form] = _pattern(statement, line)


def _pattern(part: Any, line: list[Token]) -> _Pattern:
    if isinstance(part, Word):
        return _word_pattern(part, line)
    if isinstance(part, Span):
        first, last = _tokens_in(part, line)
        return lambda tokens, path, text: _span(tokens[first], tokens[last], path, text)
    if not isinstance(part, tuple):
        return lambda *_: part
    kind, blank = type(part), list(part)
    slots = [
        (n, _pattern(e, line)) for n, e in enumerate(part) if isinstance(e, Word | Span | tuple)
    ]

    def fill(tokens: list[Token], path: str, text: str) -> Any:
        parts = blank.copy()
        for index, pattern in slots:
            parts[index] = pattern(tokens, path, text)
        return tuple.__new__(kind, parts)

    return fill


def _word_pattern(word: Word, line: list[Token]) -> _Pattern:
    first, last = _tokens_in(word.span, line)
    is_joined = word.text == "".join(token.text for token in line[first : last + 1])
    gap = "" if is_joined else " "

    def one(tokens: list[Token], path: str, text: str) -> Word:
        token = tokens[first]
        return Word(token.text, Span(path, token.line, token.column + 1, len(token.text), text))

    def several(tokens: list[Token], path: str, text: str) -> Word:
        joined = gap.join([token.text for token in tokens[first : last + 1]])
        return Word(joined, _span(tokens[first], tokens[last], path, text))

    return one if first == last else several


def _tokens_in(span: Span, line: list[Token]) -> tuple[int, int]:
    """The numbers of the first and the last."""
    start = span.column - 1
    first, end = (bisect_left(line, at, key=_COLUMN) for at in (start, start + span.width))
    return first, end - 1


def _span(first: Token, last: Token, path: str, text: str) -> Span:
    width = last.column + len(last.text) - first.column
    return Span(path, first.line, first.column + 1, width, text)
