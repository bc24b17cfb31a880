"""Reads and edits a dynamic set of the running policy."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from xdpp.common.errors import XdppError, kernel_errors
from xdpp.common.lazy import Lazy
from xdpp.runtime.datapaths.sets import DynamicSet, SetEntry
from xdpp.runtime.lifecycle.set_edits import edit_set

if TYPE_CHECKING:
    from xdpp.runtime.lifecycle import live
    from xdpp.runtime.linux import interfaces
    from xdpp.runtime.state import folding, history
else:  # an edit seldom needs them
    live = Lazy("xdpp.runtime.lifecycle.live")
    interfaces = Lazy("xdpp.runtime.linux.interfaces")
    folding = Lazy("xdpp.runtime.state.folding")
    history = Lazy("xdpp.runtime.state.history")

MOST_COVERS = 20  # deletions for which a command looks for a wider entry

_Result = TypeVar("_Result")


def entries(interface: str, name: str) -> tuple[list[SetEntry], int]:
    """With the set's size."""
    found = interfaces.find_interface(interface)
    with kernel_errors(f"reach the set `{name}`"), live.dynamic_set(found, name) as members:
        return members.entries(), members.size


def fold_now(paths: Iterable[Path]) -> list[str]:
    """Shortens the journals of these files. Returns warnings."""
    try:
        for path in paths:
            folding.fold(path)
    except XdppError as failure:
        return [f"its journal cannot be shortened: {failure}"]
    return []


def edit(
    interface: str,
    name: str,
    change: Callable[[DynamicSet], _Result],
    fold: Callable[[list[Path]], list[str]] = fold_now,
) -> tuple[_Result, list[str]]:
    """With warnings."""
    with kernel_errors(f"reach the set `{name}`"):
        result, warnings, long_journals = edit_set(interface, name, change)
        return result, warnings + fold(long_journals)


def visible_names(interface: str | None) -> set[str]:
    """Of the sets on one interface or on all, as far as this user may look."""
    names: set[str] = set()
    with suppress(XdppError, OSError):
        for each in [interface] if interface else history.read_all():
            with suppress(XdppError):
                names.update(live.set_names(interfaces.find_interface(each)))
    return names
