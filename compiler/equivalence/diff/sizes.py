"""Counts the addresses, ports and so on that occur among the packets of a change.

Those packets are what the earlier rules leave of a set, which can be too large to build. So take
one of them, and vary only the field: few rules meet that line, and all that they leave of it
counts. Then seek a packet with a value not yet counted, until there is none.
"""

from collections.abc import Collection
from typing import NamedTuple

from xdpp.compiler.symbolic.bdd import OPTIONAL_STEPS, OutOfBudget, Packets, Point
from xdpp.compiler.symbolic.reachability import Above
from xdpp.compiler.symbolic.space import Space
from xdpp.compiler.symbolic.well_formed import presence
from xdpp.compiler.symbolic.witness import typical_point
from xdpp.model.difference import MEASURED, Size
from xdpp.model.fields import PROTO, Field


class Region(NamedTuple):
    """The packets of a set that get past some obstacles, and one of them."""

    space: Space
    packets: Packets
    point: Point
    obstacles: tuple[Above, ...] = ()


class Ruler:
    def __init__(self) -> None:
        self._steps_left = OPTIONAL_STEPS

    def measure(self, region: Region, tested: Collection[Field]) -> Size | None:
        """In the fields that describe it, or else in sources. None if the budget does not reach."""
        names = {field.name for field in tested if field in MEASURED.values()}
        names |= {"src"} if names <= {PROTO.name} else set()
        bdd = region.space.bdd
        spent = bdd.spent
        bdd.renew_budget(max(self._steps_left // 2, 1))  # leaves some for the others
        try:
            counts = {k: _count(region, f) for k, f in MEASURED.items() if f.name in names}
        except OutOfBudget:
            return None
        finally:
            self._steps_left -= bdd.spent - spent
        return {key: count for key, count in counts.items() if count}


def _count(region: Region, field: Field) -> int:
    space, packets, point, obstacles = region
    bdd, axis = space.bdd, space.axes[field]
    own = bdd.intersection(bdd.variables[n] for n in axis.variables)
    others = bdd.intersection(bdd.variables).exists(own)
    left, counted = packets & space.real & space.of(presence(field)), bdd.nothing
    while left.satisfiable():
        line, box = left & point.cube.exists(own), space.box_at(point.bits)
        del box[field]
        stopped = bdd.union(e.reach.matches[n] for e in obstacles for n in e.stopping(line, box))
        counted |= (line & ~stopped).exists(others)
        if (left := left & ~counted & ~stopped).satisfiable():
            # Where there are searches, not every point stands for a packet.
            point = typical_point(space, left) if space.searches else bdd.point(left, point.bits)
    return axis.size(counted)
