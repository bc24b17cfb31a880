"""Reads and edits a dynamic set of the running policy."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from xdpp.common.errors import XdppError, kernel_errors
from xdpp.runtime.datapaths.results import SetEntry
from xdpp.runtime.datapaths.sets import DynamicSet
from xdpp.runtime.lifecycle import live
from xdpp.runtime.lifecycle.set_edits import edit_set
from xdpp.runtime.linux.interfaces import find_interface
from xdpp.runtime.state import history

_Result = TypeVar("_Result")


def entries(interface: str, name: str) -> tuple[list[SetEntry], int]:
    """With the set's size."""
    found = find_interface(interface)
    with kernel_errors(f"reach the set `{name}`"), live.dynamic_set(found, name) as members:
        return members.entries(), members.size


def edit(
    interface: str, name: str, change: Callable[[DynamicSet], _Result]
) -> tuple[_Result, list[str]]:
    """With warnings."""
    with kernel_errors(f"reach the set `{name}`"):
        return edit_set(find_interface(interface), name, change)


def visible_names(interface: str | None) -> set[str]:
    """Of the sets on one interface or on all, as far as this user may look."""
    names: set[str] = set()
    with suppress(XdppError, OSError):
        for each in [interface] if interface else history.read_all():
            with suppress(XdppError):
                names.update(live.set_names(find_interface(each)))
    return names
