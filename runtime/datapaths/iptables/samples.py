"""Puts a shadow's rules in, keeps its ladder open, reads what it logs, and takes it out again."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from xdpp.artifact import netfilter_names as names
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.inheritance import Counts, total
from xdpp.runtime.datapaths.iptables.firewall import Firewall, destroy_sets
from xdpp.runtime.datapaths.iptables.records import Generation
from xdpp.runtime.datapaths.iptables.script import Script
from xdpp.runtime.datapaths.iptables.shadow import KEY_BYTES, RUNGS, STEP, Shadow
from xdpp.runtime.datapaths.iptables.table import Table
from xdpp.runtime.datapaths.protocols import LEASE_SECONDS
from xdpp.runtime.datapaths.results import Sample
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.linux.nflog import Logged, LogGroup
from xdpp.runtime.linux.xtables import Iptables, change_sets, families, ipset
from xdpp.runtime.state import builds

_RENEWAL_SECONDS = 0.5
_MOST_WANTED = 1000  # samples a second, which is short of what closes a rung
_MARGIN = 1.25  # before it steps down, so that a steady rate changes no rule


class LogSamples:
    rest_seconds = 1.0  # each look reads the whole table

    def __init__(self, firewall: Firewall, generation: Generation, interface: Interface) -> None:
        """Call it with the lock held."""
        self.tag, self._name = generation.tag, interface.name
        self._records, self._iptables = firewall.records, Iptables(generation.variant)
        self._rules, self._shadow = generation.manifest.rules, Shadow(self.tag, interface.index)
        self._weights: dict[bytes, deque[float]] = defaultdict(deque)  # of those with no rule yet
        self._overflows = 0
        self._arrivals, self._least = 0.0, math.inf  # of the weights since the last renewal
        change_sets(self._shadow.creation())
        self._group = self._take_seat()
        with ExitStack() as undo:
            undo.callback(self._leave)
            self._devices = self._devices_in(firewall, generation)
            self._install(firewall, generation)
            self._enter_at(0)
            self._renew()
            undo.pop_all()
        self.whole_since = time.time_ns()

    def read(self) -> list[Sample]:
        found = list(self._paired(self._group.read(0)))
        self._arrivals += sum(each.weight for each in found)
        self._least = min([self._least, *(each.weight for each in found)])
        elapsed = time.monotonic() - self._renewed_at
        if elapsed >= _RENEWAL_SECONDS:
            with suppress(XdppError):  # an `apply` has taken the sets, and its filter comes next
                self._adapt(self._arrivals / elapsed)
                self._renew()
        if elapsed >= LEASE_SECONDS or self._group.overflows > self._overflows:
            self._overflows, self.whole_since = self._group.overflows, time.time_ns()
            self._weights.clear()
            return []
        return found

    def close(self) -> None:
        with self._records.locked():
            self._leave()

    def _paired(self, messages: list[Logged]) -> Iterator[Sample]:
        """Other CPUs' messages may come between the two of one packet."""
        for each in messages:
            what, _, number = each.prefix.removeprefix(self._shadow.stem).partition(".")
            key = each.frame[: 14 + KEY_BYTES]
            if what == "rung":
                self._weights[key].append(float(STEP ** int(number)))
            elif what == "rule" and key in self._weights:
                weight, rule = self._weights[key].popleft(), self._rules[int(number)]
                if not self._weights[key]:
                    del self._weights[key]
                frame = each.frame, each.frame_length
                yield Sample(each.time, self._name, *frame, weight, str(rule.verdict), rule.name)

    def _renew(self) -> None:
        started = time.monotonic()
        change_sets(self._shadow.renewal())
        self._renewed_at, self._arrivals, self._least = started, 0.0, math.inf

    def _adapt(self, rate: float) -> None:
        """Weights show another sampler's move, but may be from before this one's own."""
        seen = round(math.log(self._least, STEP)) if self._arrivals else self._rung
        suitable = range(_rung_for(rate), _rung_for(rate * _MARGIN) + 1)
        if self._rung not in suitable or seen not in suitable:
            with self._records.locked():
                self._enter_at(_rung_for(rate))

    def _enter_at(self, rung: int) -> None:
        for family in families():
            old = [f"-D {each}" for each in self._ways_in(Table(self._iptables.save(family)))]
            new = [self._shadow.way_in(family, rung, device) for device in self._devices]
            self._iptables.restore(family, old + new)
        self._rung = rung

    def _take_seat(self) -> LogGroup:
        for number in self._shadow.groups:
            with suppress(XdppError):
                return LogGroup(number)
        message = f"{self._name} has {len(self._shadow.groups)} samplers, the most in iptables mode"
        raise XdppError(message, "stop one, or give `xdpp top` the option `--no-sample`")

    def _devices_in(self, firewall: Firewall, generation: Generation) -> list[str | None]:
        """Those to test for. A test takes time, so a filter of this interface alone has none."""
        if generation.interfaces == [self._name]:
            return [None]
        hooks = (h for h in firewall.hooks() if (h.tag, h.entry) == (self.tag, names.FILTER))
        return list({hook.device for hook in hooks if hook.interface == self._name})

    def _install(self, firewall: Firewall, generation: Generation) -> None:
        """Another sampler's chains serve, even if it was killed."""
        script = Script(builds.read(generation.build), self.tag, generation.state, [names.FILTER])
        for family, lines in script.rules.items():
            if not firewall.table(self._iptables, family).part(self._shadow.stem).text:
                self._iptables.restore(family, self._shadow.chains(family, lines, self._rules))

    def _leave(self) -> None:
        """The last to leave clears up, unless the rules have gone with their generation."""
        self._group.close()
        if not (generation := self._records.read(self.tag)) or self._has_company():
            return
        stem = self._shadow.stem
        for family in families():
            if ways := self._ways_in(Table(self._iptables.save(family))):
                self._iptables.restore(family, [f"-D {each}" for each in ways])
            copy = Table(self._iptables.save(family)).part(stem)
            if removal := copy.removal(set()):
                self._iptables.restore(family, removal)
                self._carry(copy.counts(self.tag), generation)
        destroy_sets([name for name in ipset("list", "-name").split() if name.startswith(stem)])

    def _carry(self, counts: dict[str, Counts], generation: Generation) -> None:
        """The packets that were sampled were counted in the copy alone."""
        for rule in self._rules:
            if any(own := counts.get(names.label(rule.name), ())):
                earlier = generation.carried.get(rule.fingerprint, Counts())
                generation.carried[rule.fingerprint] = list(total([earlier, own]))
        self._records.write(generation)

    def _has_company(self) -> bool:
        try:
            for number in self._shadow.groups:
                LogGroup(number).close()
        except XdppError:
            return True
        return False

    def _ways_in(self, table: Table) -> list[str]:
        lines = (line.partition("] -A ")[2] for line in table.text.splitlines())
        return [e for e in lines if e.startswith(self._shadow.entry) and self._shadow.stem in e]


def _rung_for(rate: float) -> int:
    return sum(rate > _MOST_WANTED * STEP**rung for rung in range(RUNGS - 1))
