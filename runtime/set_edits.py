"""Edits a dynamic set in every place that holds it: both sides of a trial, and the disk."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from xdpp.errors import XdppError
from xdpp.runtime.interfaces import Interface, present
from xdpp.runtime.live import caught_up, dynamic_set, read_history
from xdpp.runtime.results import NoPolicy
from xdpp.runtime.sets import DynamicSet, NoSuchSet
from xdpp.runtime.state import entries, folder, history

_Result = TypeVar("_Result")


def edit_set(
    interface: Interface, name: str, edit: Callable[[DynamicSet], _Result]
) -> tuple[_Result, list[str]]:
    """Also returns the ways in which the edit will not outlast a trial or a reboot."""
    caught_up(interface)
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
                    raise XdppError(f"{folder.state_root()} has no record of {side.name}", "")
                entries.save(sharing, name, members.written or {})
            except XdppError as failure:
                warnings.append(f"a reboot would undo it: {failure.message}")
    if not results:
        raise failures[0]
    return results[0], warnings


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
