"""Typed records as JSON. Each kind that is stored has a version, and reads every earlier one.

To change a format, add a function that turns its last version into the new one.
"""

from collections.abc import Callable
from dataclasses import field, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from xdpp.common.errors import XdppError

Json = dict[str, Any]
# What `from_json` raises.
DAMAGE = ValueError, KeyError, TypeError, AttributeError, RecursionError

_PLAIN = frozenset((str, int, bool, NoneType))
_Record = TypeVar("_Record")
_Reader = Callable[[Any, str], Any]


class TooNew(XdppError):
    """A later xdpp wrote it."""


class Format:
    """A dataclass that has one as its `FORMAT` is stored with its version."""

    def __init__(self, *upgrades: Callable[[Json], Json]) -> None:
        self._upgrades = upgrades
        self.version = 1 + len(upgrades)

    def stamp(self, record: Json) -> Json:
        return {"format": self.version, **record}

    def read(self, record: Json, what: str) -> Json:
        """In today's version, and without its stamp. Raises ValueError if no xdpp wrote it."""
        rest = dict(record)
        found = rest.pop("format", None)
        if type(found) is not int or found < 1:
            raise ValueError(f"{what} has no format")
        if found > self.version:
            message = f"{what} has format {found}, and this xdpp reads up to {self.version}"
            raise TooNew(message, "upgrade xdpp on this host")
        for upgrade in self._upgrades[found - 1 :]:
            rest = upgrade(rest)
        return rest


def optional() -> Any:
    """A field that is left out of the JSON while it is None."""
    return field(default=None, metadata={"optional": True})


def to_json(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, list | tuple):
        return list(map(to_json, value))
    if isinstance(value, dict):
        return {key: to_json(each) for key, each in value.items()}
    if not is_dataclass(value):
        return value
    record = {
        name: to_json(part)
        for name, is_optional in _keys(cast(Any, type(value)))
        if (part := getattr(value, name)) is not None or not is_optional
    }
    return value.FORMAT.stamp(record) if hasattr(value, "FORMAT") else record


@cache
def _keys(kind: Any) -> list[tuple[str, bool]]:
    return [(each.name, bool(each.metadata)) for each in fields(kind)]


def from_json(kind: type[_Record], record: Json, what: str) -> _Record:
    """`what` names it, if it is too new."""
    made: _Record = _record_reader(cast(Any, kind))(record, what)
    return made


@cache
def _record_reader(kind: Any) -> _Reader:
    nested = {name: read for name, t in get_type_hints(kind).items() if (read := _reader(t))}
    form = getattr(kind, "FORMAT", None)

    def read_record(record: Json, what: str) -> Any:
        parts = form.read(record, what) if form else dict(record)
        for name in nested.keys() & parts.keys():
            parts[name] = parts[name] and nested[name](parts[name], what)
        return kind(**parts)

    return read_record


def _reader(kind: Any) -> _Reader | None:
    """None if JSON has such a value as it is."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return _reader(inner[0])
    if origin is list and (read := _reader(inner[0])):
        return lambda items, what: [read(each, what) for each in items]
    if origin is dict and (read_value := _reader(inner[1])):
        return lambda items, what: {key: read_value(each, what) for key, each in items.items()}
    return _record_reader(cast(Any, kind)) if is_dataclass(kind) else None
