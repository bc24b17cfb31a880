"""The three maps of one dynamic set, as templates/include/dynamic.h lays them out."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from array import array
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from xdpp.model.prefix import Family, Prefix
from xdpp.runtime.state.expiries import Expiries

if TYPE_CHECKING:
    from xdpp.artifact.xdp import MapLayout
    from xdpp.runtime.datapaths.xdp.instance import Instance

MAP_KINDS = ("index", "entries", "prefixes")
BY_PACKET, _BY_OPERATOR = 0, 1
WORD = struct.Struct("<Q")
HEADER_BYTES, HEAP_ITEM_BYTES = 128, 32

_KEY = struct.Struct("<QQHHI")
_TRIE_KEY = struct.Struct("<II16s")
_TRIE_VALUE = struct.Struct("<QQ")
_HAS_HOSTS, _HAS_PREFIXES, _INHERITED_LENGTHS, _LOSSES = 8, 12, 16, 72
_MOST_INHERITED_LENGTHS, _MOST_EDITS = 4, 256
_XDP_PASS = 2
_ALL_64 = 2**64 - 1
_FAMILIES = {family.value: family for family in Family}
_UNUSED_BITS = {family: 128 - family.bits for family in Family}


class SetMaps(ABC):
    """What every layout has alike: the reading, and the operator's entries."""

    _entry: struct.Struct  # a value of the hash table, which starts with the expiry

    def __init__(self, instance: Instance, layout: MapLayout) -> None:
        maps = (instance.maps[f"{kind}_of_{layout.map}"] for kind in MAP_KINDS)
        index, self._entries, self._trie = maps
        self._index, self._lengths = index.memory, layout.lengths
        self._size: int = layout.size
        self._hint_bits: int = layout.hint_bits
        self._host_hints = HEADER_BYTES + (2 << self._hint_bits)
        self._heap = self._host_hints + (1 << self._hint_bits)
        self._heap_end = self._heap + self._size * HEAP_ITEM_BYTES
        self._listed_expiries = self._heap_end + HEAP_ITEM_BYTES

    def start(self, seed: int, added: Expiries) -> None:
        """Sets up new maps, before any program runs on them, with the packet path's entries."""
        WORD.pack_into(self._index, 0, seed)
        self.take_in(added)

    @abstractmethod
    def take_in(self, added: Expiries) -> None:
        """Adds entries as the packet path's own."""

    @abstractmethod
    def remove_added(self, prefixes: Iterable[Prefix]) -> None: ...

    @abstractmethod
    def trim(self, now: int) -> None: ...

    def losses(self) -> tuple[int, int] | tuple[None, None]:
        """How many live entries were evicted, and how many additions refused."""
        return None, None

    def read(self) -> tuple[Expiries, Expiries]:
        """The packet path's entries and the operator's, expired ones too."""
        owned: tuple[Expiries, Expiries] = ({}, {})
        for key, value in self._entries.items():
            high, low, number, length, owner = _KEY.unpack(key)
            family = _FAMILIES[number]
            prefix = Prefix(family, (high << 64 | low) >> _UNUSED_BITS[family], length)
            owned[owner][prefix] = WORD.unpack_from(value)[0]
        for key, value in self._trie.items():
            bits, number, address = _TRIE_KEY.unpack(key)
            family = _FAMILIES[number]
            prefix = Prefix(family, int.from_bytes(address) >> _UNUSED_BITS[family], bits - 32)
            owned[_BY_OPERATOR][prefix] = _TRIE_VALUE.unpack(value)[1]
        return owned

    def find(self, prefixes: Iterable[Prefix]) -> tuple[Expiries, Expiries]:
        wanted, (added, listed) = set(prefixes), self.read()
        return {e: added[e] for e in wanted & added.keys()}, {
            e: listed[e] for e in wanted & listed.keys()
        }

    def count_listed(self, now: int) -> int:
        return sum(now < expiry for expiry in self.read()[1].values())

    def write_listed(self, before: Expiries, after: Expiries) -> None:
        """Changes the operator's entries. An address that stays is covered at every step."""
        held = self.read()[1]
        before, after = held, {e: t for e, t in held.items() if e not in before} | after
        (old_hosts, old_prefixes), (hosts, prefixes) = _split(before), _split(after)
        changed = {host: t for host, t in hosts.items() if old_hosts.get(host) != t}
        removed = old_hosts.keys() - hosts.keys()
        for hint, bit in self._hints(changed):
            self._index[self._host_hints + hint] |= 1 << bit
        self._index[_HAS_HOSTS] |= bool(hosts)
        self._index[_HAS_PREFIXES] |= bool(prefixes)
        if prefixes != old_prefixes:
            self._trie.update(dict(_trie_items(prefixes)))
        self._entries.delete(key_of(host, _BY_OPERATOR) for host in removed)
        packed = {key_of(host, _BY_OPERATOR): self._entry.pack(t) for host, t in changed.items()}
        self._entries.update(packed)
        self._trie.delete(map(_trie_key, old_prefixes.keys() - prefixes.keys()))
        if removed and len(hosts) <= 8192 + 8 * len(removed):  # a stale hint only costs a lookup
            hints = bytearray(1 << self._hint_bits)
            for hint, bit in self._hints(hosts):
                hints[hint] |= 1 << bit
            self._index[self._host_hints : self._heap] = hints
        self._index[_HAS_HOSTS], self._index[_HAS_PREFIXES] = bool(hosts), bool(prefixes)
        expiries = array("Q", sorted(after.values(), reverse=True)).tobytes()
        expiries, start = expiries.ljust(8 * len(before), b"\0"), self._listed_expiries
        self._index[start : start + len(expiries)] = expiries

    def _sought(self, added: Expiries) -> Expiries:
        """Has the program look for their lengths too, and leaves out those that it cannot."""
        sought = {}
        for number, family in enumerate(Family):
            start = _INHERITED_LENGTHS + number * _MOST_INHERITED_LENGTHS
            stored = self._index[start : start + _MOST_INHERITED_LENGTHS].rstrip(b"\0")
            known = [*self._lengths[family.keyword], *(each - 1 for each in stored)]
            new = Counter(e.length for e in added if e.family is family and e.length not in known)
            more = [length for length, _ in new.most_common(_MOST_INHERITED_LENGTHS - len(stored))]
            stored += bytes(length + 1 for length in more)
            self._index[start : start + len(stored)] = stored
            sought[family] = known + more
        return {each: t for each, t in added.items() if each.length in sought[each.family]}

    def _hints(self, prefixes: Iterable[Prefix]) -> Iterable[tuple[int, int]]:
        (seed,) = WORD.unpack_from(self._index)
        for prefix in prefixes:
            high, low = _halves(prefix)
            mixed = (seed ^ high) * 0x9E3779B97F4A7C15 & _ALL_64
            mixed = (mixed ^ mixed >> 32 ^ low) * 0xD6E8FEB86659FD93 & _ALL_64
            yield divmod(mixed >> 64 - 3 - self._hint_bits, 8)


