"""The `connections` map, and the ids by which it names backends. connections.h has the rest."""

import zlib
from collections.abc import Iterable, Mapping

from xdpp.common.lazy import np
from xdpp.runtime.linux.bpf.handles import Map
from xdpp.runtime.linux.clock import coarse_time

BACKEND_IDS = 2**14
_FLOWING, _IDLE_AFTER, _STAMPS = 3, 210, 2**16


def ids_for(backends: Iterable[str], earlier: Mapping[str, int]) -> dict[str, int]:
    """A backend keeps its id, and a new one takes none that the table may still hold."""
    ids, taken = {}, set(earlier.values())
    for address in dict.fromkeys(backends):
        start = zlib.crc32(address.encode())
        free = (n % BACKEND_IDS for n in range(start, start + BACKEND_IDS))
        unused = next((each for each in free if each not in taken), start % BACKEND_IDS)
        ids[address] = earlier.get(address, unused)
        taken.add(ids[address])
    return ids


def count_connections(table: Map, ids: Mapping[str, int]) -> dict[str, int]:
    """Those that have sent no FIN, and have not been idle for long."""
    entries = np.frombuffer(table.memory, "<u4")[::2]
    entries = entries[entries & 3 == _FLOWING]
    idle = (_stamp() - (entries >> 16).astype(np.int64)) % _STAMPS
    found = (entries[idle <= _IDLE_AFTER] >> 2) % BACKEND_IDS
    counts = np.bincount(found, minlength=BACKEND_IDS)
    return {address: int(counts[each]) for address, each in ids.items()}


def keep_idle(table: Map) -> None:
    """Stamps come round in 78 hours, and an abandoned connection then looks open again. On a busy
    balancer some always would, and a drain would never end. This puts that off by 39 hours."""
    entries = np.frombuffer(table.memory, "<u8")
    before, now = entries.copy(), _stamp()
    idle = np.uint16(now) - before.view("<u2")[1::4]
    (old,) = np.nonzero((before & 3 == _FLOWING) & (idle >= _STAMPS // 2))
    old = old[entries[old] == before[old]]  # the program may have taken some meanwhile
    stamp = np.uint64((now - _IDLE_AFTER - 1) % _STAMPS << 16)
    entries[old] = before[old] & ~np.uint64(_STAMPS - 1 << 16) | stamp


def _stamp() -> int:
    return (coarse_time() >> 32) % _STAMPS
