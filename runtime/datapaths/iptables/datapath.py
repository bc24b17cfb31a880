"""The raw table as a datapath. Under any other, it still runs the policy's `notrack`, and
netfilter's part of `synproxy`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial

from xdpp.artifact import netfilter_names as names
from xdpp.artifact.fidelity import APPROXIMATE, differences, refuse, refuse_unable
from xdpp.artifact.netfilter_names import LONGEST_TIMEOUT
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.inheritance import Inheritance, merged
from xdpp.runtime.datapaths.iptables.devices import devices_of, gaps
from xdpp.runtime.datapaths.iptables.filter import IptablesFilter
from xdpp.runtime.datapaths.iptables.firewall import Firewall
from xdpp.runtime.datapaths.iptables.host import host_differences
from xdpp.runtime.datapaths.iptables.install import Installation
from xdpp.runtime.datapaths.iptables.records import Records
from xdpp.runtime.datapaths.iptables.sandbox import Sandbox
from xdpp.runtime.datapaths.iptables.set_parts import outlasts_ipset
from xdpp.runtime.datapaths.protocols import (
    Filter,
    Predecessors,
    Request,
    Unreadable,
    afterwards,
    inheritance_of,
)
from xdpp.runtime.datapaths.results import Attachment
from xdpp.runtime.linux.interfaces import Interface

_OWNERS = {
    names.FILTER: "iptables",
    names.NOTRACK_IN: "`notrack`",
    names.PROXY_FORWARD: "`synproxy`",
}


class IptablesDatapath:
    name = "iptables"
    modes: tuple[str, ...] = ("iptables",)

    def __init__(self, locks: ExitStack, variant: str | None) -> None:
        self._records, self._variant = Records(), variant
        locks.enter_context(self._records.locked())

    @cached_property
    def _firewall(self) -> Firewall:
        """Reading it takes processes, which a look at another datapath's filter is spared."""
        return Firewall(self._records, self._variant)

    def find(self, interface: Interface, *, confirmed: bool = False) -> IptablesFilter | None:
        name, root = interface.name, self._records.root
        if not (found := self._firewall.filters([name], confirmed=confirmed)):
            return None
        if generation := found[name]:
            return IptablesFilter(self._firewall, generation)
        message = f"{name} has xdpp's iptables rules, but {root} has no record of them"
        raise Unreadable(message, "set XDPP_STATE_DIR as it was for `apply`, or apply again")

    def filters(self, interfaces: list[Interface], *, confirmed: bool = False) -> list[Filter]:
        if not self._records.exist():
            return []
        found = self._firewall.filters([each.name for each in interfaces], confirmed=confirmed)
        distinct = {each.tag: each for each in found.values() if each}
        return [IptablesFilter(self._firewall, each) for each in distinct.values()]

    def occupies(self, interface: Interface, *, confirmed: bool = False) -> bool:
        return bool(self._firewall.filters([interface.name], confirmed=confirmed))

    def orphaned_sets(self, names: list[str]) -> Inheritance:
        found = []
        for generation in self._records.all():
            orphan = IptablesFilter(self._firewall, generation)
            if set(generation.interfaces) & set(names) and not orphan.interfaces():
                with suppress(XdppError):  # a reboot takes the sets too
                    found.append(Inheritance(sets=inheritance_of([orphan]).sets))
        return merged(found)

    def drift(self, interface: Interface, running: Filter) -> Iterator[str]:
        filters = isinstance(running, IptablesFilter)
        entries = [names.FILTER] if filters else running.manifest.iptables.companions
        hooks = self._firewall.hooks() if entries else []
        tags = {hook.tag for hook in hooks if hook.interface == interface.name}
        generations = [each for tag in tags if (each := self._records.read(tag))]
        is_whole = generations and all(map(self._firewall.is_whole, generations))
        if entries and not filters and not is_whole:  # a filter's own status says so
            owners = " and ".join(_OWNERS[each] for each in entries if each in _OWNERS)
            yield f"the iptables rules for {owners} on {interface.name} have been flushed"
            return
        for entry in entries:
            hooked = {hook.device for hook in hooks if hook.entry == entry}
            try:
                missing = ", ".join(
                    e for e in devices_of(interface, filters=filters) if e not in hooked
                )
            except XdppError as failure:
                yield failure.message
                return
            if missing and entry in _OWNERS:
                rules = f"the {_OWNERS[entry]} rules of {interface.name}"
                yield f"{rules} miss what arrives on {missing}"

    def is_usable(self) -> bool:
        return self._firewall.is_usable

    def check(self, request: Request) -> list[Interface]:
        rules = request.build.manifest.iptables.rules
        refuse_unable(rules)
        if not (request.allow_approximate or request.mode in self.modes):
            message = "iptables would run these rules only approximately:"
            refuse(rules, APPROXIMATE, message, "accept that with `--allow-approximate`")
        return []

    def rehearse(self, request: Request) -> None:
        Installation(self._firewall, request, filters=True)
        Sandbox(request.build, self._firewall.chosen).close()

    def install(self, request: Request, predecessors: Predecessors) -> list[Attachment]:
        manifest, interfaces = request.build.manifest, request.interfaces
        installation = Installation(self._firewall, request, filters=True)
        notes, mishaps = differences(manifest.iptables.rules, APPROXIMATE), list[str]()
        for gap in (gap for each in interfaces for gap in gaps(each, interfaces)):
            if not request.is_restore:
                raise gap
            notes.append(f"{gap.message}; {gap.hint}")
        iptables = self._firewall.chosen
        reason = f"with {iptables}"
        if not predecessors.exist and not request.trial and installation.is_in_place():
            reason = f"nothing changed; {reason}"
        else:
            olds = self.filters(interfaces, confirmed=True)
            inherited = merged([predecessors.inheritance, inheritance_of(olds)])
            if outlasts_ipset(inherited):
                notes += [f"timed entries of sets now end within {LONGEST_TIMEOUT // 86400} days"]
            new = installation.load(inherited)
            assert new
            with ExitStack() as undo:
                installation.switch_to(new, undo)
                predecessors.retire()
                undo.pop_all()
            with afterwards("the last moment's bans and counts may be lost", mishaps):
                final = merged([predecessors.last_reading(), inheritance_of(olds)])
                installation.inherit(new, final.after(inherited))
        return [
            Attachment(
                *(each.name, self.name, reason),
                differences=(*notes, *host_differences(manifest, each, iptables), *mishaps),
            )
            for each in interfaces
        ]

    def cover(self, request: Request, sets: Inheritance, undo: ExitStack) -> Filter | None:
        with suppress(XdppError), ExitStack() as attempt:
            self.check(replace(request, allow_approximate=True))
            installation = Installation(self._firewall, request, filters=True)
            generation = installation.load(sets)
            assert generation
            installation.switch_to(generation, attempt)
            undo.push(attempt.pop_all())
            return IptablesFilter(self._firewall, generation)
        return None

    def give_way(self, request: Request, undo: ExitStack) -> Callable[[], None]:
        companions = Installation(self._firewall, request, filters=False)
        if companions.is_in_place():
            return lambda: None
        generation = companions.load(Inheritance())
        companions.finish_handshakes(generation, undo)
        return partial(companions.switch_to, generation, undo)

    def remove(self, names: list[str], elsewhere: list[str], undo: ExitStack) -> list[str]:
        self._firewall.look_in_every_variant()
        had_policy = list(self._firewall.filters(names))
        self._firewall.switch(names, [], undo)
        return had_policy

    def trial_times(self, interfaces: list[Interface]) -> list[int]:
        return self._firewall.trial_times([each.name for each in interfaces])

    @contextmanager
    def ending_trial(self, interfaces: list[Interface], *, keep: bool) -> Iterator[None]:
        self._firewall.end_trial([each.name for each in interfaces], keep=keep)
        yield

    def tidy(self) -> None:
        self._firewall.tidy()
