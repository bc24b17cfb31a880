"""Packets as columns, so that a test of them all is one array operation."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from xdpp.commands.suggest.sampling import Arrival
from xdpp.model import conditions as c, fields
from xdpp.model.fields import Field
from xdpp.model.packet import USUAL_REACH
from xdpp.model.policy import Policy
from xdpp.reference.interpreter import Interpreter

Mask = NDArray[np.bool_]  # some of a table's packets
Column = NDArray[np.int64]

ABSENT = -1
WIDTH = 64  # bytes of payload that are tried at fixed offsets


class Table:
    def __init__(self, arrivals: Sequence[Arrival]) -> None:
        self.arrivals = arrivals
        self.packets = [each.packet for each in arrivals]
        self.payloads = [each.payload[:USUAL_REACH] for each in self.packets]
        self.source = _numbered((each.family, each.src) for each in self.packets)
        self.flow = _numbered((p.src, p.dst, p.proto, p.sport, p.dport) for p in self.packets)
        self.nothing: Mask = np.zeros(len(arrivals), bool)
        self._columns: dict[Field, Column] = {}
        self._masks: dict[c.Condition, Mask] = {}

    def __getitem__(self, field: Field) -> Column:
        if field not in self._columns:
            values = (ABSENT if each is None else each for each in map(field.read, self.packets))
            self._columns[field] = np.fromiter(values, np.int64)
        return self._columns[field]

    @cached_property
    def visible(self) -> Column:
        """The bytes of each payload that are at hand."""
        return np.fromiter(map(len, self.payloads), np.int64)

    @cached_property
    def octets(self) -> NDArray[np.int16]:
        """A row for the start of each payload."""
        joined = b"".join(each[:WIDTH].ljust(WIDTH) for each in self.payloads)
        rows = np.frombuffer(joined, np.uint8).reshape(-1, WIDTH).astype(np.int16)
        rows[np.arange(WIDTH) >= self.visible[:, None]] = ABSENT
        return rows

    @cached_property
    def content(self) -> Column:
        """Equal for payloads that read alike. Many protocols begin with a random ID."""
        texts = _numbered(each[4:36].lower() for each in self.payloads)
        return texts << 17 | self[fields.PAYLOAD_LENGTH] + 1

    def where(self, condition: c.Condition) -> Mask:
        if condition not in self._masks:
            self._masks[condition] = self._test(condition)
        return self._masks[condition]

    def pick(self, among: Mask) -> list[Arrival]:
        return list(compress(self.arrivals, among))

    def _test(self, condition: c.Condition) -> Mask:
        if isinstance(condition, c.In) and not condition.field.is_address:
            ranks = np.searchsorted(condition.values.listed(), self[condition.field], side="right")
            return (ranks % 2).astype(bool)
        if isinstance(condition, c.Payload):
            octets = self.octets[:, condition.offset : condition.end]
            return np.asarray((octets == list(condition.value)).all(1))
        if isinstance(condition, c.Contains):
            return np.fromiter(map(condition.is_in, self.payloads), bool)
        if isinstance(condition, c.Not):
            return ~self.where(condition.term)
        if isinstance(condition, c.And):
            return np.asarray(np.all([~self.nothing, *map(self.where, condition.terms)], axis=0))
        holds = Interpreter(Policy("", ())).holds
        return np.fromiter((holds(condition, each) for each in self.packets), bool)


def count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def share(part: Mask, whole: Mask) -> float:
    return count(part & whole) / max(count(whole), 1)


def distinct(column: Column, among: Mask) -> int:
    return len(np.unique(column[among]))


def commonest(values: NDArray[np.integer]) -> list[tuple[int, int]]:
    """Up to 16 values, each with its count."""
    found, counts = np.unique(values, return_counts=True)
    return [(int(found[n]), int(counts[n])) for n in np.argsort(-counts, kind="stable")[:16]]


def repeats(column: Column, among: Mask) -> Column:
    """For each packet, how many of `among` have its value."""
    found, counts = np.unique(column[among], return_counts=True)
    if not len(found):
        return np.zeros_like(column)
    places = np.searchsorted(found, column).clip(max=len(found) - 1)
    return np.where(found[places] == column, counts[places], 0)


def _numbered(keys: Iterable[Hashable]) -> Column:
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64)
