"""A dynamic set in a program's maps."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from xdpp.runtime.datapaths.sets import DynamicSet, layout_of
from xdpp.runtime.datapaths.xdp.sets.layout_1 import FirstMaps
from xdpp.runtime.datapaths.xdp.sets.maps import SetMaps
from xdpp.runtime.linux.clock import coarse_time

if TYPE_CHECKING:
    from xdpp.runtime.datapaths.xdp.instance import Instance


class LiveSet(DynamicSet):
    def __init__(self, instance: Instance, name: str, clock: Callable[[], int] = coarse_time):
        self.layout = layout_of(name, instance.manifest.program.dynamic_sets)
        is_first = instance.manifest.program.layout == 1
        self.maps = (
            FirstMaps(instance, self.layout) if is_first else SetMaps(instance, self.layout, clock)
        )
        super().__init__(name, self.layout.size, self.maps, clock)

    def losses(self) -> tuple[int, int] | tuple[None, None]:
        return self.maps.losses()

    def settle(self) -> None:
        self.maps.settle()
