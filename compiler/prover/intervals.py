"""Works out a term of one key for every value of the key, as stretches of equal result.

The term is evaluated on whole prefixes, as an interval. A prefix on which it may vary is split.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from xdpp.compiler.prover import terms as t
from xdpp.compiler.prover.terms import Term
from xdpp.compiler.prover.undecided import Undecided

Numbers = Any  # an array of uint64, or one of them
# The first value and the last: one object if they are equal. It may wrap round, as from -1 to 0.
Interval = tuple[Numbers, Numbers]

_BATCH, _MOST_STRETCHES = 2**14, 2**23
_U = np.uint64


class Stretches(NamedTuple):
    starts: Any  # in order, from zero; Python's integers if they can be very large
    values: Numbers


def tabulated(term: Term, key: Term) -> Stretches:
    order, step = t.inside([term]), 2 if key.width > 64 else 4
    found: list[tuple[Numbers, Numbers, Numbers]] = []
    pending, count = [(np.zeros(1, _U), np.zeros(1, _U), key.width)], 0
    while pending:
        high, low, free = pending.pop()
        least, greatest = _evaluate(order, key, _halves(high, low, free))
        least, is_open = (np.broadcast_to(each, low.shape) for each in (least, least != greatest))
        is_new = ~is_open
        # Prefixes in a batch are in order, and neighbours unless others lie between.
        is_new[1:] &= is_open[:-1] | (least[1:] != least[:-1]) | ~_are_next(high, low, free)
        found.append((high[is_new], low[is_new], least[is_new]))
        if (count := count + len(found[-1][0])) > _MOST_STRETCHES:
            raise Undecided(f"a lookup of `{key.detail[0]}` has too many different answers")
        pending += _split(high[is_open], low[is_open], free, min(step, free))
    high, low, values = map(np.concatenate, zip(*found, strict=True))
    ranks = np.lexsort((low, high))
    ranks = ranks[np.concatenate(([True], np.diff(values[ranks]) != 0))]
    if key.width <= 64:
        return Stretches(low[ranks].astype(np.int64), values[ranks])
    return Stretches(high[ranks].astype(object) << 64 | low[ranks].astype(object), values[ranks])


def values_of(roots: list[Term], key: Term, given: Numbers) -> Iterator[Numbers]:
    """For each of these values of a term, through which alone the roots depend on anything."""
    known: dict[Term, Interval] = {key: (given, given)}
    with np.errstate(all="ignore"):
        for root in roots:
            for term in t.inside([root], known):
                known[term] = _interval(term, [known[each] for each in term.args])
            yield np.broadcast_to(known[root][0], given.shape)


def _halves(high: Numbers, low: Numbers, free: int) -> list[Interval]:
    """The low and the high 64 bits of the prefixes."""
    return [
        (e, e | _U(t.ones(min(n, 64))) if n > 0 else e) for e, n in ((low, free), (high, free - 64))
    ]


def _are_next(high: Numbers, low: Numbers, free: int) -> Any:
    if free >= 64:
        return np.diff(high) == _U(1 << min(free - 64, 63))
    return (np.diff(low) == _U(1 << free)) & (high[1:] == high[:-1])


def _split(
    high: Numbers, low: Numbers, free: int, step: int
) -> Iterator[tuple[Numbers, Numbers, int]]:
    free, size = free - step, _BATCH >> step
    added = np.arange(1 << step, dtype=_U) << _U(free % 64)
    for start in range(0, len(low), size):
        halves = [each[start : start + size] for each in (high, low)]
        kept, grown = halves[::-1] if free >= 64 else halves
        kept, grown = np.repeat(kept, 1 << step), (grown[:, None] | added).ravel()
        yield (grown, kept, free) if free >= 64 else (kept, grown, free)


def _evaluate(order: list[Term], key: Term, halves: list[Interval]) -> Interval:
    known: dict[Term, Interval] = {key: halves[0]}
    with np.errstate(all="ignore"):
        for term in order:
            if term.op == "bits" and term.args[0] is key and key.width > 64:
                known[term] = _of_halves(halves, term.detail, term.width)
            elif term is not key:
                known[term] = _interval(term, [known[each] for each in term.args])
    return known[order[-1]]


def _of_halves(halves: list[Interval], low: int, width: int) -> Interval:
    if low >= 64 or low + width <= 64:
        return _bits(halves[low // 64], low % 64, width)
    parts = _bits(halves[0], low, 64 - low), _bits(halves[1], 0, low + width - 64)
    return _joined(parts, (64 - low, 0))


def _exactly(value: Numbers) -> Interval:
    return value, value


def _unwrapped(interval: Interval, term: Term) -> Interval:
    first, last = interval
    if first is last or term.op not in ("add", "sub", "sar"):
        return interval
    wraps = first > last
    return np.where(wraps, _U(0), first), np.where(wraps, _U(t.ones(term.width)), last)


def _interval(term: Term, args: list[Interval]) -> Interval:
    full, op = _U(t.ones(term.width)), term.op
    if op == "constant":
        return _exactly(_U(term.detail))
    if op not in ("add", "sub", "sar"):
        args = [_unwrapped(each, part) for each, part in zip(args, term.args, strict=True)]
    if op == "bits":
        return _bits(args[0], term.detail, term.width)
    if op == "join":
        return _joined(args, [each.width for each in term.args])
    if all(least is greatest for least, greatest in args):
        result = _exact(term, *(least for least, _ in args))
        return _exactly(result & full if term.width < 64 and op in _MAY_OVERFLOW else result)
    if bounds := _inexact(term, args, full):
        return bounds
    is_known = np.logical_and.reduce(np.broadcast_arrays(*(a == b for a, b in args)))
    result = _exact(term, *(least for least, _ in args)) & full
    return np.where(is_known, result, _U(0)), np.where(is_known, result, full)


_MAY_OVERFLOW = ("add", "sub", "mul", "shl", "sar", "div")
_UFUNCS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "shl": np.left_shift,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shr": np.right_shift,
}


def _exact(term: Term, a: Numbers, b: Numbers = None, c: Numbers = None) -> Numbers:
    match term.op:
        case "equal":
            return (a == b).astype(_U)
        case "below":
            return (a < b).astype(_U)
        case "choice":
            return np.where(a, b, c)
        case "load":
            return _gathered(term.detail, a, term.width // 8)
        case "div":
            return np.where(b, a // b, ~_U(0))
        case "rem":
            return np.where(b, a % b, a)
        case "sar":
            spare = _U(64 - term.width)
            signed = np.asarray(a << spare if spare else a).view(np.int64)
            return np.asarray(signed >> np.minimum(b + spare, _U(63)).astype(np.int64)).view(_U)
    return _UFUNCS[term.op](a, b)


def _gathered(table: bytes, offsets: Numbers, size: int) -> Numbers:
    padded = _padded(table)
    overlapping: Any = np.ndarray((len(table) + 1,), f"<u{size}", padded, 0, (1,))
    return overlapping[np.minimum(offsets, _U(len(table))).astype(np.intp)].astype(_U)


@lru_cache(maxsize=4)
def _padded(table: bytes) -> bytes:
    return table + bytes(8)


def _inexact(term: Term, args: list[Interval], full: Numbers) -> Interval | None:
    """None where it can tell nothing unless the arguments are known."""
    (a0, a1), (b0, b1) = args[0], args[-1]
    match term.op:
        case "add" | "sub":
            first, last = (a0 + b0, a1 + b1) if term.op == "add" else (a0 - b1, a1 - b0)
            stays = b1 - b0 & full <= full - (a1 - a0 & full)
            return np.where(stays, first & full, _U(0)), np.where(stays, last & full, full)
        case "below":
            return (a1 < b0).astype(_U), (a0 < b1).astype(_U)
        case "equal":
            return ((a0 == b1) & (a1 == b0)).astype(_U), ((a0 <= b1) & (b0 <= a1)).astype(_U)
        case "choice":
            (y0, y1), is_open = args[1], a0 != a1
            least = np.where(is_open, np.minimum(y0, b0), np.where(a0, y0, b0))
            return least, np.where(is_open, np.maximum(y1, b1), np.where(a0, y1, b1))
        case "shr":
            return a0 >> b1, a1 >> b0
        case "sar" if b0 is b1:
            sign = _U(1 << term.width - 1)
            is_ordered = a0 ^ sign <= a1 ^ sign
            ends = np.where(is_ordered, a0, sign), np.where(is_ordered, a1, sign - _U(1))
            return _exact(term, ends[0], b0) & full, _exact(term, ends[1], b0) & full
        case "and" | "or" | "xor":
            return _bitwise(term.op, args[0], args[1])
    return None


def _bitwise(op: str, a: Interval, b: Interval) -> Interval:
    """From the bits that each has in common with all of its interval."""
    (a0, a1), (b0, b1) = map(_aligned, (a, b))
    if op == "xor":
        unknown = a0 ^ a1 | b0 ^ b1
        return (a0 ^ b0) & ~unknown, a0 ^ b0 | unknown
    return (a0 & b0, a1 & b1) if op == "and" else (a0 | b0, a1 | b1)


def _aligned(interval: Interval) -> Interval:
    least, greatest = interval
    if least is greatest:
        return interval
    unknown = least ^ greatest
    for distance in (1, 2, 4, 8, 16, 32):
        unknown = unknown | unknown >> _U(distance)
    return least & ~unknown, least | unknown


def _bits(interval: Interval, low: int, width: int) -> Interval:
    least, greatest = interval
    full = _U(t.ones(width))
    if least is greatest:
        return _exactly((least >> _U(low) if low else least) & full)
    least, greatest = least >> _U(low), greatest >> _U(low)
    if np.array_equal(least, greatest):
        return _exactly(least & full)
    stays = least ^ greatest <= full
    return np.where(stays, least & full, _U(0)), np.where(stays, greatest & full, full)


def _joined(parts: Sequence[Interval], widths: Sequence[int]) -> Interval:
    def whole(side: int) -> Numbers:
        result, low = _U(0), 0
        for part, width in zip(parts, widths, strict=True):
            if np.ndim(value := part[side]) or value:
                value = value << _U(low) if low else value
                result = result | value if np.ndim(result) or result else value
            low += width
        return result

    return _exactly(whole(0)) if all(a is b for a, b in parts) else (whole(0), whole(1))
