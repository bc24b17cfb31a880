"""Finds the mode that an interface is in, for the commands that look at a running policy.

Looking changes nothing: only the commands that make changes clear up after an interrupted one.
XDP is asked first, which takes no subprocess, and the iptables side is imported only if needed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Protocol

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.model.units import SECOND
from xdpp.runtime.datapaths.results import Event, NoPolicy, SetEntry, Status
from xdpp.runtime.datapaths.sets import FOREVER, DynamicSet, NoSuchSet, layout_of
from xdpp.runtime.datapaths.xdp import filter as xdp
from xdpp.runtime.datapaths.xdp.pins import Live, Pins
from xdpp.runtime.datapaths.xdp.sets import LiveSet
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.state import entries, history
from xdpp.runtime.state.history import History

if TYPE_CHECKING:
    from xdpp.runtime.datapaths.iptables.firewall import Firewall
    from xdpp.runtime.datapaths.iptables.records import Generation


class _Reader(Protocol):
    @property
    def has_sources(self) -> bool: ...

    def missed(self) -> tuple[int, int]: ...

    def read(self, wait_seconds: float) -> list[Event]: ...


def read_status(interface: Interface) -> Status | None:
    with running(interface) as found:
        if isinstance(found, tuple):
            from xdpp.runtime.datapaths.iptables import status

            read = status.read_status(found[0], interface, found[1])
        elif found:
            read = xdp.read_status(found)
        else:
            return None
    return replace(read, confirm_within=_trial_time(interface) / SECOND or None)


def read_history(interface: Interface) -> History:
    """As the next change will find it: a trial that has run out counts as lapsed."""
    own = _recorded(interface)
    return own.without_trial() if own.trial and not _trial_time(interface) else own


def _recorded(interface: Interface) -> History:
    """An empty one if it cannot be read, since the kernel alone says what is live."""
    with suppress(XdppError):
        return history.read(interface.name)
    return History()


def _trial_time(interface: Interface) -> int:
    own = _recorded(interface)
    if not (own.trial or own.intent):
        return 0
    from xdpp.runtime.lifecycle.modes import trial_time

    left = trial_time([interface])
    return left if left < FOREVER else 0


def running_build(interface: Interface) -> Build:
    from xdpp.runtime.state import builds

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
        from xdpp.runtime.datapaths.iptables.firewall import sets_of

        layout_of(name, found[1].manifest["iptables"]["dynamic_sets"])
        yield sets_of(found[1])[name].as_set()


def set_names(interface: Interface, *, confirmed: bool = False) -> list[str]:
    """Empty where there is no policy that can be read."""
    with suppress(XdppError), running(interface, confirmed=confirmed) as found:
        if found:
            manifest = (found.instance if isinstance(found, Live) else found[1]).manifest
            return [each["name"] for each in manifest["iptables"]["dynamic_sets"]]
    return []


def set_entries(
    interfaces: list[Interface], names: Collection[str], build_id: str | None = None
) -> dict[str, list[SetEntry]]:
    """What sets of these names hold, or would start with in that build."""
    found: dict[str, list[SetEntry]] = {name: [] for name in names}
    for interface, name in product(interfaces, names):
        try:
            with dynamic_set(interface, name) as members:
                found[name] += members.entries()
        except (NoPolicy, NoSuchSet):
            listed = entries.at_start(interface.name, name, build_id)
            found[name] += (SetEntry(prefix, None, by_operator=True) for prefix in listed)
        except XdppError:  # `apply` is about to mend it
            pass
    return found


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
        from xdpp.runtime.datapaths.iptables import events as from_iptables
        from xdpp.runtime.datapaths.xdp import events as from_xdp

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
    from xdpp.runtime.datapaths.iptables.firewall import reading
    from xdpp.runtime.datapaths.iptables.status import find_filter

    with reading() as firewall, ExitStack() as locks:
        if generation := find_filter(firewall, interface, confirmed=confirmed):
            yield firewall, generation
        else:  # the mode may have changed while this waited, or the program is someone else's
            locks.enter_context(pins.locked())
            yield pins.find(interface, confirmed=confirmed)
