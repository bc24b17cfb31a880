"""Makes the maps that say where packets go. All that it makes ends with the program."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from xdpp.artifact.build import Build
from xdpp.artifact.formats import optional
from xdpp.artifact.xdp import ForwardingLayout
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.xdp.forwarding.backends import backend_maps
from xdpp.runtime.datapaths.xdp.forwarding.connections import ids_for
from xdpp.runtime.datapaths.xdp.forwarding.host import UnfitHost, find_places
from xdpp.runtime.datapaths.xdp.forwarding.pools import Pools, key_of
from xdpp.runtime.datapaths.xdp.forwarding.pools_1 import FirstPools
from xdpp.runtime.datapaths.xdp.forwarding.tracing import Untraced, start_tracing
from xdpp.runtime.linux.bpf.handles import CPU_MAP, DEVICE_MAP, Link, Map, Program
from xdpp.runtime.linux.bpf.objects import load_programs
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.linux.system import namespace_cookie


@dataclass(frozen=True)
class WiredDevice:
    name: str
    ifindex: int


@dataclass(frozen=True)
class Wired:
    """What a program's record keeps of it."""

    namespace: int
    devices: list[WiredDevice]
    backends: dict[str, int]  # the place in `devices` of the one that leads to each
    untraced: str | None  # why
    # From layout 2.
    gateways: dict[str, str] | None = optional()  # of the backends that had one
    ids: dict[str, int] | None = optional()  # of the backends, in the table of connections
    marker: str | None = optional()  # the MAC of frames for the relay, if that has loaded


class Balancing(NamedTuple):
    """What a balancer takes over from those before it."""

    ids: Mapping[str, int] = {}
    draining: Collection[str] = ()


class Wiring:
    def __init__(
        self, layout: ForwardingLayout, ingress: Sequence[Interface], *, is_replay: bool
    ) -> None:
        """Raises UnfitHost. A replay needs nothing of the host."""
        self._layout, self._ingress = layout, ingress
        self._places = None if is_replay else find_places(self._layout, ingress)
        self.maps: dict[str, Map] = {}  # to stand in for the object's own, which have one entry
        self.links: dict[str, Link] = {}
        self.programs: dict[str, Program] = {}
        if layout.relay:
            self.maps |= backend_maps(layout, self._places)
        if self._places and (cpus := self._layout.cpus):
            self.maps["cpus"] = _made(CPU_MAP, "cpus", {each.cpu: each.queue for each in cpus})
        if self._places and (devices := self._places.devices):
            indexes = dict(enumerate(device.index for device in devices))
            self.maps["devices"] = _made(DEVICE_MAP, "devices", indexes)

    def connect(self, maps: dict[str, Map], build: Build, before: Balancing) -> Wired | None:
        """Fills the loaded program's maps, and adds the tracer's to them."""
        ids = ids_for(self._layout.backends, before.ids)
        if self._layout.relay:
            Pools(maps["pools"], self._layout).fill(ids, before.draining)
        elif "pools" in maps:
            FirstPools(maps["pools"], self._layout).fill(self._places)
        if self._places is None:
            return None
        (devices, backends, routes), untraced = self._places, None
        tracer = build.files[self._layout.tracer]
        cpu_count = 1 + max((each.cpu for each in self._layout.cpus), default=0)
        try:
            counts, self.links = start_tracing(tracer, self.maps, cpu_count, self._ingress, devices)
            maps |= counts
        except Untraced as refusal:
            untraced = str(refusal)
        named = [WiredDevice(each.name, each.index) for each in devices]
        wired = Wired(namespace_cookie(), named, backends, untraced)
        if not self._layout.relay:
            return wired
        gateways = {name: e.hop.address for name, e in routes.items() if e.hop.address != name}
        marker = self._load_relay(build.files[self._layout.relay])
        return replace(wired, gateways=gateways, ids=ids, marker=marker)

    def _load_relay(self, object_file: bytes) -> str | None:
        """Returns its marker: a MAC that no machine has, and that none can guess."""
        marker = bytes([secrets.randbits(6) << 2 | 2]) + secrets.token_bytes(5)
        with suppress(XdppError):  # a kernel without tc
            self.programs, _ = load_programs(object_file, {".rodata.marker": marker}, self.maps)
            return marker.hex()
        return None


def _made(kind: int, name: str, entries: dict[int, int]) -> Map:
    try:
        made = Map.create(kind, name, 4, 1 + max(entries))
        for key, value in entries.items():
            made.put(key_of(key), key_of(value))
    except PermissionError:
        raise
    except OSError as failure:
        message = f"cannot steer or forward to the policy's {name}: {failure.strerror}"
        raise UnfitHost(message, "`dmesg` may say why the kernel refused") from failure
    return made
