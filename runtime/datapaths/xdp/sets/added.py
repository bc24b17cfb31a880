"""The packet path's entries. Only BPF code can take their lock, so a program edits them."""

import struct
from collections.abc import Iterable, Iterator
from itertools import islice

from xdpp.artifact.set_layout import MOST_EDITS, NODE_BYTES
from xdpp.model.prefix import Prefix
from xdpp.runtime.datapaths.xdp.sets.index import Index
from xdpp.runtime.datapaths.xdp.sets.keys import FAMILY_OF, UNUSED_BITS, halves, hash_of
from xdpp.runtime.linux.bpf.handles import Program
from xdpp.runtime.state.expiries import Expiries

_NODE = struct.Struct("<QQQHH4x")
_WAYS = 8
_XDP_PASS = 2


class Added:
    def __init__(self, index: Index, editor: Program, number: int) -> None:
        self._index, self._editor, self._frame = index, editor, struct.pack("<Q6x", number)

    def read(self) -> Expiries:
        """A flood may reuse a node while it is copied. So one counts only if two copies agree."""
        nodes = self._index.view(self._index.shape.nodes)[: self._index.used * NODE_BYTES]
        first, second = bytes(nodes), bytes(nodes)
        found = {}
        for one, other in zip(_NODE.iter_unpack(first), _NODE.iter_unpack(second), strict=True):
            expiry, high, low, number, length = one
            if expiry and (one == other or (other[0] and one[1:] == other[1:])):
                family = FAMILY_OF[number]
                found[Prefix(family, (high << 64 | low) >> UNUSED_BITS[family], length)] = expiry
        return found

    def find(self, prefixes: Iterable[Prefix]) -> Expiries:
        return dict(self._search(prefixes)) if self._index.held else {}

    def edit(self, edits: Iterable[tuple[Prefix, int]]) -> None:
        """An expiry of zero removes one."""
        packed = (_NODE.pack(t, *halves(each), each.family, each.length) for each, t in edits)
        while batch := list(islice(packed, MOST_EDITS)):
            self._run(batch)

    def trim(self) -> None:
        if self._index.held:
            self._run([])

    def _search(self, prefixes: Iterable[Prefix]) -> Iterator[tuple[Prefix, int]]:
        """`find_node` of added.h."""
        memory, shape, seed = self._index.memory, self._index.shape, self._index.seed
        places, bits = self._index.view(shape.places).cast("I"), shape.bits - 3
        for prefix in prefixes:
            high, low = halves(prefix)
            mixed = hash_of(seed, high, low)
            tag = bytes([((mixed >> 10 & 0xFFFF) * 255 >> 16) + 1])
            for bucket in (mixed >> 64 - bits, 1 << bits | mixed >> 64 - 2 * bits & 2**bits - 1):
                start = shape.tags.start + bucket * _WAYS
                end = start + _WAYS
                while start := memory.find(tag, start, end) + 1:
                    place = shape.nodes.start + NODE_BYTES * places[start - 1 - shape.tags.start]
                    expiry, *key = _NODE.unpack_from(memory, place)
                    if expiry and key == [high, low, prefix.family, prefix.length]:
                        yield prefix, expiry

    def _run(self, batch: list[bytes]) -> None:
        edits = struct.pack("<QQ", len(batch), 0) + b"".join(batch)
        self._index.view(self._index.shape.edits)[: len(edits)] = edits
        while self._editor.run(self._frame).action != _XDP_PASS:
            pass
