"""A dynamic set in a program's maps."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from xdpp.runtime.datapaths.sets import DynamicSet, layout_of
from xdpp.runtime.datapaths.xdp.set_maps import EditedMaps
from xdpp.runtime.datapaths.xdp.set_maps_v1 import FirstMaps
from xdpp.runtime.linux.clock import coarse_time

if TYPE_CHECKING:
    from xdpp.runtime.datapaths.xdp.instance import Instance


class LiveSet(DynamicSet):
    def __init__(self, instance: Instance, name: str, clock: Callable[[], int] = coarse_time):
        self.layout = layout_of(name, instance.manifest.program.dynamic_sets)
        kind = FirstMaps if instance.manifest.program.layout == 1 else EditedMaps
        self.maps = kind(instance, self.layout)
        super().__init__(name, self.layout.size, self.maps, clock)

    def losses(self) -> tuple[int, int] | tuple[None, None]:
        return self.maps.losses()
