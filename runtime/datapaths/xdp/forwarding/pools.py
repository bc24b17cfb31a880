"""The `pools` map: each pool's Maglev table, and which backends take which packets."""

import struct
from collections.abc import Collection, Mapping
from enum import IntFlag

from xdpp.artifact.xdp import Pool, Targets
from xdpp.model.spreading import NO_BACKEND, SLOTS, table_without
from xdpp.runtime.datapaths.xdp.forwarding.connections import BACKEND_IDS
from xdpp.runtime.linux.bpf.handles import Map

_PLACES = NO_BACKEND + 1
_IDS = struct.Struct(f"<{_PLACES}H")
_POOL = struct.Struct(f"{_IDS.size}s{_PLACES}s{BACKEND_IDS}s{SLOTS}s0H")  # `struct pool` in pools.h


class State(IntFlag):
    DOWN = 1  # by the health check
    DRAINING = 2


class Pools:
    def __init__(self, pools: Map, layout: Targets) -> None:
        self._map, self._pools = pools, layout.pools

    def fill(self, ids: Mapping[str, int], draining: Collection[str]) -> None:
        for number, pool in enumerate(self._pools):
            own = [ids[each] for each in pool.backends]
            states = [State.DRAINING * (each in draining) for each in pool.backends]
            self._write(number, _IDS.pack(*own, *[0] * (_PLACES - len(own))), states)

    def having(self, state: State) -> set[str]:
        return {
            address
            for number, pool in enumerate(self._pools)
            for address, own in zip(pool.backends, self._read(number)[1], strict=False)
            if own & state
        }

    def give(self, state: State, addresses: Collection[str]) -> None:
        """To just these. A packet meanwhile finds its old backend or its new one."""
        for number, pool in enumerate(self._pools):
            ids, before, *_ = self._read(number)
            pairs = zip(pool.backends, before, strict=False)
            self._write(number, ids, [own & ~state | state * (e in addresses) for e, own in pairs])

    def _read(self, number: int) -> tuple[bytes, ...]:
        return _POOL.unpack(self._map.get(key_of(number)))

    def _write(self, number: int, ids: bytes, states: list[int]) -> None:
        """One that drains keeps its connections even if it is down, as when it stops listening."""
        backends, places = self._pools[number].backends, bytearray([NO_BACKEND]) * BACKEND_IDS
        for place, (own, state) in enumerate(zip(_IDS.unpack(ids), states, strict=False)):
            places[own] = NO_BACKEND if state == State.DOWN else place
        out = {address for address, state in zip(backends, states, strict=True) if state}
        slots = table_without(tuple(backends), out)
        self._map.put(key_of(number), _POOL.pack(ids, bytes(states), places, slots))


def tally_of(pool: Pool, place: int) -> int:
    return pool.tally + 1 + place


def key_of(number: int) -> bytes:
    return struct.pack("<I", number)
