"""Pieces of C: identifiers, and boolean expressions that know their size and wrap themselves."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Protocol

_LONGEST_IDENTIFIER = 40
_LINE_WIDTH = 84


class Numbers(Protocol):
    """Gives the C for a number that may differ between like rules. `text` is how it reads best."""

    def __call__(self, value: int, text: str = "") -> str: ...


def literal(value: int, text: str = "") -> str:
    return text or str(value)


class Identifiers:
    """Gives each thing a C identifier that resembles its name, and is its own."""

    def __init__(self) -> None:
        self._given: dict[Hashable, str] = {}
        self._uses: dict[str, int] = {}

    def of(self, name: str, thing: Hashable = None) -> str:
        if (name, thing) not in self._given:
            stem = identifier = re.sub(r"[^A-Za-z0-9]", "_", name)[:_LONGEST_IDENTIFIER]
            while identifier in self._uses:
                self._uses[stem] += 1
                identifier = f"{stem}_{self._uses[stem]}"
            self._uses[identifier] = 1
            self._given[name, thing] = identifier
        return self._given[name, thing]


@dataclass(frozen=True)
class Expression:
    """Either `text`, or `parts` joined by it."""

    text: str
    weight: int = 1  # about one for a compare and its branch
    calls: int = 0  # how deep it calls functions of the policy's own
    parts: tuple[Expression, ...] = ()
    is_negated: bool = False

    def negated(self) -> Expression:
        if not self.parts and " == " in self.text and "(" not in self.text:
            return Expression(self.text.replace(" == ", " != "), self.weight, self.calls)
        return Expression(self.text, self.weight, self.calls, self.parts, not self.is_negated)

    def lines(self, *, is_nested: bool = False) -> list[str]:
        lines = [self.text]
        if self.parts:
            pieces = [part.lines(is_nested=True) for part in self.parts]
            for piece in pieces[:-1]:
                piece[-1] += f" {self.text}"
            lines = [line for piece in pieces for line in piece]
            if sum(len(line) + 1 for line in lines) <= _LINE_WIDTH:
                lines = [" ".join(line.strip() for line in lines)]
        is_call = not self.parts and re.fullmatch(r"\w+(\([^=]*\))?", self.text)
        if (self.is_negated and not is_call) or (self.parts and is_nested):
            lines = ["(" + lines[0], *(" " + line for line in lines[1:])]
            lines[-1] += ")"
        return ["!" + lines[0], *lines[1:]] if self.is_negated else lines


TRUE, FALSE = Expression("true", 0), Expression("false", 0)


def both(parts: Iterable[Expression]) -> Expression:
    return join("&&", parts)


def either(parts: Iterable[Expression]) -> Expression:
    return join("||", parts)


def join(operator: str, parts: Iterable[Expression]) -> Expression:
    neutral = TRUE if operator == "&&" else FALSE
    flat: list[Expression] = []
    for part in parts:
        if part.text == operator and not part.is_negated:
            flat += part.parts
        elif part != neutral:
            flat.append(part)
    if len(flat) < 2:
        return flat[0] if flat else neutral
    weight, calls = sum(part.weight for part in flat), max(part.calls for part in flat)
    return Expression(operator, weight, calls, tuple(flat))
