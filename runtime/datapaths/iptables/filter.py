"""A generation of chains at work."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from xdpp.artifact import netfilter_names as names
from xdpp.model.policy import Rule
from xdpp.runtime.datapaths.inheritance import Counts, total
from xdpp.runtime.datapaths.iptables.events import LogEvents
from xdpp.runtime.datapaths.iptables.firewall import Firewall
from xdpp.runtime.datapaths.iptables.meter_tables import read_tables
from xdpp.runtime.datapaths.iptables.records import Generation
from xdpp.runtime.datapaths.iptables.samples import LogSamples
from xdpp.runtime.datapaths.iptables.script import log_group
from xdpp.runtime.datapaths.iptables.set_parts import SetParts
from xdpp.runtime.datapaths.meters import MeterTable
from xdpp.runtime.datapaths.protocols import EventSource, SampleSource
from xdpp.runtime.datapaths.results import HandshakeStatus
from xdpp.runtime.datapaths.sets import DynamicSet
from xdpp.runtime.linux.interfaces import Interface


class IptablesFilter:
    mode = "iptables"

    def __init__(self, firewall: Firewall, generation: Generation) -> None:
        self._firewall, self._generation = firewall, generation
        self.build, self.manifest = generation.build, generation.manifest
        self.applied_at = generation.applied_at

    def is_whole(self) -> bool:
        return self._firewall.is_whole(self._generation)

    def interfaces(self) -> list[str]:
        hooks = self._firewall.hooks()
        return sorted({hook.interface for hook in hooks if hook.tag == self._generation.tag})

    def counts(self) -> list[Counts]:
        tag, carried = self._generation.tag, self._generation.carried
        own = [table.counts(tag) for table in self._firewall.tables_of(self._generation)]
        labels = ((rule.fingerprint, names.label(rule.name)) for rule in self.manifest.rules)
        return [
            total([carried.get(key, Counts()), *(each.get(label, Counts()) for each in own)])
            for key, label in labels
        ]

    def dynamic_set(self, name: str) -> DynamicSet:
        return SetParts(self.manifest.iptables, name, self._generation.state).as_set()

    def meter_tables(self, rules: Mapping[str, Rule]) -> Iterator[MeterTable]:
        return read_tables(self._firewall, self._generation, rules)

    def cookies(self) -> None:
        return None  # they are the kernel's own

    def exchanges(self) -> None:
        return None

    def handshakes(self) -> HandshakeStatus | None:
        """Netfilter counts for the whole namespace."""
        if not self.manifest.iptables.synproxy:
            return None
        heads, *cpus = map(
            str.split, Path("/proc/thread-self/net/stat/synproxy").read_text().splitlines()
        )
        columns = (heads.index(each) for each in ("syn_received", "cookie_valid", "cookie_invalid"))
        return HandshakeStatus(*(sum(int(cpu[column], 16) for cpu in cpus) for column in columns))

    def forwarding(self) -> None:
        return None

    def drain(self, backends: Collection[str]) -> None:
        """It has none."""

    def events(self, previous: EventSource | None) -> EventSource:
        number = log_group(self._generation.state)
        is_same = isinstance(previous, LogEvents) and previous.number == number
        source = previous if previous and is_same else LogEvents(number)
        source.has_rules = self.manifest.iptables.logs
        return source

    def samples(self, interface: Interface, previous: SampleSource | None) -> SampleSource:
        if isinstance(previous, LogSamples) and previous.tag == self._generation.tag:
            return previous
        return LogSamples(self._firewall, self._generation, interface)
