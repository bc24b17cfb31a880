"""The pin directory, which keeps programs attached after xdpp exits.

    links/LINK_ID            one for each interface
    programs/PROGRAM_ID/     the program, its maps and its record
    guards/PROGRAM_ID/       the same for a guard, which stands before two programs in a trial

The kernel alone says what is live: an interface names its program, and the program's id names its
folder. So a swap is one step, and whatever no link leads to is rubbish.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.protocols import Unreadable
from xdpp.runtime.datapaths.xdp import hooks
from xdpp.runtime.datapaths.xdp.folders import pin_root
from xdpp.runtime.datapaths.xdp.forwarding.links import release_neighbours
from xdpp.runtime.datapaths.xdp.guard import Guard
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.bpf.handles import Link, Program, attached_programs
from xdpp.runtime.linux.bpf.library import libbpf
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.linux.system import file_system_type, locked_folder

_BPF_FILE_SYSTEM = 0xCAFE4A11


class ForeignProgram(Unreadable):
    """The interface has an XDP program that xdpp did not put there."""


class Slot(NamedTuple):
    """Our link on one interface."""

    mode: str
    link: Link
    guard: Guard | None

    def program_id(self, *, confirmed: bool = False) -> int | None:
        """Of the policy that runs now; or, if `confirmed`, once its trial has run out."""
        if self.guard is None:
            return self.link.program_id
        return self.guard.side(on_trial=self.guard.remaining > 0 and not confirmed)

    @property
    def program_ids(self) -> set[int]:
        """Of every policy that it may lead to."""
        if self.guard is None:
            return {self.link.program_id}
        return set(filter(None, (self.guard.side(on_trial=each) for each in (True, False))))


class Pins:
    def __init__(self) -> None:
        self.root = pin_root()

    @contextmanager
    def locked(self, *, create: bool = False) -> Iterator[bool]:
        """One command at a time. Gives false where there is no directory to lock."""
        if create:
            self.check()
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not self._exists():
            yield False
            return
        with locked_folder(self.root):
            yield True

    def slot(self, interface: Interface) -> Slot | None:
        """Raises ForeignProgram if the interface has someone else's."""
        if not has_libbpf():
            if self._entries("links"):
                libbpf()  # says what to install
            return None
        for mode, program_id in attached_programs(interface.index).items():
            for link in self._links():
                if (link.ifindex, link.program_id) == (interface.index, program_id):
                    return Slot(mode, link, self._guard(link))
            raise self._foreign(interface, mode, program_id)
        return None

    def own_slot(self, interface: Interface) -> Slot | None:
        with suppress(ForeignProgram):
            return self.slot(interface)
        return None

    def links_to(self, program_id: int, *, confirmed: bool = False) -> list[Link]:
        """Directly, or through a guard."""
        slots = (Slot("", link, self._guard(link)) for link in self._links())
        return [slot.link for slot in slots if slot.program_id(confirmed=confirmed) == program_id]

    def instance(self, program_id: int) -> Instance:
        return Instance.open(self.folder(program_id))

    def program(self, program_id: int | None) -> Program | None:
        return None if program_id is None else Program.open(self.folder(program_id) / "program")

    def attached(self, slot: Slot) -> Program:
        folder = self.folder(slot.link.program_id)
        return slot.guard.program if slot.guard else Program.open(folder / "program")

    def keep_guard(self, guard: Guard) -> None:
        guard.pin(self.root / "guards" / str(guard.program.id))

    def keep_instance(self, instance: Instance) -> None:
        instance.pin(self.folder(instance.program.id))

    def keep_link(self, link: Link) -> None:
        (self.root / "links").mkdir(exist_ok=True)
        link.pin(self.root / "links" / str(link.id))

    def tidy(self) -> None:
        """Removes dead links, and the programs that no link leads to."""
        needed: dict[int, set[int]] = {}  # the interfaces of each program
        for path in self._entries("links"):
            if not (link := Link.open(path)).ifindex:
                path.unlink()
                continue
            for each in {link.program_id} | Slot("", link, self._guard(link)).program_ids:
                needed.setdefault(each, set()).add(link.ifindex)
        balancers = [each for each in self._entries("programs") if (each / "pools").exists()]
        with suppress(XdppError, OSError, KeyError):  # a folder may be half made, or too new
            release_neighbours(
                (Instance.open(each) for each in balancers if int(each.name) not in needed),
                (Instance.open(each) for each in balancers if int(each.name) in needed),
            )
        for folder in (*self._entries("guards"), *self._entries("programs")):
            hooks.detach_all_but(folder, needed.get(int(folder.name), ()))
            if int(folder.name) not in needed:
                shutil.rmtree(folder)
        for name in ("links", "guards", "programs"):
            with suppress(OSError):
                (self.root / name).rmdir()

    def _links(self) -> list[Link]:
        return [link for link in map(Link.open, self._entries("links")) if link.ifindex]

    def _guard(self, link: Link) -> Guard | None:
        folder = self.root / "guards" / str(link.program_id)
        return Guard.open(folder) if folder.is_dir() else None

    def folder(self, program_id: int) -> Path:
        return self.root / "programs" / str(program_id)

    def _entries(self, name: str) -> list[Path]:
        folder = self.root / name
        found = folder.iterdir() if self._exists() and folder.is_dir() else ()
        return [path for path in found if path.name.isdigit()]

    def _exists(self) -> bool:
        return self.root.is_dir() and file_system_type(self.root) == _BPF_FILE_SYSTEM

    def check(self) -> None:
        """Raises if the directory could hold no pin."""
        existing = next(path for path in (self.root, *self.root.parents) if path.exists())
        if file_system_type(existing) != _BPF_FILE_SYSTEM:
            # One command mends this, so it is no reason to settle for the slower fallback.
            raise XdppError(
                f"{self.root} is not on a BPF file system, so the filter would not outlive xdpp",
                "run `mount -t bpf bpf /sys/fs/bpf`, or set XDPP_PIN_DIR to a folder on one. "
                "`ip netns exec` hides /sys/fs/bpf; use `nsenter --net=PATH` instead. "
                "`--mode iptables` needs none",
            )
        if any("." in part for part in self.root.relative_to(existing).parts):
            raise XdppError(f"cannot make {self.root}", "a BPF file system allows no dot in a name")

    def _foreign(self, interface: Interface, mode: str, program_id: int) -> ForeignProgram:
        name = program_name(program_id)
        hint = "xdpp never removes another's program; remove it with the tool that attached it"
        pinned = f"pinned under {self.root}; set XDPP_PIN_DIR as it was for `apply`"
        if name is None:
            hint += f". If that was xdpp, it is not {pinned}"
        elif name in ("xdpp", "xdpp_guard"):
            hint = f"it is not {pinned}"
        named = f"`{name}`, " if name else ""
        message = f"{interface.name} has another XDP program: {named}id {program_id}, {mode}"
        return ForeignProgram(message, hint)


def program_name(program_id: int) -> str | None:
    """None without CAP_SYS_ADMIN, which nothing else here needs, or if it has just gone."""
    with suppress(PermissionError, FileNotFoundError):
        return Program.by_id(program_id).name
    return None


def has_libbpf() -> bool:
    with suppress(XdppError):
        return bool(libbpf())
    return False
