"""The three maps of one dynamic set, as templates/include/dynamic.h lays them out."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from xdpp.model.prefix import Prefix
from xdpp.runtime.datapaths.sets import Owned
from xdpp.runtime.datapaths.xdp.sets.added import Added
from xdpp.runtime.datapaths.xdp.sets.index import INHERITED_LENGTHS, Index
from xdpp.runtime.datapaths.xdp.sets.keys import MAP_KINDS, sought
from xdpp.runtime.datapaths.xdp.sets.listed import Listed
from xdpp.runtime.state.expiries import Expiries

if TYPE_CHECKING:
    from xdpp.artifact.xdp import MapLayout
    from xdpp.runtime.datapaths.xdp.instance import Instance


class SetMaps:
    def __init__(self, instance: Instance, layout: MapLayout, clock: Callable[[], int]) -> None:
        index, hosts, trie = (instance.maps[f"{kind}_of_{layout.map}"] for kind in MAP_KINDS)
        editor = instance.programs[f"editor_of_{layout.group}"]
        self._layout, self._index = layout, Index(index.memory, layout.hint_bits - 1)
        self._added = Added(self._index, editor, layout.number or 0)
        self._listed = Listed(self._index, hosts, trie, clock)

    def start(self, seed: int, added: Expiries) -> None:
        """Sets up new maps, before any program runs on them, with the packet path's entries."""
        self._index.seed, self._index.size = seed, self._layout.size
        self.take_in(added)

    def take_in(self, added: Expiries) -> None:
        """Adds entries as the packet path's own."""
        added = sought(added, self._layout.lengths, self._index.memory, INHERITED_LENGTHS)
        self._added.edit(sorted(added.items(), key=lambda item: item[1]))

    def losses(self) -> tuple[int, int]:
        return self._index.evictions, self._index.refusals

    def read(self) -> Owned:
        return self._added.read(), self._listed.read()

    def find(self, prefixes: Iterable[Prefix]) -> Owned:
        wanted = list(prefixes)
        return self._added.find(wanted), self._listed.find(wanted)

    def count_listed(self, now: int) -> int:
        return self._listed.count(now)

    def write_listed(self, before: Expiries, after: Expiries) -> None:
        self._listed.write(before, after)

    def settle(self) -> None:
        self._listed.settle()

    def remove_added(self, prefixes: Iterable[Prefix]) -> None:
        self._added.edit((prefix, 0) for prefix in prefixes)

    def trim(self, now: int) -> None:
        self._added.trim()
