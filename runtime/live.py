"""Finds the mode that an interface is in, for the commands that look at a running policy.

XDP is asked first, which takes no subprocess, and the iptables side is imported only if needed.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Protocol, TypeVar

from xdpp.compiler.model.units import SECOND
from xdpp.errors import XdppError
from xdpp.runtime.build import Build
from xdpp.runtime.interfaces import Interface, present
from xdpp.runtime.results import Event, NoPolicy, SetEntry, Status
from xdpp.runtime.sets import DynamicSet, NoSuchSet, layout_of
from xdpp.runtime.state import entries, folder, history
from xdpp.runtime.state.folder import state_root
from xdpp.runtime.state.history import History
from xdpp.runtime.xdp import status as xdp
from xdpp.runtime.xdp.pins import Live, Pins
from xdpp.runtime.xdp.sets import LiveSet

if TYPE_CHECKING:
    from xdpp.runtime.iptables.firewall import Firewall
    from xdpp.runtime.iptables.records import Generation

_Result = TypeVar("_Result")


class _Reader(Protocol):
    @property
    def has_sources(self) -> bool: ...

    def missed(self) -> tuple[int, int]: ...

    def read(self, wait_seconds: float) -> list[Event]: ...


def read_status(interface: Interface) -> Status | None:
    is_on_trial = _caught_up(interface).trial is not None
    with running(interface) as found:
        if isinstance(found, tuple):
            from xdpp.runtime.iptables import status

            read = status.read_status(found[0], interface, found[1])
        elif found:
            read = xdp.read_status(found)
        else:
            return None
    if is_on_trial:
        from xdpp.runtime.modes import trial_time

        return replace(read, confirm_within=trial_time([interface]) / SECOND or None)
    return read


def read_history(interface: Interface) -> History:
    """An empty one if it cannot be read, since the kernel alone says what is live."""
    with suppress(XdppError):
        return history.read(interface.name)
    return History()


def running_build(interface: Interface) -> Build:
    from xdpp.runtime.state import builds

    _caught_up(interface)
    with running(interface) as found:
        if found is None:
            raise NoPolicy(interface.name)
        build_id = found.instance.record["build"] if isinstance(found, Live) else found[1].build
    return builds.read(build_id)


@contextmanager
def dynamic_set(
    interface: Interface, name: str, *, confirmed: bool = False
) -> Iterator[DynamicSet]:
    """No other command changes it during the block."""
    with running(interface, confirmed=confirmed) as found:
        if found is None:
            raise NoPolicy(interface.name)
        if isinstance(found, Live):
            yield LiveSet(found.instance, name)
            return
        from xdpp.runtime.iptables.firewall import sets_of

        layout_of(name, found[1].manifest["iptables"]["dynamic_sets"])
        yield sets_of(found[1])[name].as_set()


def edit_set(
    interface: Interface, name: str, edit: Callable[[DynamicSet], _Result]
) -> tuple[_Result, list[str]]:
    """Makes an edit that outlasts a trial and a reboot. Also returns the ways in which it won't."""
    _caught_up(interface)
    results, failures, warnings = [], [], []
    with folder.locked():
        for side, is_confirmed, sharing in _sides(interface):
            try:
                with dynamic_set(side, name, confirmed=is_confirmed) as members:
                    results.append(edit(members))
            except (NoPolicy, NoSuchSet) as failure:
                failures.append(failure)
                continue
            except XdppError as failure:
                if not results:
                    raise
                warnings.append(f"the end of the trial would undo it: {failure.message}")
                continue
            try:
                if is_confirmed and not sharing:
                    raise XdppError(f"{state_root()} has no record of {side.name}", "")
                entries.save(sharing, name, members.written or {})
            except XdppError as failure:
                warnings.append(f"a reboot would undo it: {failure.message}")
    if not results:
        raise failures[0]
    return results[0], warnings


def _sides(interface: Interface) -> Iterator[tuple[Interface, bool, list[str]]]:
    """The policy on trial, if any, and each confirmed one behind it, with that one's interfaces."""
    own, everyone = read_history(interface), history.read_all()
    if own.trial:
        yield interface, False, []
    behind = {own.confirmed: interface}
    for other in present(
        [n for n, each in everyone.items() if own.trial and each.trial == own.trial]
    ):
        behind.setdefault(everyone[other.name].confirmed, other)
    for confirmed, side in behind.items():
        yield (
            side,
            True,
            [n for n, each in everyone.items() if confirmed and each.confirmed == confirmed],
        )


def set_entries(interfaces: list[Interface], names: Collection[str]) -> dict[str, list[SetEntry]]:
    """What sets of these names hold, or would start with."""
    found: dict[str, list[SetEntry]] = {name: [] for name in names}
    for interface, name in product(interfaces, names):
        try:
            with dynamic_set(interface, name) as members:
                found[name] += members.entries()
        except NoPolicy:
            _, listed = entries.saved([interface.name], [name]).entries_of(name)
            found[name] += (SetEntry(prefix, None, by_operator=True) for prefix in listed)
        except XdppError:  # it has no such set, or `apply` is about to mend it
            pass
    return found


def _caught_up(interface: Interface) -> History:
    own = read_history(interface)
    if own.trial or own.intent:
        from xdpp.runtime.changes import catch_up

        with suppress(XdppError):
            catch_up()
        return read_history(interface)
    return own


class Events:
    """Follows an interface's events, through a change of mode too."""

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        self.reader = self._open()

    def read(self, wait_seconds: float) -> list[Event]:
        """Raises NoPolicy once the policy is detached."""
        try:
            return self.reader.read(wait_seconds)
        except NoPolicy:
            self.reader = self._open()
            return []

    def _open(self) -> _Reader:
        from xdpp.runtime.iptables import events as from_iptables
        from xdpp.runtime.xdp import events as from_xdp

        with running(self._interface) as found:
            source = from_xdp if isinstance(found, Live) else from_iptables
        reader: _Reader = source.EventReader(self._interface)
        return reader


@contextmanager
def running(
    interface: Interface, *, confirmed: bool = False
) -> Iterator[Live | tuple[Firewall, Generation] | None]:
    """What filters it now; or, if `confirmed`, once its trial has run out."""
    pins = Pins()
    with pins.locked():
        if live := pins.find_own(interface, confirmed=confirmed):
            yield live
            return
    from xdpp.runtime.iptables.firewall import reading
    from xdpp.runtime.iptables.status import find_filter

    with reading() as firewall, ExitStack() as locks:
        if generation := find_filter(firewall, interface, confirmed=confirmed):
            yield firewall, generation
        else:  # the mode may have changed while this waited, or the program is someone else's
            locks.enter_context(pins.locked())
            yield pins.find(interface, confirmed=confirmed)
