"""Lays out what the program remembers: meters, event limits, cookie modes and dynamic sets."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor

from xdpp.model.packet import max_length
from xdpp.model.policy import DynamicSet, Key, Meter, Policy, RateMeter, Remember
from xdpp.model.prefix import FAMILIES, Family
from xdpp.model.units import SECOND

LINE_WORDS = 8

_WAYS = 4
_LEAST_BUCKET_BITS = 4
_STEPS_A_NANOSECOND = 16
_MOST_FRACTION_BITS = 24
_TIME_BITS = 60  # prices and depths stay under this, so that no sum overflows
_MANY_TICKS = SECOND // 2  # for anything this long, a clock that moves once a tick will do
_HASH_ENTRY_BYTES = 104  # the kernel's bookkeeping, the key and the expiry


@dataclass(frozen=True)
class Region:
    """Words of the `meters` map that belong to one rule."""

    rule: str
    role: str  # "meter", "meter_ipv4", "meter_ipv6", "events" or "cookie"
    name: str
    first_word: int
    words: int


@dataclass(frozen=True)
class Rate:
    """The C `struct rate`."""

    price: int
    depth: int
    fraction_bits: int
    coarseness: int


@dataclass(frozen=True)
class SetLayout:
    declared: DynamicSet
    name: str
    lengths: dict[Family, list[int]]  # of the prefixes that the packet path adds

    @property
    def hint_bits(self) -> int:
        return max(10, (2 * self.declared.size - 1).bit_length())

    @property
    def heap_depth(self) -> int:
        return self.declared.size.bit_length()

    @property
    def size_in_bytes(self) -> int:
        hints_and_expiries = (3 << self.hint_bits) + (8 << self.heap_depth)
        return hints_and_expiries + (36 + 2 * _HASH_ENTRY_BYTES) * self.declared.size


def lay_out_set(policy: Policy, declared: DynamicSet, name: str) -> SetLayout:
    actions = (rule.action for rule in policy.rules)
    keys = {a.key for a in actions if isinstance(a, Remember) and a.set_name == declared.name}
    lengths = {family: sorted({key.length(family) for key in keys}) for family in FAMILIES}
    return SetLayout(declared, name, lengths)


def clock_for(meter: Meter) -> str:
    if isinstance(meter, RateMeter):
        is_long = meter.burst * meter.period >= _MANY_TICKS * meter.amount
    else:
        is_long = meter.window >= _MANY_TICKS
    return "CLOCK_TICKS" if is_long else "CLOCK_PRECISE"


def gcra_of(meter: RateMeter) -> Rate:
    """Prices round down and the depth rounds up, so the error only ever forgives."""
    exact = Fraction(meter.period * _STEPS_A_NANOSECOND, meter.amount)
    most_tokens = max_length(Family.IPV6) if meter.counts_bytes else 1
    coarseness = max(0, ceil(exact * max(meter.burst, most_tokens)).bit_length() - _TIME_BITS)
    exact /= 2**coarseness
    spare_bits = _TIME_BITS - ceil(exact * most_tokens).bit_length()
    fraction_bits = min(max(spare_bits, 0), _MOST_FRACTION_BITS) if meter.counts_bytes else 0
    price = floor(exact * 2**fraction_bits)
    depth = (price * meter.burst >> fraction_bits) + (2**coarseness > _STEPS_A_NANOSECOND)
    return Rate(price, depth, fraction_bits, coarseness)


def bucket_bits(meter: Meter) -> int:
    """Twice the slots that `track` asks for, since buckets fill unevenly."""
    return max(_LEAST_BUCKET_BITS, (ceil(2 * meter.track / _WAYS) - 1).bit_length())


def table_words(meter: Meter, key_words: int) -> int:
    port_words = 0 if isinstance(meter, RateMeter) else (meter.threshold + 1) // 2
    return (_WAYS << bucket_bits(meter)) * (1 + key_words + port_words)


def pack_key(keys: tuple[Key, ...], family: Family) -> list[str]:
    """C expressions for the key, in as few 64-bit words as it fits."""
    words: list[tuple[list[str], int]] = [([], 0)]
    for text, bits in (part for key in keys for part in _key_parts(key, family)):
        room = next((index for index, word in enumerate(words) if word[1] + bits <= 64), None)
        if room is None:
            room = len(words)
            words.append(([], 0))
        parts, used = words[room]
        words[room] = [*parts, f"(u64)({text}) << {used}" if used else text], used + bits
    return [" | ".join(parts) or "0" for parts, _ in words]


def _key_parts(key: Key, family: Family) -> list[tuple[str, int]]:
    if not key.is_address:
        return [(f"p->{key.field}", 16)]
    length, address = key.length(family), f"p->{key.field}{family}"
    if family is Family.IPV4:
        pieces = [(address, 32, length)]
    else:
        pieces = [(f"{address}.high", 64, min(length, 64)), (f"{address}.low", 64, length - 64)]
    return [
        (text if kept == width else f"{text} >> {width - kept}", kept)
        for text, width, kept in pieces
        if kept > 0
    ]
