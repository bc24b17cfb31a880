"""Picks the mode for `apply`, and moves between modes with no moment unfiltered."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from xdpp.artifact.build import Build
from xdpp.artifact.fidelity import APPROXIMATE, UNABLE, differences
from xdpp.artifact.netfilter_names import LONGEST_TIMEOUT
from xdpp.common.errors import XdppError, kernel_errors
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.inheritance import Inheritance, merged
from xdpp.runtime.datapaths.iptables.devices import gaps
from xdpp.runtime.datapaths.iptables.firewall import Firewall, changing, reading
from xdpp.runtime.datapaths.iptables.host import host_differences
from xdpp.runtime.datapaths.iptables.install import Installation
from xdpp.runtime.datapaths.iptables.records import Generation, Records
from xdpp.runtime.datapaths.iptables.set_parts import outlasts_ipset
from xdpp.runtime.datapaths.protocols import Trial
from xdpp.runtime.datapaths.results import Attachment
from xdpp.runtime.datapaths.xdp import attach
from xdpp.runtime.datapaths.xdp.handover import inheritance_of
from xdpp.runtime.datapaths.xdp.pins import Live, NoXdp, Pins, Slot
from xdpp.runtime.linux.interfaces import Interface

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Request:
    build: Build
    interfaces: list[Interface]
    mode: str = "auto"
    allow_approximate: bool = False
    trial: Trial | None = None
    variant: str | None = None  # of iptables, where the build was applied before
    is_restore: bool = False  # or a rollback: a flaw that it had before is only a warning


def apply(request: Request, saved: Inheritance) -> list[Attachment]:
    """`saved` has the operator's entries that no confirmed policy in the kernel holds."""
    with changing(request.variant) as firewall:
        change = _Change(firewall, request, saved)
        done = change.in_best_mode(change.to_xdp, change.to_iptables)
        with change.afterwards("what the old policy left is not all removed"):
            firewall.tidy()
    return [replace(each, differences=(*each.differences, *change.mishaps)) for each in done]


def rehearse(request: Request) -> str:
    """Has the kernel check the build, apart from all traffic. Returns "xdp" or "iptables"."""

    def in_xdp() -> str:
        change.check_xdp()
        attach.rehearse(request.build, request.interfaces, request.mode)
        return "xdp"

    def in_iptables(_reason: str) -> str:
        from xdpp.runtime.datapaths.iptables.sandbox import Sandbox

        Installation(firewall, request.build, request.interfaces, filters=True)
        Sandbox(request.build, firewall.chosen).close()
        return "iptables"

    with reading(request.variant) as firewall:
        change = _Change(firewall, request, Inheritance())
        return change.in_best_mode(in_xdp, in_iptables)


def detach(names: list[str], present: list[Interface]) -> list[str]:
    """Returns those that had a policy. An interface that is gone may have left rules behind."""
    with changing() as firewall, ExitStack() as undo:
        firewall.look_in_every_variant()
        filtered = firewall.filters(names)
        slots = _slots(present)
        firewall.switch(names, [], undo)
        detached = attach.detach([e for e in present if e in slots or e.name not in filtered])
        undo.pop_all()
    return [name for name in names if name in filtered or name in (e.name for e in detached)]


def trial_time(interfaces: list[Interface]) -> int:
    """How long their trial has left; zero once any part of it is over."""
    with reading() as firewall:
        gates = firewall.trial_times([interface.name for interface in interfaces])
        return min([*gates, *attach.trial_times(interfaces)], default=0)


def end_trial(interfaces: list[Interface], *, keep: bool) -> None:
    """Leaves the policy on trial, or else the confirmed one, and removes all that is not in use."""
    names = [interface.name for interface in interfaces]
    with changing() as firewall:
        attach.end_trial(interfaces, lambda: firewall.end_trial(names, keep=keep), keep=keep)


def running_builds(interface: Interface) -> set[str]:
    """The ids of those that filter it. There are two only while its mode changes."""
    found = {live.instance.record["build"] for live in _programs([interface]).values()}
    if Records().exist():  # or there is no need to run iptables
        with reading() as firewall:
            generation = firewall.filters([interface.name]).get(interface.name)
            found |= {generation.build} if generation and firewall.is_whole(generation) else set()
    return found


