"""Conditions in the terms of iptables: matches that fit on one line, and ways to join lines."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

_MOST_MATCHES = 10  # keeps a line within the buffer of iptables-restore
_MOST_SPREAD = 4


class Match(NamedTuple):
    module: str  # empty for -s, -d, -p and -f, each of which a line takes once
    option: str
    can_negate: bool = True

    def __str__(self) -> str:
        return f"-m {self.module} {self.option}".rstrip() if self.module else self.option

    @property
    def slot(self) -> str:
        return self.option.removeprefix("! ")[:2]


class Line(NamedTuple):
    """All of these match."""

    matches: tuple[Match, ...]

    @property
    def height(self) -> int:
        return 0

    def __str__(self) -> str:
        return " ".join(map(str, sorted(self.matches, key=lambda match: bool(match.module))))

    def joined(self, other: Line) -> Line | None:
        """None if the two do not fit on one line."""
        if not self.matches:
            return other
        matches = tuple(dict.fromkeys(self.matches + other.matches))
        slots = [match.slot for match in matches if not match.module]
        fits = len(matches) <= _MOST_MATCHES and len(slots) == len(set(slots))
        return Line(matches) if fits else None


@dataclass(frozen=True, eq=False)
class _Compound:
    terms: tuple[Formula, ...]

    @cached_property
    def height(self) -> int:
        return 1 + max((term.height for term in self.terms), default=0)


class AnyOf(_Compound):
    pass


class AllOf(_Compound):
    """If any term is a Line, the first is."""


class NoneOf(_Compound):
    pass


class Apart(_Compound):
    """One term that is long or often used, and so gets a chain of its own."""


Formula = Line | AnyOf | AllOf | NoneOf | Apart

ALWAYS = Line(())
NEVER = AnyOf(())


def line(module: str, option: str, *, can_negate: bool = True) -> Line:
    return Line((Match(module, option, can_negate),))


def alternatives(formula: Formula) -> tuple[Formula, ...]:
    return formula.terms if isinstance(formula, AnyOf) else (formula,)


def either(terms: Iterable[Formula]) -> Formula:
    listed = list(terms)
    if len(listed) == 1 and isinstance(listed[0], Line):
        return listed[0]
    flat = tuple(dict.fromkeys(each for term in listed for each in alternatives(term)))
    if ALWAYS in flat:
        return ALWAYS
    return NEVER if not flat else flat[0] if len(flat) == 1 else AnyOf(flat)


def both(*terms: Formula) -> Formula:
    lines, rest = [ALWAYS], list[Formula]()
    for term in terms:
        for each in term.terms if isinstance(term, AllOf) else (term,):
            if each is NEVER:
                return NEVER
            if not isinstance(each, Line):
                rest.append(each)
            elif joined := lines[-1].joined(each):
                lines[-1] = joined
            else:
                lines.append(each)
    if len(lines) == len(rest) == 1 and (spread := _spread(lines[0], rest[0])):
        return spread
    kept = [each for each in (*lines, *rest) if each != ALWAYS]
    return ALWAYS if not kept else kept[0] if len(kept) == 1 else AllOf(tuple(kept))


def negate(formula: Formula) -> Formula:
    match formula:
        case Line(()):
            return NEVER
        case AnyOf(()):
            return ALWAYS
        case Line((Match(module, option, True),)):
            return line(module, option[2:] if option.startswith("! ") else f"! {option}")
        case NoneOf(terms):
            return either(terms)
    return NoneOf(alternatives(formula))


def _spread(common: Line, choice: Formula) -> Formula | None:
    """`a and (b or c)` reads best as two lines."""
    options = alternatives(choice)
    if len(options) > _MOST_SPREAD:
        return None
    joined = [common.joined(each) if isinstance(each, Line) else None for each in options]
    return None if None in joined else either(filter(None, joined))
