"""Judges each JSON object by a `where` clause, in a pass of its own.

A key may come after the addresses that it speaks for, so one pass would have to hold them all.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdpp.lists.filters import holds
from xdpp.lists.findings import Unreadable
from xdpp.lists.items import resembles_item
from xdpp.lists.json_tokens import JsonTokens, Token
from xdpp.lists.request import Filter
from xdpp.model.prefix import AddressError

SILENT, FALSE, TRUE = range(3)


@dataclass(slots=True)
class _Container:
    number: int
    key: str  # the latest, or for an array the one that it stands under
    is_array: bool
    holds_address: bool
    own: dict[int, int] = field(default_factory=dict)  # verdicts, by filter
    nested: dict[int, int] = field(default_factory=dict)


class Verdicts:
    """What each filter says of each object or array, numbered in the order that they open."""

    def __init__(self, filters: Sequence[Filter]) -> None:
        self._filters = filters
        self._verdicts = [bytearray() for _ in filters]

    def of(self, number: int, inherited: tuple[int, ...]) -> tuple[int, ...]:
        """The nearest object that has the key decides."""
        pairs = zip(self._verdicts, inherited, strict=True)
        return tuple(verdicts[number] or outer for verdicts, outer in pairs)

    def judge(self, tokens: JsonTokens) -> Iterator[Unreadable]:
        stack = [_Container(-1, "", is_array=True, holds_address=False)]
        for token, text in tokens:
            top = stack[-1]
            if token is Token.OBJECT or token is Token.ARRAY:
                number, is_array = len(self._verdicts[0]), token is Token.ARRAY
                stack.append(_Container(number, top.key, is_array, resembles_item(top.key)))
                for verdicts in self._verdicts:
                    verdicts.append(SILENT)
            elif token is Token.END:
                self._close(stack.pop(), stack[-1])
            else:
                top.holds_address = top.holds_address or resembles_item(text)
                if token is Token.KEY:
                    top.key = text
                elif token is Token.STRING or text != "null":
                    try:
                        self._compare(top, text)
                    except AddressError as fault:
                        yield Unreadable(str(fault), fault.hint, tokens.place(text))

    def _compare(self, container: _Container, value: str) -> None:
        for index, test in enumerate(self._filters):
            if test.key == container.key:
                self._merge(container.own, index, TRUE if holds(test, value) else FALSE)

    def _close(self, container: _Container, parent: _Container) -> None:
        parent.holds_address |= container.holds_address
        for index, verdict in (container.nested | container.own).items():
            if not container.is_array:
                self._verdicts[index][container.number] = verdict
            if container.is_array and index in container.own:
                self._merge(parent.own, index, verdict)
            elif not container.holds_address:  # details of the parent, not a record beside it
                self._merge(parent.nested, index, verdict)

    def _merge(self, verdicts: dict[int, int], index: int, verdict: int) -> None:
        """Of several values, one must match; for `!=`, all must differ."""
        pick = min if self._filters[index].operator == "!=" else max
        verdicts[index] = pick(verdicts.get(index, verdict), verdict)
