"""Lays out `payload contains`, so that one pass over a payload looks for many texts.

The pass reads a few bytes, a gram, at every `stride` bytes. Any text of `gram + stride - 1` bytes
covers one of those whole. So a filter marks the hash of `stride` grams of each text, and a text
is compared only where the filter marks a gram.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from xdpp.artifact.tables.table import Array, array_of
from xdpp.model.conditions import Contains
from xdpp.model.packet import USUAL_REACH

_MULTIPLIER = 0x9E3779B1  # as in search.h
_LONGEST_GRAM, _LONGEST_STRIDE = 4, 8
_SPARSENESS = 256  # of the filter
_MOST_FILTER_BITS, _BITS_A_CHAIN = 20, 7
_ANY_CASE = 0xDF
_FILLERS, _FILLER_COST = b"\x00\xff ", 100  # payloads have long runs of these
_COMPARE = np.dtype(  # `struct compare` in search.h
    [
        *[("value", "<u8"), ("mask", "<u8"), ("next", "<u4"), ("text", "<u4")],
        *[("back", "<u2"), ("offset", "<u2"), ("length", "<u2"), ("within", "<u2")],
    ]
)


class Searcher(NamedTuple):
    name: str
    texts: int
    within: int
    stride: int
    gram_mask: int
    filter_bits: int
    arrays: tuple[Array, Array, Array]  # the filter, the first compare of each chain, the compares
    most_steps: int


@dataclass
class Searches:
    """A very short text would slow the pass for the others, and so would a very deep search."""

    groups: dict[str, dict[Contains, int]] = field(default_factory=dict)

    def place(self, test: Contains) -> tuple[str, int]:
        """The name of its pass, and its number there."""
        size = "bytes" if len(test.text) == 1 else "pairs" if len(test.text) < 4 else "texts"
        name = "deep_" * (test.within > USUAL_REACH) + size
        group = self.groups.setdefault(name, {})
        return name, group.setdefault(test, len(group))

    def build(self) -> list[Searcher]:
        return [_searcher(name, list(tests)) for name, tests in self.groups.items()]


def _searcher(name: str, tests: list[Contains]) -> Searcher:
    shortest = min(len(test.text) for test in tests)
    gram = shortest if shortest < 4 else min(shortest - 1, _LONGEST_GRAM)
    stride = min(shortest - gram + 1, _LONGEST_STRIDE)
    mask = int.from_bytes(bytes([_ANY_CASE if any(t.nocase for t in tests) else 0xFF]) * gram)
    bits = min((len(tests) * stride * _SPARSENESS - 1).bit_length(), _MOST_FILTER_BITS)
    marks = np.zeros(1 << bits, "u1")
    chains = defaultdict(list)
    for number, back in _sampled(tests, gram, stride):
        read = int.from_bytes(tests[number].text[back : back + gram], "little") & mask
        marks[hashed := read * _MULTIPLIER % 2**32 >> 32 - bits] = 1
        chains[hashed >> _BITS_A_CHAIN].append((number, back))
    firsts = np.zeros(1 << bits - _BITS_A_CHAIN, "<u4")
    compares: list[tuple[int, ...]] = [(0,) * len(_COMPARE.descr)]  # number 0 ends a chain
    most = 0
    for chain, candidates in chains.items():
        start = len(compares)
        for number, back in candidates:
            test, following, firsts[chain] = tests[number], firsts[chain], len(compares)
            compares += (
                (value, word_mask, following, number, back, offset, len(test.text), test.within)
                for offset, value, word_mask in _words(test)
            )
        most = max(most, len(compares) - start)
    arrays = (
        array_of("u8", "filter", marks),
        array_of("u32", "chains", firsts),
        array_of("u64", "compares", np.array(compares, _COMPARE), 8),
    )
    within = max(test.within for test in tests)
    steps = (within // stride + 2) * (most + 2)
    return Searcher(name, len(tests), within, stride, mask, bits, arrays, steps)


def _sampled(tests: list[Contains], gram: int, stride: int) -> Iterator[tuple[int, int]]:
    """For each text, the offsets of the run of grams that others share least."""
    grams = [[t.text[n : n + gram] for n in range(len(t.text) - gram + 1)] for t in tests]
    uses = Counter(each for own in grams for each in own)
    for number, own in enumerate(grams):
        costs = [uses[each] + _FILLER_COST * (not each.strip(_FILLERS)) for each in own]
        first = int(np.convolve(costs, np.ones(stride), "valid").argmin())
        yield from ((number, back) for back in range(first, first + stride))


def _words(test: Contains) -> Iterator[tuple[int, int, int]]:
    """Each eight bytes: their offset, value and mask."""
    for offset in range(0, len(test.text), 8):
        piece = test.text[offset : offset + 8]
        masks = (_ANY_CASE if test.nocase and bytes([b]).isalpha() else 0xFF for b in piece)
        mask = int.from_bytes(bytes(masks), "little")
        yield offset, int.from_bytes(piece, "little") & mask, mask
