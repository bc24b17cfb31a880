"""Picks the mode for `apply`, and moves between modes with no moment unfiltered."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace

from xdpp.compiler.iptables.names import LONGEST_TIMEOUT
from xdpp.compiler.iptables.summary import APPROXIMATE, UNABLE, differences
from xdpp.errors import XdppError
from xdpp.runtime.build import Build
from xdpp.runtime.inheritance import Inheritance, merged
from xdpp.runtime.interfaces import Interface
from xdpp.runtime.iptables.firewall import Firewall, changing
from xdpp.runtime.iptables.host import host_differences
from xdpp.runtime.iptables.install import Installation
from xdpp.runtime.iptables.records import Generation
from xdpp.runtime.iptables.set_parts import outlasts_ipset
from xdpp.runtime.results import Attachment
from xdpp.runtime.xdp import attach
from xdpp.runtime.xdp.handover import inheritance_of
from xdpp.runtime.xdp.pins import Live, NoXdp, Pins


def apply(
    build: Build, interfaces: list[Interface], mode: str, allow_approximate: bool
) -> list[Attachment]:
    with changing(create=True) as firewall:
        change = _Change(firewall, build, interfaces)
        if mode == "iptables":
            _check_fallback(build, "", allow_approximate=True)
            return change.to_iptables("as asked")
        stays = mode == "auto" and change.filters and not change.programs
        if stays and _can_fall_back(build, allow_approximate):
            return change.to_iptables("as before")
        try:
            return change.to_xdp(mode)
        except NoXdp as refusal:
            if mode != "auto" or len(change.programs) == len(interfaces):  # XDP does run here
                raise
            if not firewall.is_usable:
                hint = f"{refusal.hint}; or make iptables and ipset work, for the fallback"
                raise XdppError(refusal.message, hint) from refusal
            _check_fallback(build, f"{refusal.message}, and ", allow_approximate)
            return change.to_iptables(refusal.message)


def detach(interfaces: list[Interface]) -> list[Interface]:
    """Returns those that had a policy."""
    names = [interface.name for interface in interfaces]
    with changing(create=False) as firewall, ExitStack() as undo:
        firewall.look_in_every_variant()
        filtered = firewall.filters(names)
        programs = _programs(interfaces)
        firewall.switch(names, [], undo)
        detached = attach.detach([e for e in interfaces if e in programs or e.name not in filtered])
        undo.pop_all()
    return [each for each in interfaces if each in detached or each.name in filtered]


class _Change:
    """The new policy is on before the old one is off, so for a moment a packet meets both."""

    def __init__(self, firewall: Firewall, build: Build, interfaces: list[Interface]) -> None:
        self._firewall, self._build, self._interfaces = firewall, build, interfaces
        self.programs = _programs(interfaces)
        self.filters = firewall.filters([interface.name for interface in interfaces])
        bare = [e.name for e in interfaces if e not in self.programs and e.name not in self.filters]
        self._orphaned = firewall.orphaned_sets(bare)

    def to_iptables(self, reason: str) -> list[Attachment]:
        installation = Installation(self._firewall, self._build, self._interfaces, filters=True)
        notes = differences(self._build.manifest["iptables"], APPROXIMATE)
        if not self.programs and installation.is_in_place():
            reason += "; nothing changed"
        else:
            inherited = self._inheritance()
            if outlasts_ipset(inherited):
                notes.append(
                    f"timed entries of sets now end within {LONGEST_TIMEOUT // 86400} days"
                )
            new = installation.load(inherited)
            assert new
            with ExitStack() as undo:
                installation.switch_to(new, undo)
                attach.detach(list(self.programs))
                undo.pop_all()
            installation.inherit(new, self._inheritance(since=inherited))
        iptables = self._firewall.chosen
        return [
            Attachment(
                each.name,
                "iptables",
                f"{reason}; with {iptables}",
                each in self.programs or each.name in self.filters,
                (*notes, *host_differences(self._build.manifest, each, iptables)),
            )
            for each in self._interfaces
        ]

    def to_xdp(self, mode: str) -> list[Attachment]:
        attach.check_possible(self._build, self._interfaces)
        notrack = Installation(self._firewall, self._build, self._interfaces, filters=False)
        is_in_place = notrack.is_in_place()
        loaded = None if is_in_place else notrack.load(Inheritance())
        olds = list(self.filters.values())
        inherited = self._of_filters(olds)
        with ExitStack() as undo:
            leaving = [i for i, live in self.programs.items() if mode not in ("auto", live.mode)]
            bridge = self._bridge(leaving, undo) if leaving else None

            def retire_filters() -> Inheritance:
                if bridge or not is_in_place:
                    notrack.switch_to(notrack.load(Inheritance()) if is_in_place else loaded, undo)
                return self._of_filters([*olds, bridge])

            done = attach.apply(self._build, self._interfaces, mode, inherited, retire_filters)
            undo.pop_all()
        gap = "iptables filtered meanwhile" if bridge else "it was unfiltered for a moment"
        moved = {interface.name for interface in leaving}
        return [
            replace(
                each,
                reason=each.reason + f"; {gap}" * (each.interface in moved),
                replaced=each.replaced or each.interface in self.filters,
            )
            for each in done
        ]

    def _bridge(self, interfaces: list[Interface], undo: ExitStack) -> Generation | None:
        """The kernel allows one XDP mode at a time, so iptables covers the gap where it can."""
        with suppress(XdppError), ExitStack() as attempt:
            _check_fallback(self._build, "", allow_approximate=True)
            installation = Installation(self._firewall, self._build, interfaces, filters=True)
            bridge = installation.load(Inheritance(sets=self._inheritance().sets))
            installation.switch_to(bridge, attempt)
            undo.push(attempt.pop_all())
            return bridge
        return None

    def _inheritance(self, since: Inheritance | None = None) -> Inheritance:
        instances = {live.instance.program.id: live.instance for live in self.programs.values()}
        parts = [*map(inheritance_of, instances.values()), self._of_filters(self.filters.values())]
        return merged(parts).after(since) if since else merged(parts)

    def _of_filters(self, generations: Iterable[Generation | None]) -> Inheritance:
        distinct = {each.tag: each for each in generations if each}
        return merged([self._orphaned, *map(self._firewall.inheritance, distinct.values())])


def _programs(interfaces: list[Interface]) -> dict[Interface, Live]:
    pins = Pins()
    with pins.locked():
        return {each: live for each in interfaces if (live := pins.find_own(each))}


def _can_fall_back(build: Build, allow_approximate: bool) -> bool:
    with suppress(XdppError):
        _check_fallback(build, "", allow_approximate)
        return True
    return False


def _check_fallback(build: Build, why: str, allow_approximate: bool) -> None:
    if "iptables" not in build.manifest:
        raise XdppError(f"{why}this build has no iptables rules", "compile the policy again")
    if lines := differences(build.manifest["iptables"], UNABLE):
        message = "\n  ".join([f"{why}iptables cannot express these rules:", *lines])
        raise XdppError(message, "change them, or apply the policy where XDP runs")
    if not allow_approximate and (lines := differences(build.manifest["iptables"], APPROXIMATE)):
        message = "\n  ".join([f"{why}iptables would run these rules only approximately:", *lines])
        raise XdppError(message, "accept that with `--allow-approximate`")
