"""The three maps of one dynamic set, as templates/include/dynamic.h lays them out."""

import struct
from array import array
from collections import Counter
from collections.abc import Iterable
from typing import Any

from xdpp.compiler.model.prefix import Family, Prefix
from xdpp.runtime.sets import Expiries
from xdpp.runtime.xdp.instance import Instance

MAP_KINDS = ("index", "entries", "prefixes")

_BY_PACKET, _BY_OPERATOR = 0, 1
_KEY = struct.Struct("<QQHHI")
_TRIE_KEY = struct.Struct("<II16s")
_TRIE_VALUE = struct.Struct("<QQ")
_WORD = struct.Struct("<Q")
_HEADER_BYTES, _HEAP_ITEM_BYTES = 128, 32
_HAS_HOSTS, _HAS_PREFIXES, _INHERITED_LENGTHS, _HAS_QUEUED, _QUEUED = 8, 12, 16, 24, 68
_MOST_INHERITED_LENGTHS = 4
_ALL_64 = 2**64 - 1
_FAMILIES = {family.value: family for family in Family}
_UNUSED_BITS = {family: 128 - family.bits for family in Family}


class SetMaps:
    def __init__(self, instance: Instance, layout: dict[str, Any]) -> None:
        index, self._entries, self._trie = (
            instance.maps[f"{k}_of_{layout['map']}"] for k in MAP_KINDS
        )
        self._index, self._lengths = index.memory, layout["lengths"]
        self._hint_bits: int = layout["hint_bits"]
        self._host_hints = _HEADER_BYTES + (2 << self._hint_bits)
        self._heap = self._host_hints + (1 << self._hint_bits)
        self._heap_end = self._heap + layout["size"] * _HEAP_ITEM_BYTES

    def start(self, seed: int, entries: Expiries) -> Expiries:
        """Sets up new maps, before any program runs on them, with the packet path's entries.

        Returns those of rare lengths, which the program would not look for.
        """
        _WORD.pack_into(self._index, 0, seed)
        sought = {}
        for offset, family in zip(
            (_INHERITED_LENGTHS, _INHERITED_LENGTHS + 4), Family, strict=True
        ):
            own = self._lengths[family.keyword]
            others = Counter(
                e.length for e in entries if e.family is family and e.length not in own
            )
            inherited = [length for length, _ in others.most_common(_MOST_INHERITED_LENGTHS)]
            self._index[offset : offset + len(inherited)] = bytes(
                length + 1 for length in inherited
            )
            sought[family] = own + inherited
        added = {each: t for each, t in entries.items() if each.length in sought[each.family]}
        self._entries.update({_key(each, _BY_PACKET): _WORD.pack(t) for each, t in added.items()})
        in_order = sorted(added, key=added.__getitem__)  # which makes a heap
        heap = b"".join(_WORD.pack(added[each]) + _key(each, _BY_PACKET) for each in in_order)
        self._index[self._heap : self._heap + len(heap)] = heap
        for hint, bit in self._hints(added):
            self._index[_HEADER_BYTES + 2 * hint] |= 1 << bit
            self._index[_HEADER_BYTES + 2 * hint + 1] += 1
        self._index[_HAS_QUEUED] = bool(added)
        struct.pack_into("<I", self._index, _QUEUED, len(added))
        return {each: t for each, t in entries.items() if each not in added}

    def read(self) -> tuple[Expiries, Expiries]:
        """The packet path's entries and the operator's, expired ones too."""
        owned: tuple[Expiries, Expiries] = ({}, {})
        for key, value in self._entries.items():
            high, low, number, length, owner = _KEY.unpack(key)
            family = _FAMILIES[number]
            prefix = Prefix(family, (high << 64 | low) >> _UNUSED_BITS[family], length)
            owned[owner][prefix] = int.from_bytes(value, "little")
        for key, value in self._trie.items():
            bits, number, address = _TRIE_KEY.unpack(key)
            family = _FAMILIES[number]
            prefix = Prefix(family, int.from_bytes(address) >> _UNUSED_BITS[family], bits - 32)
            owned[_BY_OPERATOR][prefix] = _TRIE_VALUE.unpack(value)[1]
        return owned

    def write_listed(self, before: Expiries, after: Expiries) -> None:
        """Changes the operator's entries. An address that stays is covered at every step."""
        (old_hosts, old_prefixes), (hosts, prefixes) = _split(before), _split(after)
        changed = {host: t for host, t in hosts.items() if old_hosts.get(host) != t}
        removed = old_hosts.keys() - hosts.keys()
        for hint, bit in self._hints(changed):
            self._index[self._host_hints + hint] |= 1 << bit
        self._index[_HAS_HOSTS] |= bool(hosts)
        self._index[_HAS_PREFIXES] |= bool(prefixes)
        if prefixes != old_prefixes:
            self._trie.update(dict(_trie_items(prefixes)))
        self._entries.delete(_key(host, _BY_OPERATOR) for host in removed)
        self._entries.update(
            {_key(host, _BY_OPERATOR): _WORD.pack(t) for host, t in changed.items()}
        )
        self._trie.delete(map(_trie_key, old_prefixes.keys() - prefixes.keys()))
        if removed and len(hosts) <= 8192 + 8 * len(removed):  # a stale hint only costs a lookup
            hints = bytearray(1 << self._hint_bits)
            for hint, bit in self._hints(hosts):
                hints[hint] |= 1 << bit
            self._index[self._host_hints : self._heap] = hints
        self._index[_HAS_HOSTS], self._index[_HAS_PREFIXES] = bool(hosts), bool(prefixes)
        expiries = array("Q", sorted(after.values(), reverse=True)).tobytes()
        expiries, start = expiries.ljust(8 * len(before), b"\0"), self._heap_end + _HEAP_ITEM_BYTES
        self._index[start : start + len(expiries)] = expiries

    def remove_added(self, prefixes: Iterable[Prefix]) -> None:
        """Makes entries of the packet path expire.

        Only the program may remove one, or reorder its heap. But a time in the heap is only a
        lower bound, so it is safe to zero one with its ancestors, and that place is reused first.
        """
        keys = [_key(prefix, _BY_PACKET) for prefix in prefixes]
        self._entries.overwrite(keys, bytes(_WORD.size))
        heap = memoryview(self._index)[self._heap : self._heap_end].cast("Q")
        times = heap[:: _HEAP_ITEM_BYTES // 8]
        if len(keys) > 64:
            places: Iterable[int] = range(len(times))
        else:
            found = (self._index.find(key, self._heap, self._heap_end) for key in keys)
            places = [(offset - self._heap) // _HEAP_ITEM_BYTES for offset in found if offset >= 0]
        for place in places:
            while place >= 0 and times[place]:
                times[place], place = 0, (place - 1) // 2

    def _hints(self, prefixes: Iterable[Prefix]) -> Iterable[tuple[int, int]]:
        (seed,) = _WORD.unpack_from(self._index)
        for prefix in prefixes:
            high, low = _halves(prefix)
            mixed = (seed ^ high) * 0x9E3779B97F4A7C15 & _ALL_64
            mixed = (mixed ^ mixed >> 32 ^ low) * 0xD6E8FEB86659FD93 & _ALL_64
            yield divmod(mixed >> 64 - 3 - self._hint_bits, 8)


def _split(entries: Expiries) -> tuple[Expiries, Expiries]:
    """Into single addresses and wider prefixes."""
    parts: tuple[Expiries, Expiries] = ({}, {})
    for prefix, expiry in entries.items():
        parts[prefix.length + _UNUSED_BITS[prefix.family] < 128][prefix] = expiry
    return parts


def _halves(prefix: Prefix) -> tuple[int, int]:
    address = prefix.address << _UNUSED_BITS[prefix.family]
    return address >> 64, address & _ALL_64


def _key(prefix: Prefix, owner: int) -> bytes:
    return _KEY.pack(*_halves(prefix), prefix.family, prefix.length, owner)


def _trie_key(prefix: Prefix) -> bytes:
    address = prefix.address << _UNUSED_BITS[prefix.family]
    return _TRIE_KEY.pack(32 + prefix.length, prefix.family, address.to_bytes(16))


def _trie_items(prefixes: Expiries) -> Iterable[tuple[bytes, bytes]]:
    around: list[tuple[tuple[Family, int], int]] = []  # each one's end, and its latest expiry
    for prefix in sorted(prefixes):
        while around and around[-1][0] < (prefix.family, prefix.address):
            around.pop()
        latest = max(prefixes[prefix], around[-1][1] if around else 0)
        around.append(((prefix.family, prefix.range.last), latest))
        yield _trie_key(prefix), _TRIE_VALUE.pack(latest, prefixes[prefix])
