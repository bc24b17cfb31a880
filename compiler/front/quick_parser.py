"""The generated parser, without the runtime's channels, listeners and error recovery."""

from typing import Any

from antlr4 import PredictionMode
from antlr4.error.ErrorStrategy import BailErrorStrategy
from antlr4.tree.Tree import TerminalNodeImpl

from xdpp.compiler.front.tokens import Token
from xdpp.grammar.generated.XdppParser import XdppParser


class QuickParser(XdppParser):
    """Raises ParseCancellationException at the first error."""

    state = -1  # hides a property that only stores it

    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(_TokenStream(tokens))
        self.removeErrorListeners()
        self._errHandler = _SilentBail()
        self._interp.predictionMode = PredictionMode.SLL

    def statement_at(self, start: int) -> tuple[Any, int, int]:
        """Its tree, where the next one starts, and the furthest token that the parser looked at."""
        self._input.index = self._input.furthest = start
        tree = self.statement()  # type: ignore[no-untyped-call]
        return tree, self._input.index, max(self._input.index, self._input.furthest)

    def consume(self) -> Token:
        token: Token = self._input.LT(1)
        self._input.index += token.type != self.EOF
        self._ctx.addChild(_Leaf(token, self._ctx))
        return token


class _SilentBail(BailErrorStrategy):  # type: ignore[misc]
    def reportError(self, parser: Any, failure: Exception) -> None:
        """The caller words the error."""


class _Leaf(TerminalNodeImpl):  # type: ignore[misc]
    __slots__ = ()
    __setattr__ = object.__setattr__  # the runtime's own only calls this

    def __init__(self, symbol: Token, parent: Any) -> None:
        self.symbol, self.parentCtx = symbol, parent


class _TokenStream:
    """As much of ANTLR's interface as the parser uses."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = [*tokens, Token(XdppParser.EOF, "<EOF>", 0, 1, 0)]
        for index, token in enumerate(self.tokens):
            token.tokenIndex = index
        self.index = self.furthest = 0

    def LT(self, ahead: int) -> Token:
        """1 is the next token, and -1 the one before it."""
        return self.tokens[self.index + ahead - (ahead > 0)]

    def LA(self, ahead: int) -> int:
        return self.tokens[self.index + ahead - (ahead > 0)].type

    def get(self, index: int) -> Token:
        return self.tokens[index]

    def consume(self) -> None:
        self.index += 1

    def seek(self, index: int) -> None:
        """The parser goes back after it has looked ahead, one token at a time."""
        self.furthest, self.index = max(self.furthest, self.index), index

    def mark(self) -> None:
        """Every token is kept anyway."""

    def release(self, mark: None) -> None:
        """Every token is kept anyway."""
