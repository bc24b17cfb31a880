"""The `pools` map of layout 1. It holds the backends too, and they cannot drain."""

import struct
from collections.abc import Collection

from xdpp.artifact.xdp import Targets
from xdpp.model.spreading import NO_BACKEND, SLOTS, table_without
from xdpp.runtime.datapaths.xdp.forwarding.host import Places, family_and_bytes
from xdpp.runtime.datapaths.xdp.forwarding.pools import State, key_of, tally_of
from xdpp.runtime.linux.bpf.handles import Map

_BACKEND = struct.Struct("<16s4I")  # its address and family, its ifindex and device, and its tally
_TABLE_START = _BACKEND.size * (NO_BACKEND + 1)
_POOL = struct.Struct(f"{_TABLE_START}s{SLOTS}s0Q")


class FirstPools:
    def __init__(self, pools: Map, layout: Targets) -> None:
        self._map, self._pools = pools, layout.pools

    def fill(self, places: Places | None) -> None:
        """A replay has no `places`, and needs only the tables."""
        for number, pool in enumerate(self._pools):
            backends = bytearray(_TABLE_START)
            _BACKEND.pack_into(backends, NO_BACKEND * _BACKEND.size, b"", 0, 0, 0, pool.tally)
            for place, address in enumerate(pool.backends if places else ()):
                assert places
                (family, packed), device = family_and_bytes(address), places.backends[address]
                fields = packed, family, places.devices[device].index, device, tally_of(pool, place)
                _BACKEND.pack_into(backends, place * _BACKEND.size, *fields)
            table = table_without(tuple(pool.backends), ())
            self._map.put(key_of(number), _POOL.pack(backends, table))

    def having(self, state: State) -> set[str]:
        """Those that are down have no slot."""
        down = set()
        for number, pool in enumerate(self._pools if state is State.DOWN else ()):
            _, table = _POOL.unpack(self._map.get(key_of(number)))
            down |= {address for place, address in enumerate(pool.backends) if place not in table}
        return down

    def give(self, state: State, addresses: Collection[str]) -> None:
        for number, pool in enumerate(self._pools if state is State.DOWN else ()):
            backends, _ = _POOL.unpack(self._map.get(key_of(number)))
            table = table_without(tuple(pool.backends), addresses)
            self._map.put(key_of(number), _POOL.pack(backends, table))
