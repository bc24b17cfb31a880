"""The little of a program's record that an edit of a set needs, in a map of its own.

The whole record grows with the policy, and its classes take longer to import than an edit takes.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

from xdpp.runtime.linux.bpf.handles import FIRST, Handle, Map, Program, attached_programs
from xdpp.runtime.linux.clock import coarse_time

if TYPE_CHECKING:
    from xdpp.runtime.datapaths.xdp.instance import Instance

MAP = "outline"
_VERSION = 1  # raise it when MapLayout changes: the whole record serves for any other
_GUARD_VERSION = 1


class _Pinned:
    """Opens only those that are asked for, since a policy may have thousands."""

    def __init__(self, kind: type[Handle], folder: Path) -> None:
        self._kind, self._folder = kind, folder

    def __getitem__(self, name: str) -> Handle:
        return self._kind.open(self._folder / name)


def holding(build: str, seed: int, layout: int, sets: Sequence[Mapping[str, object]]) -> Map:
    outline = {"format": _VERSION, "build": build, "seed": seed, "layout": layout, "sets": sets}
    return Map.holding("xdpp_outline", json.dumps(outline).encode())


def running(root: Path, ifindex: int, set_name: str) -> list[Instance]:
    """The interface's program; in a trial, that and then any confirmed one. Each knows only what
    a LiveSet asks of it. Empty unless all have the set, and an outline that says so."""
    folders = [root / "programs" / str(each) for each in _program_ids(root, ifindex)]
    found = [each for folder in folders if (each := _open(folder, set_name))]
    return found if len(found) == len(folders) else []


def _program_ids(root: Path, ifindex: int) -> list[int]:
    attached = list(attached_programs(ifindex).values())[:1]
    if not attached or not (path := root / "guards" / str(attached[0]) / "record").exists():
        return attached
    guard = _read(path)
    if (
        guard["format"] != _GUARD_VERSION
        or not guard["trial"]
        or guard["deadline"] <= coarse_time()
    ):
        return []
    return list(filter(None, (guard["trial"], guard["fallback"])))


def _open(folder: Path, set_name: str) -> Instance | None:
    if not (folder / MAP).exists() or (outline := _read(folder / MAP))["format"] != _VERSION:
        return None
    if not (sets := [SimpleNamespace(**e) for e in outline["sets"] if e["name"] == set_name]):
        return None
    maps, programs = _Pinned(Map, folder), _Pinned(Program, folder)
    manifest = SimpleNamespace(program=SimpleNamespace(layout=outline["layout"], dynamic_sets=sets))
    record = SimpleNamespace(build=outline["build"], seed=outline["seed"])
    parts = SimpleNamespace(maps=maps, programs=programs, manifest=manifest, record=record)
    return cast("Instance", parts)


def _read(path: Path) -> Any:
    return json.loads(Map.open(path).get(FIRST))
