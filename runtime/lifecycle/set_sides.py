"""Finds every place that holds a dynamic set, in any mode and after any mishap."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from xdpp.common.errors import XdppError
from xdpp.model.prefix import Prefix
from xdpp.runtime.datapaths.results import NoPolicy
from xdpp.runtime.datapaths.sets import DynamicSet, NoSuchSet, Owned, among, layout_of
from xdpp.runtime.lifecycle import journal
from xdpp.runtime.lifecycle.live import dynamic_set, read_history
from xdpp.runtime.linux.interfaces import Interface, find_interface, present
from xdpp.runtime.state import builds, entries, folder, history
from xdpp.runtime.state.expiries import Expiries

# The set, or why its policy could not give it; and the interfaces to save it for, or None on trial.
Side = tuple[DynamicSet | XdppError, list[str] | None]


def sides(interface_name: str, name: str) -> Generator[Side, None, None]:
    """Those that have the set, each under its locks. Raises if none has."""
    interface = find_interface(interface_name)
    _recover(interface)
    absences, count = [], 0
    with folder.locked():
        for side, is_confirmed, sharing in _policies(interface):
            count += 1
            try:
                with _opened(side, name, is_confirmed) as members:
                    yield members, sharing if is_confirmed else None
            except (NoPolicy, NoSuchSet) as failure:
                absences.append(failure)
            except XdppError as failure:
                yield failure, None
    if len(absences) == count:
        raise absences[0]


def _recover(interface: Interface) -> None:
    """From a trial that has run out, or a command that was killed."""
    with suppress(XdppError):
        if (own := history.read(interface.name)).trial or own.intent:
            with journal.changing():
                pass


@contextmanager
def _opened(interface: Interface, name: str, is_confirmed: bool) -> Iterator[DynamicSet]:
    """A trial may have begun while the confirmed policy was gone. Its sets are then only files."""
    with ExitStack() as stack:
        try:
            members = stack.enter_context(dynamic_set(interface, name, confirmed=is_confirmed))
        except NoPolicy:
            own = read_history(interface)
            if not (is_confirmed and own.trial and own.confirmed):
                raise
            layouts = builds.read(own.confirmed.build).manifest.iptables.dynamic_sets
            held = _Unloaded(({}, entries.saved(interface.name, name)))
            members = DynamicSet(name, layout_of(name, layouts).size, held, time.monotonic_ns)
        yield members


class _Unloaded:
    """A store with nothing in the kernel to change."""

    def __init__(self, held: Owned) -> None:
        self._held = held

    def read(self) -> Owned:
        return self._held

    def find(self, prefixes: Iterable[Prefix]) -> Owned:
        return among(self._held, prefixes)

    def count_listed(self, now: int) -> int:
        return sum(now < expiry for expiry in self._held[1].values())

    def write_listed(self, before: Expiries, after: Expiries) -> None:
        self._held = {}, {e: t for e, t in self._held[1].items() if e not in before} | after

    def remove_added(self, prefixes: Iterable[Prefix]) -> None:
        """It has no entries of the packet path."""

    def trim(self, now: int) -> None:
        """Nor anything to evict."""


def _policies(interface: Interface) -> Iterator[tuple[Interface, bool, list[str]]]:
    """The policy on trial, if any, and each confirmed one behind it, with that one's interfaces."""
    own = read_history(interface)
    if own.trial:
        yield interface, False, []
    behind = {own.confirmed: interface}
    on_trial = history.groups(lambda each: each.trial).get(own.trial, []) if own.trial else []
    for other in present(on_trial):
        behind.setdefault(read_history(other).confirmed, other)
    sharing = history.groups(lambda each: each.confirmed)
    for confirmed, side in behind.items():
        yield side, True, sharing.get(confirmed, []) if confirmed else []
