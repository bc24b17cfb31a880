"""What a `file` clause asks for, and what reading it gave."""

from dataclasses import dataclass

from xdpp.common.diagnostics import Span
from xdpp.model.addresses import AddressSet

Key = str | int  # a CSV header or JSON key, or a column number from 1


@dataclass(frozen=True)
class Filter:
    """One `where KEY OP VALUE`."""

    key: Key
    operator: str  # ==, !=, <, <=, > or >=
    value: str | int | float
    span: Span


@dataclass(frozen=True)
class ListRequest:
    path: str  # as messages show it
    span: Span  # the clause
    field: Key | None = None
    filters: tuple[Filter, ...] = ()
    minimum: int = 0
    lenient: bool = False

    @property
    def keys(self) -> list[Key]:
        return [key for key in (self.field, *(t.key for t in self.filters)) if key is not None]


@dataclass(frozen=True)
class AddressList:
    request: ListRequest
    addresses: AddressSet
    entries: int
    shape: str  # how it was read, for a person: "CSV, column 2 (address)"
