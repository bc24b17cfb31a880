"""Lays out the tables of keyed meters."""

from xdpp.artifact.meter_layout import WAYS, bucket_bits, key_pieces
from xdpp.model.policy import Key, Meter, RateMeter
from xdpp.model.prefix import Family

LINE_WORDS = 8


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
