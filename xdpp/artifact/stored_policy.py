"""A policy as two files of a build, so that a host can diff and explain it without its source.

One is JSON, in which each object names its class under `is`. So the names of the model's classes
and fields are part of the build format. The other holds the bounds of the large sets.
"""

import json
import os
from dataclasses import fields, is_dataclass, replace
from enum import Enum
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
    tree = writer.encode(replace(checked, tests=(), assertions=()))
    return json.dumps(tree, separators=(",", ":")).encode(), bytes(writer.bounds)


def load_policy(text: bytes, bounds: bytes) -> Policy:
    large: dict[int, Ranges] = {}

    def decode(node: dict[str, Any]) -> Any:
        match node.pop("is"), node:
            case "Ranges", {"bounds": listed}:
                return Ranges(listed)
            case "Ranges", {"start": start, "count": count, "width": width}:
                if start not in large:
                    large[start] = _unpack(bounds[start : start + count * width], width)
                return large[start]
            case "Field", {"name": name}:
                return _FIELDS[name]
            case "bytes", {"hex": digits}:
                return bytes.fromhex(digits)
            case "dict", {"items": items}:
                return dict(items)
            case kind, _:
                frozen = {key: tuple(v) if isinstance(v, list) else v for key, v in node.items()}
                return _CLASSES[kind](**frozen)

    loaded: Policy = json.loads(text, object_hook=decode)
    return loaded


class _Writer:
    def __init__(self, folder: str) -> None:
        self.bounds = bytearray()
        self._folder = folder
        self._places: dict[Ranges, dict[str, int]] = {}

    def encode(self, value: Any) -> Any:
        match value:
            case Enum():
                return {"is": type(value).__name__, "value": value.value}
            case None | int() | str():
                return value
            case tuple():
                return [self.encode(each) for each in value]
            case Ranges():
                return {"is": "Ranges", **self._place(value)}
            case Field():
                return {"is": "Field", "name": repr(value)}
            case Span(path, line):
                return {"is": "Span", "path": path.removeprefix(self._folder), "line": line}
            case bytes():
                return {"is": "bytes", "hex": value.hex()}
            case dict():
                return {"is": "dict", "items": self.encode(tuple(value.items()))}
        given = ((each, getattr(value, each.name)) for each in fields(value))
        return {"is": type(value).__name__} | {
            each.name: self.encode(part)
            for each, part in given
            if part is not None or each.default is not None
        }

    def _place(self, values: Ranges) -> dict[str, Any]:
        bounds = values.bounds
        if len(bounds) <= _MOST_BOUNDS_IN_LINE:
            return {"bounds": bounds.tolist()}
        if values not in self._places:
            width = _WIDE if bounds.dtype == object else _NARROW
            self._places[values] = {"start": len(self.bounds), "count": len(bounds), "width": width}
            if width == _NARROW:
                self.bounds += bounds.astype("<i8").tobytes()
            else:
                self.bounds += b"".join(int(each).to_bytes(_WIDE, "little") for each in bounds)
        return self._places[values]


def _unpack(data: bytes, width: int) -> Ranges:
    if width == _NARROW:
        return Ranges(np.frombuffer(data, "<i8"))
    pieces = (data[start : start + width] for start in range(0, len(data), width))
    return Ranges(np.array([int.from_bytes(each, "little") for each in pieces], dtype=object))
