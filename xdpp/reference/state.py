"""What the reference remembers between packets: meters and dynamic sets. Exact, and unbounded."""

import heapq
import math
from dataclasses import dataclass
from fractions import Fraction

from xdpp.model.packet import Packet
from xdpp.model.policy import Meter, RateMeter, ScanMeter
from xdpp.model.prefix import Family, Prefix

MeterKey = tuple[Prefix | int, ...]


def meter_key(meter: Meter, packet: Packet) -> MeterKey | None:
    """What the packet is counted under, or None if it lacks a field that the meter needs."""
    if isinstance(meter, ScanMeter) and packet.dport is None:
        return None
    parts: list[Prefix | int] = []
    for key in meter.keys:
        value = getattr(packet, key.field)
        if value is None:
            return None
        length = key.length(packet.family)
        parts.append(Prefix.around(packet.family, value, length) if key.is_address else value)
    return tuple(parts)


class TokenBuckets:
    def __init__(self, meter: RateMeter) -> None:
        self._meter = meter
        self._buckets: dict[MeterKey, tuple[Fraction, int]] = {}  # tokens, and when

    def is_over(self, key: MeterKey, packet: Packet, now: int) -> bool:
        meter = self._meter
        tokens, then = self._buckets.get(key, (Fraction(meter.burst), now))
        gained = Fraction((now - then) * meter.amount, meter.period)
        tokens = min(tokens + gained, Fraction(meter.burst))
        price = packet.length if meter.counts_bytes else 1
        if tokens < price:
            return True
        self._buckets[key] = tokens - price, now
        return False


class PortWindows:
    def __init__(self, meter: ScanMeter) -> None:
        self._meter = meter
        self._windows: dict[MeterKey, tuple[int, set[tuple[int, int | None]]]] = {}

    def is_over(self, key: MeterKey, packet: Packet, now: int) -> bool:
        if key not in self._windows or now >= self._windows[key][0]:
            self._windows[key] = now + self._meter.window, set()
        _, ports = self._windows[key]
        if len(ports) <= self._meter.threshold:
            ports.add((packet.proto, packet.dport))
        return len(ports) > self._meter.threshold


class SetFull(Exception):
    pass


@dataclass
class _Entry:
    expiry: float
    by_operator: bool


class TimedSet:
    """A dynamic set."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: dict[Prefix, _Entry] = {}
        self._lengths: set[tuple[Family, int]] = set()
        # Heaps of (expiry, prefix). An item is stale once its entry has changed.
        self._expiries: dict[bool, list[tuple[float, Prefix]]] = {False: [], True: []}

    def holds(self, family: Family, address: int, now: int) -> bool:
        around = (Prefix.around(f, address, length) for f, length in self._lengths if f is family)
        return any(each in self._entries and now < self._entries[each].expiry for each in around)

    def add(self, prefix: Prefix, duration: int | None, now: int, *, by_operator: bool) -> None:
        self._forget_expired(now)
        is_full = prefix not in self._entries and len(self._entries) >= self._size
        if is_full and not self._forget_soonest(by_operator=False, until=math.inf):
            if by_operator:
                raise SetFull
            return
        entry = self._entries.setdefault(prefix, _Entry(0, by_operator))
        entry.expiry = max(entry.expiry, math.inf if duration is None else now + duration)
        entry.by_operator |= by_operator
        self._lengths.add((prefix.family, prefix.length))
        heapq.heappush(self._expiries[entry.by_operator], (entry.expiry, prefix))

    def _forget_expired(self, now: int) -> None:
        for by_operator in (False, True):
            while self._forget_soonest(by_operator, until=now):
                pass

    def _forget_soonest(self, by_operator: bool, until: float) -> bool:
        heap = self._expiries[by_operator]
        while heap and heap[0][0] <= until:
            expiry, prefix = heapq.heappop(heap)
            if self._entries.get(prefix) == _Entry(expiry, by_operator):
                del self._entries[prefix]
                return True
        return False
