"""An XDP program at work."""

import socket
import struct
from collections.abc import Collection, Iterator, Mapping

from xdpp.model.policy import Rule
from xdpp.runtime.datapaths.forwarding_status import ForwardingStatus
from xdpp.runtime.datapaths.inheritance import Counts
from xdpp.runtime.datapaths.meters import MeterTable
from xdpp.runtime.datapaths.protocols import EventSource, SampleSource
from xdpp.runtime.datapaths.results import CookieStatus, ExchangeStatus, HandshakeStatus
from xdpp.runtime.datapaths.xdp import hooks
from xdpp.runtime.datapaths.xdp.counters import read_counters
from xdpp.runtime.datapaths.xdp.events import RingEvents
from xdpp.runtime.datapaths.xdp.exchanges.table import Table
from xdpp.runtime.datapaths.xdp.forwarding.connections import keep_idle
from xdpp.runtime.datapaths.xdp.forwarding.pools import State
from xdpp.runtime.datapaths.xdp.forwarding.status import read_forwarding
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.meter_tables import read_tables
from xdpp.runtime.datapaths.xdp.pins import Pins
from xdpp.runtime.datapaths.xdp.samples import RingSamples
from xdpp.runtime.datapaths.xdp.sets import LiveSet
from xdpp.runtime.linux.clock import coarse_time
from xdpp.runtime.linux.interfaces import Interface


class XdpFilter:
    def __init__(self, pins: Pins, mode: str, instance: Instance) -> None:
        self._pins, self.mode, self.instance = pins, mode, instance
        record = instance.record
        self.build, self.manifest, self.applied_at = record.build, record.manifest, record.loaded_at

    def is_whole(self) -> bool:
        if "exchanges" not in self.instance.maps:
            return True
        watched = hooks.watched(self._pins.folder(self.instance.program.id))
        return all(
            each.ifindex in watched for each in self._pins.links_to(self.instance.program.id)
        )

    def interfaces(self) -> list[str]:
        indexes = {link.ifindex for link in self._pins.links_to(self.instance.program.id)}
        return [name for index, name in socket.if_nameindex() if index in indexes]

    def counts(self) -> list[Counts]:
        return read_counters(self.instance)

    def dynamic_set(self, name: str) -> LiveSet:
        return LiveSet(self.instance, name)

    def meter_tables(self, rules: Mapping[str, Rule]) -> Iterator[MeterTable]:
        return read_tables(self.instance, rules)

    def cookies(self) -> CookieStatus | None:
        maps, modes = self.instance.maps, {}
        if "cookies" not in maps:
            return None
        always = {rule.name for rule in self.manifest.rules if rule.cookies_always}
        for region in self.manifest.program.meter_regions:
            if region.role == "cookie":
                _, until = struct.unpack_from("<QQ", maps["meters"].memory, 8 * region.first_word)
                mode = "flood" if coarse_time() < until else "calm"
                modes[region.rule] = "always" if region.rule in always else mode
        sent = {
            int.from_bytes(port, "little"): sum(memoryview(per_cpu).cast("Q"))
            for port, per_cpu in maps["cookies"].items()
        }
        return CookieStatus(modes, dict(sorted(sent.items())))

    def exchanges(self) -> ExchangeStatus | None:
        return Table(self.instance).status() if "exchanges" in self.instance.maps else None

    def handshakes(self) -> HandshakeStatus | None:
        if not (counts := self.instance.maps.get("handshakes")):
            return None
        return HandshakeStatus(*(sum(memoryview(each).cast("Q")) for _, each in counts.items()))

    def forwarding(self) -> ForwardingStatus | None:
        return read_forwarding(self.instance)

    def drain(self, backends: Collection[str]) -> None:
        if "connections" in self.instance.maps:
            keep_idle(self.instance.maps["connections"])
            self.instance.pools.give(State.DRAINING, backends)

    def events(self, previous: EventSource | None) -> EventSource:
        if isinstance(previous, RingEvents) and previous.program_id == self.instance.program.id:
            return previous
        return RingEvents(self.instance)

    def samples(self, interface: Interface, previous: SampleSource | None) -> SampleSource:
        if isinstance(previous, RingSamples) and previous.program_id == self.instance.program.id:
            return previous
        return RingSamples(self.instance, interface)


def find(pins: Pins, interface: Interface, *, confirmed: bool = False) -> XdpFilter | None:
    """Raises ForeignProgram if the interface has someone else's."""
    slot = pins.slot(interface)
    program_id = slot.program_id(confirmed=confirmed) if slot else None
    return XdpFilter(pins, slot.mode, pins.instance(program_id)) if slot and program_id else None
