"""The operator's entries, as templates/include/listed.h searches them.

The hash table and the trie are the truth, and an edit costs only as much as it changes. It first
sets the hints that send packets there. `settle` makes the flat tables afresh, and clears those.
"""

import struct
from collections.abc import Callable, Collection, Iterable

from xdpp.artifact.set_layout import LEAST_FLAT, WIDE_HINT_BYTES
from xdpp.model.prefix import Family, Prefix
from xdpp.runtime.datapaths.xdp.sets.expiry_list import ExpiryList
from xdpp.runtime.datapaths.xdp.sets.index import Index
from xdpp.runtime.datapaths.xdp.sets.keys import FAMILY_OF, UNUSED_BITS, halves, hash_of
from xdpp.runtime.linux.bpf.handles import Map
from xdpp.runtime.state.expiries import Expiries

_KEY, _VALUE = struct.Struct("<II16s"), struct.Struct("<QQ")
_FAMILY_BITS = 32  # of a key, before the prefix's own
_HOST_HINTS, _WIDE_HINTS, _ANYWHERE, _NEXT_GENERATION = 1, 2, 32, 64
_MOST_HINTED_AT_ONCE = 20_000


class Listed:
    def __init__(self, index: Index, hosts: Map, trie: Map, clock: Callable[[], int]) -> None:
        self._index, self._maps, self._clock = index, (hosts, trie), clock
        self._expiries = ExpiryList(index)

    def read(self) -> Expiries:
        return {p: t for each in self._maps for p, t in _decoded(*each.contents()).items()}

    def find(self, prefixes: Iterable[Prefix]) -> Expiries:
        found = {}
        for own, held in zip(_split(prefixes if self._is_used() else ()), self._maps, strict=True):
            for prefix, value in zip(own, held.find(map(_key, own)), strict=True):
                expiry, bits = _VALUE.unpack(value) if value else (0, 0)
                if bits == _FAMILY_BITS + prefix.length:  # a trie also gives a wider one
                    found[prefix] = expiry
        return found

    def count(self, now: int) -> int:
        if self._index.is_unfinished:
            self._rebuild()
        return self._expiries.count_after(now)

    def write(self, before: Expiries, after: Expiries) -> None:
        """An address that stays is covered at every step."""
        index, new = self._index, len(after.keys() - before.keys())
        if index.is_unfinished or index.stored + new > index.shape.most_stored:
            self._rebuild()
            before = self.find(before)
            new = len(after.keys() - before.keys())
        changed = [each for each, expiry in after.items() if before.get(each) != expiry]
        removed = before.keys() - after.keys()
        index.is_unfinished = True
        if is_bulk := len(changed) + len(removed) > _MOST_HINTED_AT_ONCE:
            index.state |= _ANYWHERE
        else:
            self._hint([*changed, *removed])
        for own, held in zip(_split(changed), self._maps, strict=True):
            held.update({_key(e): _VALUE.pack(after[e], _FAMILY_BITS + e.length) for e in own})
        for own, held in zip(_split(removed), self._maps, strict=True):
            held.delete(map(_key, own))
        index.stored += new - len(removed)
        self._expiries.change(before.values(), after.values(), self._clock())
        index.is_unfinished = False
        if is_bulk or not index.stored:
            self.settle()

    def settle(self) -> None:
        """Makes the flat tables afresh, if enough has changed since to be worth the time."""
        index = self._index
        most = max(LEAST_FLAT - 1, index.stored // 8) if index.stored else 0
        if index.state & _ANYWHERE or index.hinted > most:
            self._rebuild()

    def _is_used(self) -> bool:
        return bool(self._index.stored or self._index.is_unfinished)

    def _rebuild(self) -> None:
        """From the two maps alone. It also clears out what has expired."""
        index, now = self._index, self._clock()
        parts = [each.contents() for each in self._maps]
        keys, values = (b"".join(each) for each in zip(*parts, strict=True))
        times = memoryview(values).cast("Q")[::2]
        expired = [n for n, time in enumerate(times) if time <= now]
        flat = None
        if index.shape.flat and len(times) - len(expired) >= LEAST_FLAT:
            from xdpp.runtime.datapaths.xdp.sets.flat import flatten  # noqa: PLC0415 (numpy)

            flat = flatten(keys, values, now, index.shape.flat)
        left = _decoded(*(flat.left if flat else (keys, values)))

        index.is_unfinished = True
        index.state = index.state // _NEXT_GENERATION * _NEXT_GENERATION | _ANYWHERE
        gone = _decoded(*(_chosen(data, len(times), expired) for data in (keys, values)))
        for own, held in zip(_split(gone), self._maps, strict=True):
            held.delete(map(_key, own))
        for member in (index.shape.host_hints, index.shape.wide_hints):
            index.view(member)[:] = bytes(member.stop - member.start)
        self._hint([each for each, expiry in left.items() if expiry > now])
        if flat:
            flat.write(index)
        self._expiries.rewrite(times, now)
        index.stored, index.hinted = len(times) - len(expired), 0
        index.state += _NEXT_GENERATION - _ANYWHERE
        index.is_unfinished = False

    def _hint(self, prefixes: Collection[Prefix]) -> None:
        index, (hosts, wider) = self._index, _split(prefixes)
        hints, seed, shift = index.view(index.shape.host_hints), index.seed, 60 - index.shape.bits
        for host in hosts:
            hint = hash_of(seed, *halves(host)) >> shift
            hints[hint >> 3] |= 1 << (hint & 7)
        hints, count = index.view(index.shape.wide_hints), len(hosts)
        for prefix in wider:
            is_ipv6 = prefix.family is Family.IPV6
            first = halves(prefix)[0] >> 48 - 16 * is_ipv6 & 0xFFFF
            width = 1 << min(max(16 + 16 * is_ipv6 - prefix.length, 0), 16)
            place, count = is_ipv6 * WIDE_HINT_BYTES + first // 8, count + width
            if width < 8:
                hints[place] |= (1 << width) - 1 << first % 8
            else:
                hints[place : place + width // 8] = b"\xff" * (width // 8)
        index.hinted = min(index.hinted + count, 2**31)
        index.state |= _HOST_HINTS * bool(hosts) | _WIDE_HINTS * bool(wider)


def _split(prefixes: Iterable[Prefix]) -> tuple[list[Prefix], list[Prefix]]:
    """Into single addresses and wider prefixes."""
    parts: tuple[list[Prefix], list[Prefix]] = ([], [])
    for prefix in prefixes:
        parts[prefix.length + UNUSED_BITS[prefix.family] < 128].append(prefix)
    return parts


def _key(prefix: Prefix) -> bytes:
    family, address, length = prefix
    return _KEY.pack(_FAMILY_BITS + length, family, (address << UNUSED_BITS[family]).to_bytes(16))


def _chosen(records: bytes, count: int, numbers: list[int]) -> bytes:
    size = len(records) // max(count, 1)
    return b"".join(records[size * each : size * each + size] for each in numbers)


def _decoded(keys: bytes, values: bytes) -> Expiries:
    found = {}
    pairs = zip(_KEY.iter_unpack(keys), _VALUE.iter_unpack(values), strict=True)
    for (bits, number, packed), (expiry, _) in pairs:
        family = FAMILY_OF[number]
        address = int.from_bytes(packed) >> UNUSED_BITS[family]
        found[Prefix(family, address, bits - _FAMILY_BITS)] = expiry
    return found
