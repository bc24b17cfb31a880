"""Hooks an instance's tc programs to an interface: the two watchers of `reply`, and the relay.

    programs/PROGRAM_ID/hook_tcx_outgoing_IFINDEX       a link
    programs/PROGRAM_ID/hook_clsact_outgoing_IFINDEX    the program again, to mark a filter

Each instance has its own, which last while a link leads to it. So both sides of a trial watch, and
no swap has a gap.
"""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from xdpp.runtime.datapaths.xdp.instance import HOOK, Instance
from xdpp.runtime.linux import clsact
from xdpp.runtime.linux.bpf.handles import Link, Program, has_tcx

INCOMING, OUTGOING, RELAY = "incoming", "outgoing", "relay"
_DIRECTIONS = {INCOMING: INCOMING, OUTGOING: OUTGOING, RELAY: INCOMING}


class _Hook(NamedTuple):
    pin: Path
    name: str
    ifindex: int  # of a link, zero once the interface is gone
    link: Link | None

    def filters_ahead(self) -> list[clsact.TcFilter] | None:
        """Other people's. None if it is no longer attached."""
        if self.link:
            return []
        found, own = clsact.filters(self.ifindex, _DIRECTIONS[self.name]), Program.open(self.pin).id
        places = (n for n, each in enumerate(found) if each.program_id == own)
        return next(([e for e in found[:place] if not e.is_ours] for place in places), None)


def attach(instance: Instance, folder: Path, ifindex: int, name: str) -> None:
    program, direction = instance.programs[f"xdpp_{name}"], _DIRECTIONS[name]
    if has_tcx(ifindex):
        Link.first_in_tcx(program, ifindex, direction).pin(folder / f"{HOOK}tcx_{name}_{ifindex}")
    else:
        program.pin(folder / f"{HOOK}clsact_{name}_{ifindex}")
        clsact.add(program, ifindex, direction)


def detach_all_but(folder: Path, ifindexes: Collection[int]) -> None:
    """A relay is also where the backends are, so it stays while the program runs anywhere."""
    for hook in _hooks(folder):
        if not (ifindexes if hook.name == RELAY else hook.ifindex in ifindexes):
            if hook.link:
                hook.link.detach()
            else:
                clsact.remove(Program.open(hook.pin).id, hook.ifindex, _DIRECTIONS[hook.name])
            hook.pin.unlink()


def watched(folder: Path) -> set[int]:
    """The indexes of the interfaces that have both watchers."""
    return hooked(folder, INCOMING) & hooked(folder, OUTGOING)


def hooked(folder: Path, name: str) -> set[int]:
    own = (hook for hook in _hooks(folder) if hook.name == name and hook.ifindex)
    return {hook.ifindex for hook in own if hook.filters_ahead() is not None}


def is_removed(folder: Path, name: str, ifindex: int) -> bool:
    own = (hook for hook in _hooks(folder) if (hook.name, hook.ifindex) == (name, ifindex))
    return any(hook.filters_ahead() is None for hook in own)


def is_overtaken(folder: Path, ifindex: int) -> bool:
    """A filter that runs first can keep packets from them."""
    return any(hook.ifindex == ifindex and hook.filters_ahead() for hook in _hooks(folder))


def _hooks(folder: Path) -> Iterator[_Hook]:
    for pin in sorted(folder.glob(f"{HOOK}*")):
        _, kind, name, ifindex = pin.name.split("_")
        link = Link.open(pin) if kind == "tcx" else None
        yield _Hook(pin, name, link.ifindex if link else int(ifindex), link)
