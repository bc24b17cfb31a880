"""The generated parser, without the runtime's channels, listeners and error recovery."""

from collections.abc import Iterator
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

    def statements(self) -> Iterator[Any]:
        """One tree at a time, since that of a whole policy is large."""
        while self._input.LA(1) != self.EOF:
            yield self.statement()  # type: ignore[no-untyped-call]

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
        self.index = 0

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
        self.index = index

    def mark(self) -> None:
        """Every token is kept anyway."""

    def release(self, mark: None) -> None:
        """Every token is kept anyway."""
