"""Cuts text into tokens.

ANTLR's runtime spends a dozen calls on each character. This runs the generated lexer's own
automaton in one loop, so the grammar still defines every token.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from antlr4 import InputStream

from xdpp.grammar.generated.XdppLexer import XdppLexer

_LEARNED_CODES = 128  # the automaton keeps edges for ASCII only


@dataclass(slots=True, eq=False)
class Token:
    """The names are ANTLR's. Lines count from 1, and columns from 0."""

    type: int
    text: str
    start: int
    line: int
    column: int
    tokenIndex: int = -1


def scan(text: str) -> Iterator[Token]:
    """Each token, comments too. The longest match wins, and any character is at least STRAY."""
    nothing = InputStream("")
    lexer = XdppLexer(nothing)
    lexer.nextToken()  # makes the first state
    automaton = lexer._interp
    first, dead = automaton.decisionToDFA[0].s0, automaton.ERROR
    codes = memoryview(text.encode("utf-32", "surrogatepass")).cast("I")[1:]
    start = line_start = kind = stop = 0
    line = 1
    while start < len(text):
        state, position = first, start
        for code in codes[start:]:
            known = state.edges[code] if state.edges and code < _LEARNED_CODES else None
            state = known or automaton.computeTargetState(nothing, state, code)
            if state is dead:
                break
            position += 1
            if state.isAcceptState:
                kind, stop = state.prediction, position
        word = text[start:stop]
        if kind != XdppLexer.SPACE:
            yield Token(kind, word, start, line, start - line_start)
        elif "\n" in word:
            line, line_start = line + word.count("\n"), start + word.rindex("\n") + 1
        start = stop
