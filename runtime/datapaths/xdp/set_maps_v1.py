"""A dynamic set in the first map layout, whose object file has no editor."""

import struct
from collections.abc import Iterable

from xdpp.model.prefix import Prefix
from xdpp.runtime.datapaths.sets import surplus
from xdpp.runtime.datapaths.xdp import set_maps
from xdpp.runtime.state.expiries import Expiries

_HAS_QUEUED, _QUEUED = 24, 68


class FirstMaps(set_maps.SetMaps):
    _entry = set_maps.WORD

    def start(self, seed: int, added: Expiries) -> None:
        super().start(seed, {})
        added = self._sought(added)
        self._entries.update(
            {
                set_maps.key_of(each, set_maps.BY_PACKET): set_maps.WORD.pack(t)
                for each, t in added.items()
            }
        )
        in_order = sorted(added, key=added.__getitem__)  # which makes a heap
        heap = b"".join(
            set_maps.WORD.pack(added[each]) + set_maps.key_of(each, set_maps.BY_PACKET)
            for each in in_order
        )
        self._index[self._heap : self._heap + len(heap)] = heap
        for hint, bit in self._hints(added):
            self._index[set_maps.HEADER_BYTES + 2 * hint] |= 1 << bit
            self._index[set_maps.HEADER_BYTES + 2 * hint + 1] += 1
        self._index[_HAS_QUEUED] = bool(added)
        struct.pack_into("<I", self._index, _QUEUED, len(added))

    def take_in(self, added: Expiries) -> None:
        """Forgets them: once the program runs, nothing else can add to its heap."""

    def remove_added(self, prefixes: Iterable[Prefix]) -> None:
        """Makes them expire.

        Only the program may remove one, or reorder its heap. But a time in the heap is only a
        lower bound, so it is safe to zero one with its ancestors, and that place is reused first.
        """
        keys = {set_maps.key_of(prefix, set_maps.BY_PACKET) for prefix in prefixes}
        self._entries.overwrite(keys, bytes(set_maps.WORD.size))
        heap = memoryview(self._index)[self._heap : self._heap_end]
        times = heap.cast("Q")[:: set_maps.HEAP_ITEM_BYTES // 8]
        items = enumerate(struct.iter_unpack("8x24s", heap)) if keys else ()
        for place in [place for place, (key,) in items if key in keys]:
            while place >= 0 and times[place]:
                times[place], place = 0, (place - 1) // 2

    def trim(self, now: int) -> None:
        self.remove_added(surplus(self._size, self.read(), now))