class EditedMaps(SetMaps):
    """Only BPF code can take the heap's lock, so a small program edits the packet path's part."""

    _entry = struct.Struct("<Q8x")

    def __init__(self, instance: Instance, layout: MapLayout) -> None:
        super().__init__(instance, layout)
        self._editor = instance.programs[f"editor_of_{layout.map}"]
        self._edits = self._listed_expiries + (WORD.size << self._size.bit_length())

    def take_in(self, added: Expiries) -> None:
        self._edit(sorted(self._sought(added).items(), key=lambda item: item[1]))

    def remove_added(self, prefixes: Iterable[Prefix]) -> None:
        self._edit((prefix, 0) for prefix in prefixes)

    def trim(self, now: int) -> None:
        self._run([])

    def losses(self) -> tuple[int, int]:
        return struct.unpack_from("<QQ", self._index, _LOSSES)

    def _edit(self, edits: Iterable[tuple[Prefix, int]]) -> None:
        packed = (WORD.pack(expiry) + key_of(prefix, BY_PACKET) for prefix, expiry in edits)
        while batch := list(islice(packed, _MOST_EDITS)):
            self._run(batch)

    def _run(self, batch: list[bytes]) -> None:
        edits = struct.pack("<II", len(batch), 0) + b"".join(batch)
        self._index[self._edits : self._edits + len(edits)] = edits
        while self._editor.run(bytes(14)).action != _XDP_PASS:
            pass


def _split(entries: Expiries) -> tuple[Expiries, Expiries]:
    """Into single addresses and wider prefixes."""
    parts: tuple[Expiries, Expiries] = ({}, {})
    for prefix, expiry in entries.items():
        parts[prefix.length + _UNUSED_BITS[prefix.family] < 128][prefix] = expiry
    return parts


def _halves(prefix: Prefix) -> tuple[int, int]:
    address = prefix.address << _UNUSED_BITS[prefix.family]
    return address >> 64, address & _ALL_64


def key_of(prefix: Prefix, owner: int) -> bytes:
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
