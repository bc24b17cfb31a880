"""The maps of backends.h: where each backend is, as far as the loader knows."""

import struct
from collections.abc import Iterator

from xdpp.artifact.xdp import Pool, Targets
from xdpp.model.prefix import Family
from xdpp.model.units import SECOND
from xdpp.reference.tunnels import LARGEST_MTU, STAND_IN_SOURCES
from xdpp.runtime.datapaths.xdp.forwarding.host import Places, family_and_bytes
from xdpp.runtime.datapaths.xdp.forwarding.pools import key_of, tally_of
from xdpp.runtime.linux.bpf.handles import ARRAY, HASH, Map
from xdpp.runtime.linux.clock import coarse_time

# The address, source, ifindex, device, family, whether it is routed, and its route's own MTU; until
# when it is fresh, and its MTU; when a probe is due; and the marker.
_BACKEND = struct.Struct("<16s16sIIBBH12xQI20xQ8x2x6s16x")
_LOST_PROBES, _MARKER, _MTU = 105, slice(106, 112), struct.Struct("<64xI")
_ADDRESS_BYTES, _FOREVER = 16, 2**64 - 1


def backend_maps(layout: Targets, places: Places | None) -> dict[str, Map]:
    """A replay has no `places`, and so never looks for a route."""
    entries = {key_of(n): _entry(pool, address, places) for n, pool, address in _each(layout)}
    count = 1 + max(number for number, _, _ in _each(layout))
    backends = Map.create(ARRAY, "backends", _BACKEND.size, count)
    backends.update(entries)
    routed = {
        family_and_bytes(address)[1].ljust(_ADDRESS_BYTES, b"\0"): bytes(16)
        for _, pool, address in _each(layout)
        if pool.tunnels
    }
    mtus = Map.create(HASH, "path_mtus", 16, len(routed) or 1, _ADDRESS_BYTES)
    for key, unknown in routed.items():
        mtus.put(key, unknown)
    return {"backends": backends, "path_mtus": mtus}


def set_marker(backends: Map, marker: bytes) -> None:
    """Once the relay is hooked, and before any packet meets the program."""
    for key, value in list(backends.items()):
        backends.put(key, value[: _MARKER.start] + marker + value[_MARKER.stop :])


def path_mtu(backends: Map, number: int) -> int | None:
    """As of the last packet for that backend."""
    return _MTU.unpack_from(backends.get(key_of(number)))[0] or None


def loses_probes(backends: Map) -> bool:
    return any(value[_LOST_PROBES] > 1 for _, value in backends.items())


def _each(layout: Targets) -> Iterator[tuple[int, Pool, str]]:
    for pool in layout.pools:
        yield from ((tally_of(pool, n), pool, each) for n, each in enumerate(pool.backends))


def _entry(pool: Pool, address: str, places: Places | None) -> bytes:
    family, packed = family_and_bytes(address)
    if not places:
        source = family_and_bytes(STAND_IN_SOURCES[Family(pool.family)])[1]
        return _BACKEND.pack(packed, source, 0, 0, family, 0, 0, _FOREVER, LARGEST_MTU, 0, b"")
    route = places.routes[address]
    source = family_and_bytes(route.source)[1] if route.source else b""
    where = route.hop.ifindex, places.backends[address], family, bool(pool.is_routed)
    mtu = min(route.mtu or LARGEST_MTU, LARGEST_MTU)
    return _BACKEND.pack(packed, source, *where, mtu, 0, 0, coarse_time() + SECOND, b"")
