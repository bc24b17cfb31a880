"""A policy as two files of a build, so that a host can diff and explain it without its source.

One is JSON, in which each object names its class under `is`. So the names of the model's classes
and fields are part of the build format. The other holds the bounds of the large sets.
"""

import json
import os
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from types import NoneType
from typing import Any

from xdpp.common.diagnostics import Span
from xdpp.common.lazy import np
from xdpp.model import conditions, policy
from xdpp.model.fields import FIELDS, Field
from xdpp.model.policy import Policy
from xdpp.model.ranges import Ranges

_CLASSES = {
    name: each
    for module in (conditions, policy)
    for name, each in vars(module).items()
    if isinstance(each, type) and (is_dataclass(each) or issubclass(each, Enum))
}
_FIELDS = {repr(each): each for each in FIELDS}
_MOST_BOUNDS_IN_LINE = 16
_NARROW, _WIDE = 8, 17  # bytes in a bound; the one after the last IPv6 address is 2 ** 128


def dump_policy(checked: Policy, folder: str) -> tuple[bytes, bytes]:
    """Without its tests and assertions, and with paths relative to `folder`."""
    writer = _Writer(os.path.join(folder, ""))
    text = writer.encode(replace(checked, tests=(), assertions=(), lets=None))
    return text.encode(), b"".join(writer.bounds)


def load_policy(text: bytes, bounds: bytes) -> Policy:
    @cache
    def placed(start: int, count: int, width: int) -> Ranges:
        return _unpack(bounds[start : start + count * width], width)

    def decode(node: dict[str, Any]) -> Any:
        kind = node.pop("is")
        if kind == "Field":
            return _FIELDS[node["name"]]
        if kind == "Ranges":
            return Ranges(node["bounds"]) if "bounds" in node else placed(**node)
        if kind == "bytes":
            return bytes.fromhex(node["hex"])
        if kind == "dict":
            return dict(node["items"])
        for key, value in node.items():
            if type(value) is list:
                node[key] = tuple(value)
        return _CLASSES[kind](**node)

    loaded: Policy = json.loads(text, object_hook=decode)
    return loaded


class _Writer:
    """Writes JSON as text, since a tree of it first would take three times as long."""

    def __init__(self, folder: str) -> None:
        self.bounds: list[memoryview] = []
        self._folder, self._size = folder, 0
        self._places: dict[Ranges, str] = {}
        self._writers: dict[type, Callable[[Any], str]] = {
            int: str,
            str: json.dumps,
            bool: lambda value: "true" if value else "false",
            NoneType: lambda _: "null",
            tuple: lambda items: f"[{','.join(map(self.encode, items))}]",
            dict: lambda items: f'{{"is":"dict","items":{self.encode(tuple(items.items()))}}}',
            bytes: lambda data: f'{{"is":"bytes","hex":"{data.hex()}"}}',
            Field: cache(lambda field: f'{{"is":"Field","name":"{field!r}"}}'),
            Ranges: self._ranges,
            Span: self._span,
        }

    def encode(self, value: Any) -> str:
        if not (write := self._writers.get(kind := type(value))):
            write = self._writers[kind] = self._writer_of(kind)
        return write(value)

    def _writer_of(self, kind: Any) -> Callable[[Any], str]:
        head = f'{{"is":"{kind.__name__}"'
        if issubclass(kind, Enum):
            return cache(lambda member: f'{head},"value":{json.dumps(member.value)}}}')
        names = [(each.name, each.default is not None) for each in fields(kind)]

        def write(record: Any) -> str:
            parts = [
                f',"{name}":{self.encode(part)}'
                for name, is_required in names
                if (part := getattr(record, name)) is not None or is_required
            ]
            return f"{head}{''.join(parts)}}}"

        return write

    def _span(self, span: Span) -> str:
        path = json.dumps(span.path.removeprefix(self._folder))
        return f'{{"is":"Span","path":{path},"line":{span.line}}}'

    def _ranges(self, values: Ranges) -> str:
        if (count := 2 * values.span_count) <= _MOST_BOUNDS_IN_LINE:
            return f'{{"is":"Ranges","bounds":[{",".join(map(str, values.listed()))}]}}'
        if values not in self._places:
            width = _WIDE if values.bounds.dtype == object else _NARROW
            place = f'"start":{self._size},"count":{count},"width":{width}'
            self._places[values] = f'{{"is":"Ranges",{place}}}'
            self.bounds.append(_pack(values, width))
            self._size += count * width
        return self._places[values]


def _pack(values: Ranges, width: int) -> memoryview:
    if width == _NARROW:
        return np.ascontiguousarray(values.bounds, "<i8").data
    return memoryview(b"".join(int(each).to_bytes(_WIDE, "little") for each in values.bounds))


def _unpack(data: bytes, width: int) -> Ranges:
    if width == _NARROW:
        return Ranges(np.frombuffer(data, "<i8"))
    pieces = (data[start : start + width] for start in range(0, len(data), width))
    return Ranges(np.array([int.from_bytes(each, "little") for each in pieces], dtype=object))
