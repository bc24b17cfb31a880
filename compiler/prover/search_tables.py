"""Reads back, from a build's tables, which texts each pass of `payload contains` seeks."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from xdpp.compiler.prover.btf import Member
from xdpp.model.conditions import Contains

_COMPARE = struct.Struct("<8s8sIIHHHH")  # `struct compare` in search.h
_PREFIX = "compares_of_"


class Candidate(NamedTuple):
    """A text that may start `back` bytes before a gram."""

    text: int
    back: int
    following: int  # the first compare of the next candidate, or zero


@dataclass(frozen=True)
class Pass:
    texts: list[Contains]
    candidates: dict[int, Candidate]  # by the first of its compares, which take eight bytes each

    @property
    def stride(self) -> int:
        return len(self.candidates) // len(self.texts)

    @property
    def reach(self) -> int:
        return max(each.within for each in self.texts)

    def words(self, first: int) -> range:
        return range((len(self.texts[self.candidates[first].text].text) + 7) // 8)

    def chain(self, first: int) -> Iterator[int]:
        while first:
            yield first
            first = self.candidates[first].following

    def is_sound(self) -> bool:
        """Every chain ends; and wherever a text starts, one of its candidates meets a gram."""
        candidates, stride = self.candidates, self.stride
        ends = all(
            e.following < n and e.following in (0, *candidates) for n, e in candidates.items()
        )
        covered = {(each.text, each.back % stride) for each in candidates.values()}
        is_inside = all(e.back < len(self.texts[e.text].text) for e in candidates.values())
        return ends and is_inside and len(covered) == len(self.texts) * stride


def passes_in(tables: bytes, members: dict[str, Member]) -> dict[str, Pass | None]:
    """None for one that makes no sense. The rest is a guess, until searches.py has proved it."""
    return {
        name.removeprefix(_PREFIX): _read(tables[offset : offset + 8 * length])
        for name, (offset, length) in members.items()
        if name.startswith(_PREFIX)
    }


def _read(table: bytes) -> Pass | None:
    rows = list(_COMPARE.iter_unpack(table[: len(table) - len(table) % _COMPARE.size]))
    texts, candidates = {}, {}
    for first, (*_, following, number, back, offset, length, within) in enumerate(rows):
        if length and not offset:
            own = [rows[first], *takewhile(lambda row: row[5], rows[first + 1 : first + 32])]
            text, masks = (b"".join(row[n] for row in own)[:length] for n in (0, 1))
            nocase = min(masks) < 0xFF
            texts[number] = Contains(text.lower() if nocase else text, nocase, within)
            candidates[first] = Candidate(number, back, following)
    if not texts or sorted(texts) != list(range(len(texts))):
        return None
    found = Pass([texts[n] for n in range(len(texts))], candidates)
    return found if found.is_sound() else None
