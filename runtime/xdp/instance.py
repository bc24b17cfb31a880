"""A build, loaded into the kernel: its program, its maps, and a record of what they are."""

from __future__ import annotations

import json
import secrets
import struct
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from xdpp.formats import PROGRAM, read_manifest
from xdpp.runtime.bpf.handles import FIRST, Link, Map, Program, pin_all
from xdpp.runtime.bpf.objects import load_programs
from xdpp.runtime.build import Build, Manifest
from xdpp.runtime.forwarding.loader import Wiring
from xdpp.runtime.interfaces import Interface
from xdpp.runtime.xdp.macs import fill_table, macs_in, new_table, own_macs

_COARSE_CLOCK = 6
_CONFIG = struct.Struct("<QQIIII")  # `config` in host.h
_MACS_IN_CONFIG = 8  # in layout 1, which has no table of them
_LARGEST_WINDOW_SCALE = 14
_TRACE = "trace_"  # starts the name of a pinned tracing link
_EDITOR = "editor_of_"  # and that of a program that edits a dynamic set


@dataclass(frozen=True)
class Instance:
    program: Program
    maps: dict[str, Map]
    editors: dict[str, Program]
    traces: dict[str, Link] = field(default_factory=dict)

    @staticmethod
    def load(
        build: Build,
        *,
        seed: int | None = None,
        interfaces: Sequence[Interface] = (),
        shared: Mapping[str, Map] | None = None,
        is_replay: bool = False,
    ) -> Instance:
        """`shared` maps keep their contents, which were hashed with `seed`."""
        seed = secrets.randbits(64) if seed is None else seed
        xdp = build.manifest["xdp"]
        tick = round(time.clock_getres(_COARSE_CLOCK) * 10**9)
        mtu = min((interface.mtu for interface in interfaces), default=1500)
        config = _CONFIG.pack(seed, tick, is_replay, mtu, *_window_scaling())
        given = dict(shared or {})
        indexes = [interface.index for interface in interfaces]
        sends_cookies = not is_replay and any(r["role"] == "cookie" for r in xdp["meter_regions"])
        macs = own_macs(indexes) if sends_cookies else []
        if xdp["layout"] == 1:
            macs = macs[:_MACS_IN_CONFIG]
            config += b"".join(mac + bytes(2) for mac in macs).ljust(8 * _MACS_IN_CONFIG, b"\0")
        elif sends_cookies:
            given["outside"] = new_table(macs)
        data = {".rodata.config": config}
        if tables := build.files[xdp["tables"]]:
            data[".bss"] = tables
        wiring = Wiring(build, interfaces, is_replay=is_replay) if "forwarding" in xdp else None
        given |= wiring.maps if wiring else {}
        programs, maps = load_programs(build.files[xdp["object"]], data, given)
        if wiring:
            wiring.connect(maps)
        record = {
            "build": build.id,
            "seed": seed,
            "loaded_at": time.time(),
            "manifest": build.manifest,
            **({"forwarding": wiring.record} if wiring else {}),
        }
        if sends_cookies:
            record |= {"ifindexes": indexes, "macs": [mac.hex(":") for mac in macs]}
        maps["record"] = Map.holding("xdpp_record", json.dumps(PROGRAM.stamp(record)).encode())
        return Instance(programs.pop("xdpp"), maps, programs, wiring.links if wiring else {})

    @staticmethod
    def open(folder: Path) -> Instance:
        """The tracing links stay unopened, so that only their pins keep them."""
        others = ("program", _TRACE, _EDITOR)
        maps = {p.name: Map.open(p) for p in folder.iterdir() if not p.name.startswith(others)}
        editors = {pin.name: Program.open(pin) for pin in folder.glob(f"{_EDITOR}*")}
        return Instance(Program.open(folder / "program"), maps, editors)

    def pin(self, folder: Path) -> None:
        traces = {_TRACE + name: link for name, link in self.traces.items()}
        pin_all(folder, {**self.maps, **self.editors, **traces, "program": self.program})

    @cached_property
    def record(self) -> dict[str, Any]:
        record = PROGRAM.read(json.loads(self.maps["record"].get(FIRST)), "the running policy")
        return record | {"manifest": read_manifest(record["manifest"], "the running policy")}

    @property
    def manifest(self) -> Manifest:
        manifest: Manifest = self.record["manifest"]
        return manifest

    def has_stale_macs(self, interfaces: Sequence[Interface]) -> bool:
        """Whether it sends cookies, and for other MACs than the interfaces now receive for."""
        if "macs" not in self.record:
            return False
        if "outside" in self.maps:
            held = macs_in(self.maps["outside"])
        else:
            held = {bytes.fromhex(mac.replace(":", "")) for mac in self.record["macs"]}
        return held != set(self._own_macs(interfaces))

    def refresh_macs(self, interfaces: Sequence[Interface]) -> None:
        """Leaves a program of layout 1 as it is: only a new load changes its MACs."""
        if "macs" in self.record and "outside" in self.maps:
            fill_table(self.maps["outside"], self._own_macs(interfaces))

    def _own_macs(self, interfaces: Sequence[Interface]) -> list[bytes]:
        """It may run on more interfaces than the caller asks about."""
        return own_macs({*self.record["ifindexes"], *(each.index for each in interfaces)})


def coarse_time() -> int:
    """The program's CLOCK_COARSE."""
    return time.clock_gettime_ns(_COARSE_CLOCK)


def _window_scaling() -> tuple[int, int]:
    """The scale that a listener will pick, and the `tcp_rmem` behind it; zeros if unknown."""
    try:
        receive_buffer = int(Path("/proc/sys/net/ipv4/tcp_rmem").read_text().split()[2])
        largest = max(receive_buffer, int(Path("/proc/sys/net/core/rmem_max").read_text()))
    except OSError:
        return 0, 0
    return min(max(largest.bit_length() - 16, 0), _LARGEST_WINDOW_SCALE), receive_buffer
