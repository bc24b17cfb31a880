"""Edits a dynamic set in every place that holds it: both sides of a trial, and the disk.

fail2ban starts a process for each edit, so the usual case imports and reads as little as it can.
"""

from __future__ import annotations

import _socket
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from xdpp.common.errors import XdppError
from xdpp.common.lazy import Lazy
from xdpp.runtime.datapaths.sets import DynamicSet
from xdpp.runtime.datapaths.xdp import outline
from xdpp.runtime.datapaths.xdp.folders import pin_root
from xdpp.runtime.datapaths.xdp.sets import LiveSet
from xdpp.runtime.linux.system import locked_folder
from xdpp.runtime.state import folder, glance, set_files

if TYPE_CHECKING:
    from xdpp.runtime.lifecycle import set_sides
else:
    set_sides = Lazy("xdpp.runtime.lifecycle.set_sides")

_Result = TypeVar("_Result")


def edit_set(
    interface: str, name: str, edit: Callable[[DynamicSet], _Result]
) -> tuple[_Result, list[str], list[Path]]:
    """Also returns the ways in which the edit will not outlast a trial or a reboot, and the files
    that it is time to fold."""
    results, warnings, paths = list[_Result](), [], list[Path]()
    with closing(_sides(interface, name)) as sides:
        for members, sharing in sides:
            try:
                if isinstance(members, XdppError):
                    raise members
                results.append(edit(members))
            except XdppError as failure:
                if not results:
                    raise
                warnings.append(f"the end of the trial would undo it: {failure.message}")
                continue
            try:
                if sharing == []:
                    raise XdppError(f"{folder.state_root()} has no record of {interface}", "")
                paths += _save(members, sharing or [])
            except XdppError as failure:
                warnings.append(f"a reboot would undo it: {failure.message}")
    return results[0], warnings, list(filter(set_files.needs_folding, paths))


def _save(members: DynamicSet, interfaces: list[str]) -> list[Path]:
    if not interfaces or not (members.written or members.was_replaced):
        return []
    write = set_files.save if members.was_replaced else set_files.append
    paths = [set_files.path_of(each, members.name) for each in interfaces]
    written = set_files.stored(members.written)
    for path in paths:
        write(path, members.name, written)
    return paths


def _sides(interface: str, name: str) -> Generator[set_sides.Side, None, None]:
    with folder.locked():
        if (settled := glance.settled(interface)) and (root := pin_root()).is_dir():
            with locked_folder(root):
                if usual := _in_xdp(root, interface, name, *settled):
                    yield from usual
                    return
    yield from set_sides.sides(interface, name)


def _in_xdp(
    root: Path,
    interface: str,
    name: str,
    trial: str | None,
    confirmed: str | None,
    sharing: list[str],
) -> list[set_sides.Side]:
    """Empty unless XDP runs just the builds that are recorded. set_sides explains any failure."""
    recorded = [each for each in ((trial, None), (confirmed, sharing)) if each[0]]
    with suppress(XdppError, OSError):
        running = outline.running(root, _socket.if_nametoindex(interface), name)
        if [each.record.build for each in running] == [build for build, _ in recorded]:
            pairs = zip(running, recorded, strict=True)
            return [(LiveSet(each, name), saved_for) for each, (_, saved_for) in pairs]
    return []
