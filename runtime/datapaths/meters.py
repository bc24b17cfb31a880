"""What the tables of keyed meters hold, in any mode."""

from collections.abc import Mapping
from dataclasses import dataclass

from xdpp.model.policy import Meter, RateMeter
from xdpp.model.prefix import Family, Prefix

MOST_LISTED = 100  # keys of each table

_FULL_PACKET = 1500
_SLACK = 0.1  # a flooded bucket refills a little between two packets, and between two ticks


@dataclass(frozen=True)
class KeyUse:
    key: str
    used: float  # the share of its burst, or of the ports that it may reach
    is_at_limit: bool


@dataclass(frozen=True)
class MeterTable:
    rule: str
    family: str  # "ipv4" or "ipv6"; or "any", if they share it
    keys: int  # those that take up room
    track: int
    at_limit: int
    busiest: tuple[KeyUse, ...]


def limit_share(meter: Meter) -> float:
    """A key that has used more than this share is at its limit."""
    if isinstance(meter, RateMeter):
        packet = (_FULL_PACKET if meter.counts_bytes else 1) / meter.burst
        return max(1 - max(packet, _SLACK), 0)
    return 1


def key_text(meter: Meter, family: Family, values: Mapping[str, int]) -> str:
    """A source stands bare, and the other parts of a key have their names."""
    parts = []
    for key in meter.keys:
        text = str(values[key.field])
        if key.is_address:
            prefix = Prefix.around(family, values[key.field], key.length(family))
            text = family.format(prefix.address) if prefix.length == family.bits else str(prefix)
        parts.append(text if key.field == "src" else f"{key.field} {text}")
    return " ".join(parts)
