"""Hooks an instance's two tc programs to an interface.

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

INCOMING, OUTGOING = "incoming", "outgoing"


class _Hook(NamedTuple):
    pin: Path
    direction: str
    ifindex: int  # of a link, zero once the interface is gone
    link: Link | None

    def filters_ahead(self) -> list[clsact.TcFilter] | None:
        """Other people's. None if it is no longer attached."""
        if self.link:
            return []
        found, own = clsact.filters(self.ifindex, self.direction), Program.open(self.pin).id
        places = (n for n, each in enumerate(found) if each.program_id == own)
        return next(([e for e in found[:place] if not e.is_ours] for place in places), None)


def attach(instance: Instance, folder: Path, ifindex: int, direction: str) -> None:
    program = instance.programs[f"xdpp_{direction}"]
    if has_tcx(ifindex):
        Link.first_in_tcx(program, ifindex, direction).pin(
            folder / f"{HOOK}tcx_{direction}_{ifindex}"
        )
    else:
        program.pin(folder / f"{HOOK}clsact_{direction}_{ifindex}")
        clsact.add(program, ifindex, direction)


def detach_all_but(folder: Path, ifindexes: Collection[int]) -> None:
    for hook in _hooks(folder):
        if hook.ifindex not in ifindexes:
            if hook.link:
                hook.link.detach()
            else:
                clsact.remove(Program.open(hook.pin).id, hook.ifindex, hook.direction)
            hook.pin.unlink()


def watched(folder: Path) -> set[int]:
    """The indexes of the interfaces that have both."""
    whole = [hook.ifindex for hook in _hooks(folder) if hook.filters_ahead() is not None]
    return {each for each in whole if each and whole.count(each) == 2}


def is_overtaken(folder: Path, ifindex: int) -> bool:
    """A filter that runs first can keep packets from them."""
    return any(hook.ifindex == ifindex and hook.filters_ahead() for hook in _hooks(folder))


def _hooks(folder: Path) -> Iterator[_Hook]:
    for pin in sorted(folder.glob(f"{HOOK}*")):
        _, kind, direction, ifindex = pin.name.split("_")
        link = Link.open(pin) if kind == "tcx" else None
        yield _Hook(pin, direction, link.ifindex if link else int(ifindex), link)
