"""A build, loaded into the kernel: its program, its maps, and a record of what they are."""

from __future__ import annotations

import json
import secrets
import socket
import struct
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from xdpp.artifact.build import Build
from xdpp.artifact.formats import Format, from_json, optional, to_json
from xdpp.artifact.manifest import Manifest
from xdpp.runtime.datapaths.xdp import outline
from xdpp.runtime.datapaths.xdp.forwarding.loader import Balancing, Wired, Wiring
from xdpp.runtime.datapaths.xdp.forwarding.pools import Pools
from xdpp.runtime.datapaths.xdp.forwarding.pools_1 import FirstPools
from xdpp.runtime.datapaths.xdp.macs import mac_table, own_macs
from xdpp.runtime.linux.bpf.handles import FIRST, Link, Map, Program, pin_all
from xdpp.runtime.linux.bpf.objects import load_programs
from xdpp.runtime.linux.clock import COARSE_CLOCK
from xdpp.runtime.linux.interfaces import Interface, find_interface

_CONFIG = struct.Struct("<QQIIII")  # `config` in host.h
_MACS_IN_CONFIG = 8  # in layout 1, which has no table of them
_LARGEST_WINDOW_SCALE = 14
_TRACE = "trace_"  # starts the name of a pinned tracing link
HOOK = "hook_"  # and that of a watcher's
_PROGRAMS = "editor_of_", "xdpp_"  # those of a dynamic set's editor, and of the tc programs


@dataclass(frozen=True)
class CookieLink:
    ifindexes: list[int]
    macs: list[str]
    mtu: int


@dataclass(frozen=True)
class ProgramRecord:
    FORMAT = Format()

    build: str
    seed: int
    loaded_at: float
    manifest: Manifest
    forwarding: Wired | None = optional()
    cookie_link: CookieLink | None = optional()


@dataclass(frozen=True)
class Instance:
    program: Program
    maps: dict[str, Map]
    programs: dict[str, Program]  # the others, by name
    traces: dict[str, Link] = field(default_factory=dict)

    @staticmethod
    def load(
        build: Build,
        *,
        seed: int | None = None,
        interfaces: Sequence[Interface] = (),
        shared: Mapping[str, Map] | None = None,
        is_replay: bool = False,
        has_watchers: bool = False,
        balancing: Balancing | None = None,
    ) -> Instance:
        """`shared` maps keep their contents, which were hashed with `seed`.

        A replay is told which packets are replies, and needs no watchers unless it tests them.
        """
        seed = secrets.randbits(64) if seed is None else seed
        xdp = build.manifest.program
        tick = round(time.clock_getres(COARSE_CLOCK) * 10**9)
        has_cookies = any(each.role == "cookie" for each in xdp.meter_regions)
        sends_cookies = not is_replay and bool(has_cookies or build.manifest.iptables.synproxy)
        link = _cookie_link(interfaces if sends_cookies else [])
        macs = list(map(bytes.fromhex, link.macs))
        config = _CONFIG.pack(seed, tick, is_replay, link.mtu, *_window_scaling())
        given = dict(shared or {})
        if xdp.layout == 1:
            slots = (mac + bytes(2) for mac in macs[:_MACS_IN_CONFIG])
            config += b"".join(slots).ljust(8 * _MACS_IN_CONFIG, b"\0")
        elif sends_cookies:
            given["outside"] = mac_table(macs)
        data = {".rodata.config": config}
        if tables := build.files[xdp.tables]:
            data[".bss"] = tables
        layout = xdp.forwarding
        wiring = Wiring(layout, interfaces, is_replay=is_replay) if layout else None
        given |= wiring.maps if wiring else {}
        programs, maps = load_programs(build.files[xdp.object], data, given)
        if xdp.exchanges and (has_watchers or not is_replay):
            watchers = build.files[xdp.exchanges.watchers]
            programs |= load_programs(watchers, {".rodata.config": config}, maps)[0]
        wired = wiring.connect(maps, build, balancing or Balancing()) if wiring else None
        programs |= wiring.programs if wiring else {}
        record = ProgramRecord(
            build.id, seed, time.time(), build.manifest, wired, link if sends_cookies else None
        )
        maps["record"] = Map.holding("xdpp_record", json.dumps(to_json(record)).encode())
        if sets := list(map(asdict, xdp.dynamic_sets)):
            maps[outline.MAP] = outline.holding(build.id, seed, xdp.layout, sets)
        return Instance(programs.pop("xdpp"), maps, programs, wiring.links if wiring else {})

    @staticmethod
    def open(folder: Path) -> Instance:
        """The tracing links stay unopened, so that only their pins keep them."""
        others = ("program", _TRACE, HOOK, *_PROGRAMS)
        maps = {p.name: Map.open(p) for p in folder.iterdir() if not p.name.startswith(others)}
        programs = {
            p.name: Program.open(p) for p in folder.iterdir() if p.name.startswith(_PROGRAMS)
        }
        return Instance(Program.open(folder / "program"), maps, programs)

    def pin(self, folder: Path) -> None:
        traces = {_TRACE + name: link for name, link in self.traces.items()}
        pin_all(folder, {**self.maps, **self.programs, **traces, "program": self.program})

    @cached_property
    def record(self) -> ProgramRecord:
        text = self.maps["record"].get(FIRST)
        return from_json(ProgramRecord, json.loads(text), "the running policy")

    @property
    def manifest(self) -> Manifest:
        return self.record.manifest

    @property
    def pools(self) -> Pools | FirstPools:
        """Of a policy that balances."""
        assert self.manifest.targets
        kind = FirstPools if self.manifest.program.layout == 1 else Pools
        return kind(self.maps["pools"], self.manifest.targets)

    def has_stale_cookies(self) -> bool:
        """Whether it sends them for other MACs, or another MTU, than its interfaces have now."""
        if not (link := self.record.cookie_link):
            return False
        names = (name for index, name in socket.if_nameindex() if index in link.ifindexes)
        return link != _cookie_link([find_interface(name) for name in names])


def _cookie_link(interfaces: Sequence[Interface]) -> CookieLink:
    indexes = sorted(interface.index for interface in interfaces)
    mtu = min((interface.mtu for interface in interfaces), default=1500)
    return CookieLink(indexes, [mac.hex() for mac in own_macs(indexes)], mtu)


def _window_scaling() -> tuple[int, int]:
    """The scale that a listener will pick, and the `tcp_rmem` behind it; zeros if unknown."""
    try:
        receive_buffer = int(Path("/proc/sys/net/ipv4/tcp_rmem").read_text().split()[2])
        largest = max(receive_buffer, int(Path("/proc/sys/net/core/rmem_max").read_text()))
    except OSError:
        return 0, 0
    return min(max(largest.bit_length() - 16, 0), _LARGEST_WINDOW_SCALE), receive_buffer
