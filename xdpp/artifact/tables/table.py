"""What every kind of table is made of."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

CACHE_LINE = 64


@dataclass(frozen=True)
class Array:
    """One member of the C struct that holds every table."""

    element: str
    role: str
    count: int
    data: bytes  # whole cache lines


@dataclass(frozen=True)
class Lookup:
    """A call of a function in tables.h, with its arrays and then its constants."""

    function: str
    arrays: tuple[Array, ...]
    constants: tuple[int, ...]
    weight: int
    gives_rank: bool = False  # how many edges lie at or below the value; odd means a member


@dataclass(frozen=True)
class Table:
    """A value is a member if any of the lookups finds it."""

    description: str
    argument: str  # the C type of the value
    lookups: tuple[Lookup, ...]

    @property
    def arrays(self) -> list[Array]:
        return [array for lookup in self.lookups for array in lookup.arrays]

    @property
    def size(self) -> int:
        return sum(len(array.data) for array in self.arrays)

    @property
    def weight(self) -> int:
        return sum(lookup.weight for lookup in self.lookups)


def array_of(element: str, role: str, items: NDArray[np.generic], element_size: int = 0) -> Array:
    data = items.tobytes()
    data += bytes(-len(data) % CACHE_LINE)
    return Array(element, role, len(data) // (element_size or items.itemsize), data)


def narrowest_array(role: str, numbers: NDArray[np.integer]) -> Array:
    size = next(size for size in (1, 2, 4) if int(numbers.max()) < 256**size)
    return array_of(f"u{8 * size}", role, numbers.astype(f"<u{size}"))
