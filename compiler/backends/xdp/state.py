"""Lays out what the program remembers: meters, event limits, cookie modes and dynamic sets."""

from typing import NamedTuple

from xdpp.artifact.meter_layout import WAYS, bucket_bits, key_pieces
from xdpp.artifact.xdp import MapLayout
from xdpp.model.policy import DynamicSet, Key, Meter, Policy, RateMeter, Remember
from xdpp.model.prefix import FAMILIES, Family

LINE_WORDS = 8
_HASH_ENTRY_BYTES = 104  # the kernel's bookkeeping, the key and the expiry


class SetLayout(NamedTuple):
    declared: DynamicSet
    name: str
    lengths: dict[Family, list[int]]  # of the prefixes that the packet path adds

    @property
    def hint_bits(self) -> int:
        return max(10, (2 * self.declared.size - 1).bit_length())

    @property
    def maps(self) -> MapLayout:
        lengths = {family.keyword: each for family, each in self.lengths.items()}
        return MapLayout(self.declared.name, self.declared.size, self.name, self.hint_bits, lengths)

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


def table_words(meter: Meter, key_words: int) -> int:
    port_words = 0 if isinstance(meter, RateMeter) else (meter.threshold + 1) // 2
    return (WAYS << bucket_bits(meter)) * (1 + key_words + port_words)


def pack_key(keys: tuple[Key, ...], family: Family) -> list[str]:
    """A C expression for each word of the key."""
    words: dict[int, list[str]] = {0: []}
    for key, half, bits, word, shift in key_pieces(keys, family):
        text, width = f"p->{key.field}", 16
        if key.is_address:
            text += "4" if family is Family.IPV4 else ("6.high", "6.low")[half]
            width = min(family.bits, 64)
        text += f" >> {width - bits}" * (bits < width)
        words.setdefault(word, []).append(f"(u64)({text}) << {shift}" if shift else text)
    return [" | ".join(parts) or "0" for parts in words.values()]
