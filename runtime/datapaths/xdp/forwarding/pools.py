"""The `pools` map: each pool's backends, and its Maglev table."""

import struct
from collections.abc import Collection

from xdpp.artifact.xdp import Pool, Targets
from xdpp.model.spreading import NO_BACKEND, SLOTS, table_without
from xdpp.runtime.datapaths.xdp.forwarding.host import Places, family_and_bytes
from xdpp.runtime.linux.bpf.handles import Map

_BACKEND = struct.Struct("<16s4I")  # `struct backend` in balance.h
_TABLE_START = _BACKEND.size * (NO_BACKEND + 1)
_POOL = struct.Struct(f"{_TABLE_START}s{SLOTS}s0Q")


def fill_pools(pools: Map, layout: Targets, places: Places | None) -> None:
    """A replay has no `places`, and needs only the tables."""
    for number, pool in enumerate(layout.pools):
        backends = bytearray(_TABLE_START)
        _BACKEND.pack_into(backends, NO_BACKEND * _BACKEND.size, b"", 0, 0, 0, pool.tally)
        if places:
            for place, address in enumerate(pool.backends):
                (family, packed), device = family_and_bytes(address), places.backends[address]
                fields = packed, family, places.devices[device].index, device
                _BACKEND.pack_into(backends, place * _BACKEND.size, *fields, tally_of(pool, place))
        table = table_without(tuple(pool.backends), ())
        pools.put(key_of(number), _POOL.pack(backends, table))


def take_out(pools: Map, layout: Targets, down: Collection[str]) -> None:
    """Puts all the others in. A packet meanwhile finds its slot's old backend or its new one."""
    for number, pool in enumerate(layout.pools):
        backends, _ = _POOL.unpack(pools.get(key_of(number)))
        table = table_without(tuple(pool.backends), down)
        pools.put(key_of(number), _POOL.pack(backends, table))


def taken_out(pools: Map, layout: Targets) -> set[str]:
    """The backends that have no slot."""
    down = set()
    for number, pool in enumerate(layout.pools):
        _, table = _POOL.unpack(pools.get(key_of(number)))
        down |= {address for place, address in enumerate(pool.backends) if place not in table}
    return down


def tally_of(pool: Pool, place: int) -> int:
    return pool.tally + 1 + place


def key_of(number: int) -> bytes:
    return struct.pack("<I", number)
