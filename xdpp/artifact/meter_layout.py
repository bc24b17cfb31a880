"""How the kernel keeps a meter. The compiler lays it out so, and `top` reads it back."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor

from xdpp.model.packet import max_length
from xdpp.model.policy import Key, Meter, RateMeter
from xdpp.model.prefix import Family
from xdpp.model.units import SECOND

WAYS = 4
_LEAST_BUCKET_BITS = 4
_STEPS_A_NANOSECOND = 16
_MOST_FRACTION_BITS = 24
_TIME_BITS = 60  # prices and depths stay under this, so that no sum overflows
_MANY_TICKS = SECOND // 2  # for anything this long, a clock that moves once a tick will do


@dataclass(frozen=True)
class Gcra:
    """The C `struct rate`: a token bucket by the generic cell rate algorithm, in fixed point."""

    price: int
    depth: int
    fraction_bits: int
    coarseness: int


def clock_for(meter: Meter) -> str:
    if isinstance(meter, RateMeter):
        is_long = meter.burst * meter.period >= _MANY_TICKS * meter.amount
    else:
        is_long = meter.window >= _MANY_TICKS
    return "CLOCK_TICKS" if is_long else "CLOCK_PRECISE"


def gcra_of(meter: RateMeter) -> Gcra:
    """Prices round down and the depth rounds up, so the error only ever forgives."""
    exact = Fraction(meter.period * _STEPS_A_NANOSECOND, meter.amount)
    most_tokens = max_length(Family.IPV6) if meter.counts_bytes else 1
    coarseness = max(0, ceil(exact * max(meter.burst, most_tokens)).bit_length() - _TIME_BITS)
    exact /= 2**coarseness
    spare_bits = _TIME_BITS - ceil(exact * most_tokens).bit_length()
    fraction_bits = min(max(spare_bits, 0), _MOST_FRACTION_BITS) if meter.counts_bytes else 0
    price = floor(exact * 2**fraction_bits)
    depth = (price * meter.burst >> fraction_bits) + (2**coarseness > _STEPS_A_NANOSECOND)
    return Gcra(price, depth, fraction_bits, coarseness)


def bucket_bits(meter: Meter) -> int:
    """Twice the slots that `track` asks for, since buckets fill unevenly."""
    return max(_LEAST_BUCKET_BITS, (ceil(2 * meter.track / WAYS) - 1).bit_length())


def key_pieces(keys: tuple[Key, ...], family: Family) -> Iterator[tuple[Key, int, int, int, int]]:
    """Each half of each key with its bits, and its word and shift: the first place with room."""
    used = [0] * 2 * len(keys)
    for key in keys:
        length = key.length(family) if key.is_address else 16
        for half, bits in enumerate((min(length, 64), length - 64)):
            if bits > 0:
                word = next(n for n, count in enumerate(used) if count + bits <= 64)
                yield key, half, bits, word, used[word]
                used[word] += bits


def byte_rate(meter: RateMeter) -> int:
    """A second, as hashlimit is told it."""
    return -(-meter.amount * SECOND // meter.period)
