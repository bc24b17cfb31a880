"""Edits a dynamic set in every place that holds it: both sides of a trial, and the disk."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

from xdpp.common.errors import XdppError
from xdpp.model.prefix import Prefix
from xdpp.runtime.datapaths.results import NoPolicy
from xdpp.runtime.datapaths.sets import DynamicSet, NoSuchSet, Owned, layout_of
from xdpp.runtime.lifecycle import journal
from xdpp.runtime.lifecycle.live import dynamic_set, read_history
from xdpp.runtime.linux.interfaces import Interface, present
from xdpp.runtime.state import builds, entries, folder, history
from xdpp.runtime.state.expiries import Expiries

_Result = TypeVar("_Result")


def edit_set(
    interface: Interface, name: str, edit: Callable[[DynamicSet], _Result]
) -> tuple[_Result, list[str]]:
    """Also returns the ways in which the edit will not outlast a trial or a reboot."""
    _recover(interface)
    results, failures, warnings = [], [], []
    with folder.locked():
        for side, is_confirmed, sharing in _sides(interface):
            try:
                with _opened(side, name, is_confirmed) as members:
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
                    raise XdppError(f"{folder.state_root()} has no record of {side.name}", "")
                entries.save(sharing, name, members.written or {})
            except XdppError as failure:
                warnings.append(f"a reboot would undo it: {failure.message}")
    if not results:
        raise failures[0]
    return results[0], warnings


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

    def write_listed(self, before: Expiries, after: Expiries) -> None:
        self._held = {}, after

    def remove_added(self, prefixes: Iterable[Prefix]) -> None:
        """It has no entries of the packet path."""

    def trim(self, now: int) -> None:
        """Nor anything to evict."""


def _sides(interface: Interface) -> Iterator[tuple[Interface, bool, list[str]]]:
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