class _Change:
    """The new policy is on before the old one is off, so for a moment a packet meets both."""

    def __init__(self, firewall: Firewall, request: Request, saved: Inheritance) -> None:
        self._firewall, self._request, self._trial = firewall, request, request.trial
        self._build, self._interfaces = request.build, request.interfaces
        self._slots = _slots(self._interfaces)
        self._in_xdp = [each for each, slot in self._slots.items() if slot.program_id()]
        names = [interface.name for interface in self._interfaces]
        self._filters = firewall.filters(names)
        # State comes from what is confirmed: an unconfirmed policy's bans end with it.
        self._old_programs = _programs(self._interfaces, confirmed=True)
        self._old_filters = firewall.filters(names, confirmed=True)
        bare = [each.name for each in self._interfaces if not self._has_policy(each)]
        self._orphaned = merged([firewall.orphaned_sets(bare), saved])
        self.mishaps: list[str] = []

    @contextmanager
    def afterwards(self, loss: str) -> Iterator[None]:
        """Once the new policy is on, a failure is a warning: the change can no longer fail."""
        try:
            with kernel_errors("finish"):
                yield
        except XdppError as failure:
            self.mishaps.append(f"{loss}: {failure.message}")

    def in_best_mode(
        self, xdp: Callable[[], _Result], iptables: Callable[[str], _Result]
    ) -> _Result:
        build, mode, may_approximate = (
            self._build,
            self._request.mode,
            self._request.allow_approximate,
        )
        if mode == "iptables":
            _check_fallback(build, "", allow_approximate=True)
            return iptables("as asked")
        stays = mode == "auto" and self._filters and not self._in_xdp
        if stays and _can_fall_back(build, may_approximate):
            return iptables("as before")
        try:
            return xdp()
        except NoXdp as refusal:
            if mode != "auto" or len(self._in_xdp) == len(self._interfaces):  # XDP does run here
                raise
            if not self._firewall.is_usable:
                hint = f"{refusal.hint}; or make iptables and ipset work, for the fallback"
                raise XdppError(refusal.message, hint) from refusal
            _check_fallback(build, f"{refusal.message}, and ", may_approximate)
            return iptables(refusal.message)

    def to_iptables(self, reason: str) -> list[Attachment]:
        installation = self._installation(filters=True)
        notes = differences(self._build.manifest["iptables"], APPROXIMATE)
        for gap in (gap for each in self._interfaces for gap in gaps(each, self._interfaces)):
            if not self._request.is_restore:
                raise gap
            notes.append(f"{gap.message}; {gap.hint}")
        if not self._slots and not self._trial and installation.is_in_place():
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
                attach.detach(list(self._slots), self._trial)
                undo.pop_all()
            with self.afterwards("the last moment's bans and counts may be lost"):
                installation.inherit(new, self._inheritance(since=inherited))
        iptables = self._firewall.chosen
        return [
            Attachment(
                each.name,
                "iptables",
                f"{reason}; with {iptables}",
                self._has_policy(each),
                (*notes, *host_differences(self._build.manifest, each, iptables)),
            )
            for each in self._interfaces
        ]

    def check_xdp(self) -> list[Interface]:
        """Returns those that move from one XDP mode to the other."""
        mode = self._request.mode
        attach.check_possible(self._build, self._interfaces)
        leaving = [each for each, slot in self._slots.items() if mode not in ("auto", slot.mode)]
        if leaving and self._trial:
            raise XdppError(
                f"{leaving[0].name} could not go back from {mode} mode with no process running",
                "apply without `--mode`, and change the mode in a step of its own",
            )
        return leaving

    def to_xdp(self) -> list[Attachment]:
        mode = self._request.mode
        leaving = self.check_xdp()
        notrack = self._installation(filters=False)
        is_in_place = notrack.is_in_place()
        loaded = None if is_in_place else notrack.load(Inheritance())
        olds = list(self._old_filters.values())
        inherited = self._of_filters(olds)
        overlap = SECOND if self._old_filters else 0
        with ExitStack() as undo:
            bridge = self._bridge(leaving, undo) if leaving else None

            def retire_filters() -> Inheritance:
                if bridge or not is_in_place:
                    notrack.switch_to(notrack.load(Inheritance()) if is_in_place else loaded, undo)
                return self._of_filters([*olds, bridge])

            done = attach.apply(
                *(self._build, self._interfaces, mode, inherited, retire_filters, self._trial),
                overlap=overlap,
                accepts_merging=self._request.allow_approximate or self._request.is_restore,
            )
            undo.pop_all()
        gap = "iptables filtered meanwhile" if bridge else "it was unfiltered for a moment"
        moved = {interface.name for interface in leaving}
        return [
            replace(
                each,
                reason=each.reason + f"; {gap}" * (each.interface in moved),
                replaced=each.replaced or each.interface in self._filters,
            )
            for each in done
        ]

    def _has_policy(self, interface: Interface) -> bool:
        return interface in self._in_xdp or interface.name in self._filters

    def _installation(self, *, filters: bool) -> Installation:
        return Installation(
            self._firewall, self._build, self._interfaces, filters=filters, trial=self._trial
        )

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
        instances = {e.instance.program.id: e.instance for e in self._old_programs.values()}
        parts = list(map(inheritance_of, instances.values()))
        parts.append(self._of_filters(self._old_filters.values()))
        return merged(parts).after(since) if since else merged(parts)

    def _of_filters(self, generations: Iterable[Generation | None]) -> Inheritance:
        distinct = {each.tag: each for each in generations if each}
        return merged([self._orphaned, *map(self._firewall.inheritance, distinct.values())])


def _slots(interfaces: list[Interface]) -> dict[Interface, Slot]:
    pins = Pins()
    with pins.locked():
        return {each: slot for each in interfaces if (slot := pins.own_slot(each))}


def _programs(interfaces: list[Interface], *, confirmed: bool = False) -> dict[Interface, Live]:
    pins = Pins()
    with pins.locked():
        found = {each: pins.find_own(each, confirmed=confirmed) for each in interfaces}
    return {each: live for each, live in found.items() if live}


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
