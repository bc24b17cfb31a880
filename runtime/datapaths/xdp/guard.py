"""A tiny program that runs one policy until a deadline and another after it, with no process.

It is assembled here, because a host may have no compiler, and a build for iptables has no object.
"""

from __future__ import annotations

import json
import struct
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from xdpp.artifact.formats import Format, from_json, to_json
from xdpp.runtime.linux.bpf.handles import FIRST, Map, Program, pin_all
from xdpp.runtime.linux.bpf.library import ffi, libbpf
from xdpp.runtime.linux.clock import coarse_time

_PROGRAM_ARRAY = 3
_COPY, _SET, _SET_WIDE, _SKIP_IF_BELOW, _CALL, _EXIT = 0xBF, 0xB7, 0x18, 0xAD, 0x85, 0x95
_COARSE_TIME, _TAIL_CALL, _IS_A_MAP, _XDP_PASS = 160, 12, 1, 2
_TRIAL, _FALLBACK = 0, 1


@dataclass(frozen=True)
class _Record:
    FORMAT = Format()

    trial: int | None  # the ids of the programs
    fallback: int | None
    deadline: int


@dataclass(frozen=True)
class Guard:
    """Where a side has no program, packets pass."""

    program: Program
    maps: dict[str, Map]

    @staticmethod
    def load(trial: Program | None, fallback: Program | None, deadline: int) -> Guard:
        sides = Map(libbpf().bpf_map_create(_PROGRAM_ARRAY, b"xdpp_sides", 4, 4, 2, ffi.NULL))
        program = Program.assembled("xdpp_guard", _assemble(sides, deadline))
        for place, side in ((_TRIAL, trial), (_FALLBACK, fallback)):
            if side:
                sides.put(struct.pack("<I", place), struct.pack("<I", side.fd))
        record = _Record(trial.id if trial else None, fallback.id if fallback else None, deadline)
        held = Map.holding("xdpp_record", json.dumps(to_json(record)).encode())
        return Guard(program, {"sides": sides, "record": held})

    @staticmethod
    def open(folder: Path) -> Guard:
        maps = {name: Map.open(folder / name) for name in ("sides", "record")}
        return Guard(Program.open(folder / "program"), maps)

    def pin(self, folder: Path) -> None:
        """The kernel empties a table of programs that is neither open nor pinned."""
        pin_all(folder, {**self.maps, "program": self.program})

    @property
    def remaining(self) -> int:
        return max(self._record.deadline - coarse_time(), 0)

    def side(self, *, on_trial: bool) -> int | None:
        """The id of its program."""
        return self._record.trial if on_trial else self._record.fallback

    @cached_property
    def _record(self) -> _Record:
        return from_json(_Record, json.loads(self.maps["record"].get(FIRST)), "the running policy")


def _assemble(sides: Map, deadline: int) -> bytes:
    """bpf_tail_call(ctx, &sides, now < deadline ? TRIAL : FALLBACK); return XDP_PASS;"""

    def step(code: int, target: int = 0, source: int = 0, skip: int = 0, value: int = 0) -> bytes:
        return struct.pack("<BBhI", code, source << 4 | target, skip, value)

    def set_wide(target: int, value: int, kind: int = 0) -> bytes:
        return step(_SET_WIDE, target, kind, value=value % 2**32) + step(0, value=value >> 32)

    return b"".join(
        [
            step(_COPY, 6, 1),
            step(_CALL, value=_COARSE_TIME),
            set_wide(1, deadline),
            step(_SET, 3, value=_TRIAL),
            step(_SKIP_IF_BELOW, 0, 1, skip=1),
            step(_SET, 3, value=_FALLBACK),
            step(_COPY, 1, 6),
            set_wide(2, sides.fd, _IS_A_MAP),
            step(_CALL, value=_TAIL_CALL),
            step(_SET, 0, value=_XDP_PASS),
            step(_EXIT),
        ]
    )
