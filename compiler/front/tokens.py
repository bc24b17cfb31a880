"""Cuts text into tokens.

ANTLR's runtime spends a dozen calls on each character. This runs the generated lexer's own
automaton in one loop, once for each form of word, so the grammar still defines every token.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from antlr4 import InputStream

from xdpp.grammar.generated.XdppLexer import XdppLexer

_RUN = re.compile(r'(?:[^ \t"#]++|["#].*)+')  # of a line; no token crosses its ends
_DIGITS_ALIKE = str.maketrans("23456789", "11111111")  # as they are to the grammar
_LEARNED_CODES = 128  # the automaton keeps edges for ASCII only
_NOTHING = InputStream("")


@dataclass(slots=True, eq=False)
class Token:
    """The names are ANTLR's. Lines count from 1, and columns from 0."""

    type: int
    text: str
    start: int
    line: int
    column: int
    tokenIndex: int = -1


def scan(text: str) -> list[Token]:
    """Each token, comments too."""
    lexer = XdppLexer(InputStream(""))
    lexer.nextToken()  # makes the first state
    known: dict[str, list[tuple[int, int, int]]] = {}
    tokens, offset = [], 0
    for number, line in enumerate(text.split("\n"), start=1):
        column = 0
        for run in _RUN.findall(form := line.translate(_DIGITS_ALIKE)):
            if run not in known:
                known[run] = list(_cut(run, lexer._interp))
            column = form.find(run, column)
            for kind, start, stop in known[run]:
                at = column + start
                tokens.append(Token(kind, line[at : column + stop], offset + at, number, at))
            column += len(run)
        offset += len(line) + 1
    return tokens


def _cut(text: str, automaton: Any) -> Iterator[tuple[int, int, int]]:
    """Types, starts and stops. The longest match wins, and any character is at least STRAY."""
    first, dead = automaton.decisionToDFA[0].s0, automaton.ERROR
    codes = memoryview(text.encode("utf-32", "surrogatepass")).cast("I")[1:]
    start = kind = stop = 0
    while start < len(text):
        state, position = first, start
        for code in codes[start:]:
            known = state.edges[code] if state.edges and code < _LEARNED_CODES else None
            state = known or automaton.computeTargetState(_NOTHING, state, code)
            if state is dead:
                break
            position += 1
            if state.isAcceptState:
                kind, stop = state.prediction, position
        if kind != XdppLexer.SPACE:
            yield kind, start, stop
        start = stop
