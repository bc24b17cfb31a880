"""The tables of this namespace: which generations they hold, and the hooks that lead there."""

import re
import secrets
import time
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack, suppress
from itertools import product

from xdpp.artifact import netfilter_names as names
from xdpp.common.errors import XdppError
from xdpp.model.prefix import Family
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.iptables.flows import note_connected_sockets
from xdpp.runtime.datapaths.iptables.gate import Gate
from xdpp.runtime.datapaths.iptables.records import Generation, Records
from xdpp.runtime.datapaths.iptables.table import SHADOW, TAG, Hook, Table
from xdpp.runtime.datapaths.protocols import Trial
from xdpp.runtime.linux import xtables
from xdpp.runtime.linux.xtables import Iptables
from xdpp.runtime.state.expiries import FOREVER

_Place = tuple[Iptables, Family, str]

_OUR_SET = re.compile(rf"^xdpp[.:]({TAG})[.:]\S+$", re.M)
_LONGEST_SWAP = 600 * SECOND
_RELEASE_SECONDS = 5  # nf_tables lets go of a set some time after the rule is deleted


class Firewall:
    def __init__(self, records: Records, as_before: str | None = None) -> None:
        self.records = records
        self.chosen = Iptables.chosen(as_before=as_before)
        recorded = [Iptables(variant) for variant in records.variants()]
        self._tables: dict[_Place, Table] = {}
        self._gates: dict[Gate, int] = {}  # how long each stays open
        self._needs_tidying = records.exist()
        self._variants = list(dict.fromkeys([self.chosen, *recorded]))
        self._uses_mangle = any(each.manifest.iptables.synproxy for each in records.all())
        if self.chosen not in recorded:
            try:
                for family in xtables.families():
                    self.table(self.chosen, family)
            except XdppError:  # a host without iptables has nothing in it
                self._variants.remove(self.chosen)

    @property
    def is_usable(self) -> bool:
        return self.chosen in self._variants

    def table(self, iptables: Iptables, family: Family, name: str = "raw") -> Table:
        if (iptables, family, name) not in self._tables:
            self._tables[iptables, family, name] = Table(iptables.save(family, name))
        return self._tables[iptables, family, name]

    def hooks(self, *, confirmed: bool = False) -> list[Hook]:
        """Those that packets take now; or, if `confirmed`, once every trial has run out."""
        return self._taken(self._all_hooks(), confirmed=confirmed)

    def new_tag(self) -> str:
        taken = {tag for hook in self._all_hooks() for tag in (hook.tag, hook.state)}
        taken |= {gate.tag for hook in self._all_hooks() for gate in hook.gates}
        while (tag := f"g{secrets.randbits(20):05x}") in taken or self.records.read(tag):
            pass
        return tag

    def has_hooks(self, interfaces: Collection[str], wanted: list[Hook]) -> bool:
        """Whether these are just the hooks that the interfaces have, in every family."""
        return all(
            self._hooks_of(interfaces, place) == self._placed(wanted, place)
            for place in self._places()
        )

    def filters(
        self, interfaces: Collection[str], *, confirmed: bool = False
    ) -> dict[str, Generation | None]:
        """By interface, for those that have one. None if its record is lost."""
        hooks = (hook for hook in self.hooks(confirmed=confirmed) if hook.entry == names.FILTER)
        tags = {hook.interface: hook.tag for hook in hooks if hook.interface in interfaces}
        return {interface: self.records.read(tag) for interface, tag in tags.items()}

    def tables_of(self, generation: Generation) -> list[Table]:
        places = (each for each in self._places() if each[0].variant == generation.variant)
        return [self.table(*each) for each in places]

    def is_whole(self, generation: Generation) -> bool:
        """False once someone has flushed part of it, as a reload of the host's firewall does."""
        tables = self.tables_of(generation)
        hooks = Counter(
            h for t in tables for h in set(self._taken(t.hooks)) if h.tag == generation.tag
        )
        lines = sum(table.lines(generation.tag) for table in tables)
        return set(hooks.values()) <= {len(xtables.families())} and lines == generation.lines

    def look_in_every_variant(self) -> None:
        """Rules can outlive their record."""
        for iptables in map(Iptables, xtables.VARIANTS):
            with suppress(XdppError):
                proxies = self.table(iptables, Family.IPV4, "mangle").hooks
                self._uses_mangle |= bool(proxies)
                if proxies or self.table(iptables, Family.IPV4).hooks:
                    self._variants = list(dict.fromkeys([*self._variants, iptables]))

    def restore(self, place: _Place, commands: list[str]) -> None:
        if commands:
            self._tables.pop(place, None)
            place[0].restore(place[1], commands, place[2])

    def begin(self, generation: Generation) -> None:
        """Call it before making any of a generation's chains or sets."""
        self.table(self.chosen, Family.IPV4)  # says why, if iptables cannot run
        self._variants = list(dict.fromkeys([self.chosen, *self._variants]))
        self._needs_tidying = True
        self._uses_mangle |= bool(generation.manifest.iptables.synproxy)
        self.records.write(generation)

    def add_until_switch(
        self, interfaces: Collection[str], hooks: list[Hook], undo: ExitStack
    ) -> None:
        """Behind a timed gate, so that they are no part of what is confirmed, even after a kill."""
        if hooks and xtables.has_ipset():
            gate = Gate(self.new_tag())
            gate.create()
            gate.open(time.monotonic_ns() + _LONGEST_SWAP)
            for place in self._places():
                old = self._hooks_of(interfaces, place)
                undo.callback(self._set_hooks, interfaces, place, old)
                self._set_hooks(
                    interfaces, place, old + _behind(gate, self._placed(hooks, place), True)
                )

    def switch(
        self,
        interfaces: Collection[str],
        hooks: list[Hook],
        undo: ExitStack,
        trial: Trial | None = None,
    ) -> None:
        """Gives the interfaces these hooks, for good or for the trial.

        iptables commits one family at a time. So the old hooks and the new first go on the two
        sides of a gate, and opening that is the one step that changes what packets meet.
        """
        olds = {place: self._hooks_of(interfaces, place) for place in self._places()}
        news = {place: self._placed(hooks, place) for place in olds}
        if olds == news:
            return
        for place, old in olds.items():
            undo.callback(self._set_hooks, interfaces, place, old)
        if trial or xtables.has_ipset():
            gate, self._needs_tidying = Gate(self.new_tag()), True
            gate.create()
            # The side that is about to end comes first, or a packet could slip between the two.
            for place in olds:
                sides = _behind(gate, olds[place], False) + _behind(gate, news[place], True)
                self._set_hooks(interfaces, place, sides)
            gate.open(trial.deadline if trial else None)
            for place in olds if trial else ():
                fallback = self._taken(olds[place], confirmed=True)
                news[place] = _behind(gate, news[place], True) + _behind(gate, fallback, False)
        for place, new in news.items():  # the chosen variant comes first, so there is no gap
            self._set_hooks(interfaces, place, new)

    def trial_times(self, interfaces: Collection[str]) -> list[int]:
        """What is left of each gate that these interfaces stand behind."""
        hooks = (hook for hook in self._all_hooks() if hook.interface in interfaces)
        return [self._remaining(gate) for hook in hooks for gate in hook.gates]

    def end_trial(self, interfaces: Collection[str], *, keep: bool) -> None:
        """Leaves the hooks of one side, with no gate."""
        hooks = (hook for hook in self._all_hooks() if hook.interface in interfaces)
        for gate in {gate for hook in hooks for gate in hook.gates}:
            if self._remaining(gate) < FOREVER:  # it may have closed since the caller looked
                gate.open() if keep else gate.close()
                self._gates[gate] = FOREVER if keep else 0
        for place in self._places():
            self._set_hooks(interfaces, place, self._taken(self._hooks_of(interfaces, place)))
        for generation in () if keep else filter(None, self.filters(interfaces).values()):
            note_connected_sockets(generation.manifest.iptables, generation.state)

    def tidy(self) -> None:
        """Removes the chains, sets and records that no hook leads to."""
        if not self._needs_tidying:
            return
        self._needs_tidying = False
        hooks = self._all_hooks()
        kept = {hook.tag for hook in hooks}
        for place in self._places():
            self.restore(place, self.table(*place).removal(kept))
        if xtables.has_ipset():
            destroy_sets(self._unused_sets(hooks))
        self.records.tidy(kept)

    def _unused_sets(self, hooks: list[Hook]) -> list[str]:
        used = {name for hook in hooks for gate in hook.gates for name in gate.sets}
        unknown = set()
        for tag, state in {(hook.tag, hook.state) for hook in hooks}:
            if generation := self.records.read(tag):
                used.update(generation.sets)
            else:
                unknown |= {tag, state}
        shadows = tuple(f"xdpp.{hook.tag}.{SHADOW}" for hook in hooks)
        ours = list(_OUR_SET.finditer(xtables.ipset("list", "-name")))
        used.update(each[0] for each in ours if each[0].startswith(shadows))
        return [each[0] for each in ours if each[0] not in used and each[1] not in unknown]

    def _all_hooks(self) -> list[Hook]:
        return [hook for place in self._places() for hook in self.table(*place).hooks]

    def _taken(self, hooks: list[Hook], *, confirmed: bool = False) -> list[Hook]:
        least = FOREVER if confirmed else 1
        return [
            hook.without_gates()
            for hook in hooks
            if all((self._remaining(g) >= least) == is_open for g, is_open in hook.gates.items())
        ]

    def _remaining(self, gate: Gate) -> int:
        if gate not in self._gates:
            self._gates[gate] = gate.remaining()
        return self._gates[gate]

    def _places(self) -> list[_Place]:
        tables = ["raw", "mangle"] if self._uses_mangle else ["raw"]
        return list(product(self._variants, xtables.families(), tables))

    def _placed(self, hooks: list[Hook], place: _Place) -> list[Hook]:
        return [hook for hook in hooks if (self.chosen, hook.table) == (place[0], place[2])]

    def _hooks_of(self, interfaces: Collection[str], place: _Place) -> list[Hook]:
        return [hook for hook in self.table(*place).hooks if hook.interface in interfaces]

    def _set_hooks(self, interfaces: Collection[str], place: _Place, hooks: list[Hook]) -> None:
        if hooks != self._hooks_of(interfaces, place):
            self._needs_tidying = True
            self._tables.pop(place)  # other people may have moved their rules meanwhile
            self.restore(place, self.table(*place).swap(self._hooks_of(interfaces, place), hooks))


def _behind(gate: Gate, hooks: list[Hook], is_open: bool) -> list[Hook]:
    return [hook.behind(gate, is_open=is_open) for hook in hooks]


def destroy_sets(unused: list[str]) -> None:
    deadline = time.monotonic() + _RELEASE_SECONDS
    while unused:
        is_late, count = time.monotonic() > deadline, len(unused)
        for name in list(unused):  # a union holds on to its parts until it has gone itself
            with suppress(XdppError):
                xtables.ipset("destroy", name)
                unused.remove(name)
        if is_late and len(unused) == count:
            message = f"the old ipset {unused[0]} is still in use"
            raise XdppError(message, "remove the rule of yours that names it")
        time.sleep(0.01 if unused else 0)
