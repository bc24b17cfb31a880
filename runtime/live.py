"""Finds the mode that an interface is in, for the commands that look at a running policy.

XDP is asked first, which takes no subprocess, and the iptables side is imported only if needed.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Protocol

from xdpp.runtime.interfaces import Interface
from xdpp.runtime.results import Event, NoPolicy, Status
from xdpp.runtime.sets import DynamicSet, layout_of
from xdpp.runtime.xdp import status as xdp
from xdpp.runtime.xdp.pins import Live, Pins
from xdpp.runtime.xdp.sets import LiveSet

if TYPE_CHECKING:
    from xdpp.runtime.iptables.firewall import Firewall
    from xdpp.runtime.iptables.records import Generation


class _Reader(Protocol):
    @property
    def has_sources(self) -> bool: ...

    def missed(self) -> tuple[int, int]: ...

    def read(self, wait_seconds: float) -> list[Event]: ...


def read_status(interface: Interface) -> Status | None:
    with _running(interface) as found:
        if not isinstance(found, tuple):
            return xdp.read_status(found) if found else None
        from xdpp.runtime.iptables import status

        return status.read_status(found[0], interface, found[1])


@contextmanager
def dynamic_set(interface: Interface, name: str) -> Iterator[DynamicSet]:
    """No other command changes it during the block."""
    with _running(interface) as found:
        if found is None:
            raise NoPolicy(interface.name)
        if isinstance(found, Live):
            yield LiveSet(found.instance, name)
            return
        from xdpp.runtime.iptables.firewall import sets_of

        layout_of(name, found[1].manifest["iptables"]["dynamic_sets"])
        yield sets_of(found[1])[name].as_set()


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

        with _running(self._interface) as found:
            source = from_xdp if isinstance(found, Live) else from_iptables
        reader: _Reader = source.EventReader(self._interface)
        return reader


@contextmanager
def _running(interface: Interface) -> Iterator[Live | tuple[Firewall, Generation] | None]:
    pins = Pins()
    with pins.locked():
        if live := pins.find_own(interface):
            yield live
            return
    from xdpp.runtime.iptables.firewall import reading
    from xdpp.runtime.iptables.status import find_filter

    with reading() as firewall, ExitStack() as locks:
        if generation := find_filter(firewall, interface):
            yield firewall, generation
        else:  # the mode may have changed while this waited, or the program is someone else's
            locks.enter_context(pins.locked())
            yield pins.find(interface)
