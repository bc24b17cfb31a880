"""Makes the maps that say where packets go. All that it makes ends with the program."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdpp.artifact.build import Build
from xdpp.artifact.xdp import ForwardingLayout
from xdpp.runtime.datapaths.xdp.forwarding.host import UnfitHost, find_places
from xdpp.runtime.datapaths.xdp.forwarding.pools import fill_pools, key_of
from xdpp.runtime.datapaths.xdp.forwarding.tracing import Untraced, start_tracing
from xdpp.runtime.linux.bpf.handles import CPU_MAP, DEVICE_MAP, Link, Map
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


class Wiring:
    def __init__(
        self, layout: ForwardingLayout, ingress: Sequence[Interface], *, is_replay: bool
    ) -> None:
        """Raises UnfitHost. A replay needs nothing of the host."""
        self._layout, self._ingress = layout, ingress
        self._places = None if is_replay else find_places(self._layout, ingress)
        self.maps: dict[str, Map] = {}  # to stand in for the object's own, which have one entry
        self.links: dict[str, Link] = {}
        if self._places and (cpus := self._layout.cpus):
            self.maps["cpus"] = _made(CPU_MAP, "cpus", {each.cpu: each.queue for each in cpus})
        if self._places and (devices := self._places.devices):
            indexes = dict(enumerate(device.index for device in devices))
            self.maps["devices"] = _made(DEVICE_MAP, "devices", indexes)

    def connect(self, maps: dict[str, Map], build: Build) -> Wired | None:
        """Fills the loaded program's maps, and adds the tracer's to them."""
        if "pools" in maps:
            fill_pools(maps["pools"], self._layout, self._places)
        if self._places is None:
            return None
        (devices, backends), untraced = self._places, None
        tracer = build.files[self._layout.tracer]
        cpu_count = 1 + max((each.cpu for each in self._layout.cpus), default=0)
        try:
            counts, self.links = start_tracing(tracer, self.maps, cpu_count, self._ingress, devices)
            maps |= counts
        except Untraced as refusal:
            untraced = str(refusal)
        wired = [WiredDevice(each.name, each.index) for each in devices]
        return Wired(namespace_cookie(), wired, backends, untraced)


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
