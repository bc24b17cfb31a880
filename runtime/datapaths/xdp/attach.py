"""Puts a build on interfaces, and takes it off. A failure leaves what was running untouched."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.inheritance import Inheritance
from xdpp.runtime.datapaths.merging import generic_fault
from xdpp.runtime.datapaths.protocols import Trial
from xdpp.runtime.datapaths.results import Attachment
from xdpp.runtime.datapaths.xdp.forwarding.drivers import check_members
from xdpp.runtime.datapaths.xdp.forwarding.host import UnfitHost
from xdpp.runtime.datapaths.xdp.forwarding.links import check_devices, keeping_neighbours
from xdpp.runtime.datapaths.xdp.guard import Guard
from xdpp.runtime.datapaths.xdp.handover import Handover
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.pins import NoXdp, Pins, Slot, has_libbpf
from xdpp.runtime.datapaths.xdp.refusals import MODE_FLAGS, TRY_GENERIC, refusal
from xdpp.runtime.linux.bpf.handles import Link, Program
from xdpp.runtime.linux.bpf.objects import VerifierError
from xdpp.runtime.linux.interfaces import Interface, all_devices
from xdpp.runtime.linux.topology import members

_LAST_PACKETS_SECONDS = 0.002  # for a run of the old program to end on every other CPU


def check_possible(build: Build, interfaces: list[Interface]) -> None:
    """Raises NoXdp for what can be known without loading anything."""
    if "xdp" not in build.manifest:
        raise XdppError("this build has no XDP program", "use `--mode iptables`")
    for interface in interfaces:
        check_ethernet(interface)
    if not has_libbpf():
        raise NoXdp("libbpf 1.x is not installed", "install it: `apt install libbpf1`")


def check_ethernet(interface: Interface) -> None:
    if not interface.has_ethernet_header:
        message = f"the frames of {interface.name} have no Ethernet header"
        raise NoXdp(message, "use `--mode iptables`")


def apply(
    build: Build,
    interfaces: list[Interface],
    mode: str,
    inherited: Inheritance,
    retire_others: Callable[[], Inheritance],
    trial: Trial | None = None,
    overlap: int = 0,
    *,
    accepts_merging: bool = False,
) -> list[Attachment]:
    """Calls `retire_others` once every interface has the program. A failure there is undone too.

    A trial runs `overlap` past its deadline, so that whatever was retired can come back first.
    """
    pins = Pins()
    with pins.locked(create=True), ExitStack() as afterwards:
        afterwards.callback(pins.tidy)
        slots = {interface: pins.slot(interface) for interface in interfaces}
        lives = [live for each in interfaces if (live := pins.find(each, confirmed=True))]
        olds = {live.instance.program.id: live.instance for live in lives}
        is_whole_group = sum(len(pins.links_to(n, confirmed=True)) for n in olds) == len(lives)
        handover = Handover(
            list(olds.values()),
            build,
            may_share=is_whole_group,
            inherited=inherited,
            is_trial=trial is not None,
        )
        new = _load(build, slots, mode, handover)
        handover.before_swap(new)
        pins.keep_instance(new)
        # `tidy` releases the neighbours, when the program's folder goes.
        with keeping_neighbours(new), ExitStack() as undo:
            done = []
            for interface, slot in slots.items():
                program = new.program
                if trial:
                    program = _guarded(pins, program, slot, trial.deadline + overlap)
                check = partial(_differences, build, interface, accepts_merging)
                done.append(_put(pins, program, interface, slot, mode, check, undo))
            final = retire_others()
            undo.pop_all()
        if olds or final.counts:
            time.sleep(_LAST_PACKETS_SECONDS)
            handover.after_swap(new, final)
    return done


def rehearse(build: Build, interfaces: list[Interface], mode: str) -> None:
    """Loads the program, and attaches it to nothing."""
    pins = Pins()
    with pins.locked():
        slots = {interface: pins.slot(interface) for interface in interfaces}
    _load(build, slots, mode, Handover([], build, may_share=False))


def detach(interfaces: list[Interface], trial: Trial | None = None) -> list[Interface]:
    """For good, or for the trial. Returns those that had a policy."""
    pins = Pins()
    with pins.locked():
        slots = {interface: pins.slot(interface) for interface in interfaces}
        had_policy = [each for each, slot in slots.items() if slot and slot.program_id()]
        for slot in filter(None, slots.values()):
            _lead_to(pins, slot, _guarded(pins, None, slot, trial.deadline) if trial else None)
        pins.tidy()
    return had_policy


def trial_times(interfaces: list[Interface]) -> list[int]:
    """What is left for each guard."""
    pins = Pins()
    with pins.locked():
        slots = map(pins.own_slot, interfaces)
        return [slot.guard.remaining for slot in slots if slot and slot.guard]


def end_trial(interfaces: list[Interface], end_others: Callable[[], None], *, keep: bool) -> None:
    """Removes the guards. Programs go on before `end_others` is called, and off after it."""
    pins = Pins()
    with pins.locked():
        ends = [
            (slot, pins.program(slot.guard.side(on_trial=keep)))
            for slot in map(pins.own_slot, interfaces)
            if slot and slot.guard
        ]
        for slot, program in ends:
            if program:
                _lead_to(pins, slot, program)
        end_others()
        for slot, program in ends:
            if not program:
                _lead_to(pins, slot, None)
        pins.tidy()


def _load(
    build: Build, slots: dict[Interface, Slot | None], mode: str, handover: Handover
) -> Instance:
    try:
        new = Instance.load(build, seed=handover.seed, interfaces=[*slots], shared=handover.shared)
    except (VerifierError, UnfitHost):
        raise  # a fault of xdpp or of the policy, which no fallback may hide
    except XdppError as failure:
        raise NoXdp(failure.message, failure.hint) from failure
    modes = {each: slot.mode if slot and mode == "auto" else mode for each, slot in slots.items()}
    check_devices(new, [each for each in slots if modes[each] != "generic"])
    return new


def _guarded(pins: Pins, program: Program | None, slot: Slot | None, deadline: int) -> Program:
    fallback = pins.program(slot.program_id(confirmed=True)) if slot else None
    guard = Guard.load(program, fallback, deadline)
    pins.keep_guard(guard)
    return guard.program


def _lead_to(pins: Pins, slot: Slot, program: Program | None) -> None:
    if program:
        slot.link.replace(pins.attached(slot), program)
    else:
        slot.link.detach()  # unpinning alone detaches later, and the next attach could fail


def _differences(
    build: Build, interface: Interface, accepts_merging: bool, mode: str
) -> tuple[str, ...]:
    """From the policy as written. `doctor` cannot always foresee the mode, so this may refuse."""
    fault = None
    if mode == "generic":
        fault = generic_fault(build, interface)
        if fault and not accepts_merging:
            raise fault
    elif targets := build.manifest.get("targets"):
        try:
            check_members(targets, interface)
        except UnfitHost as failure:  # only a restore comes this far, and the rest should filter
            fault = failure
    return (f"{fault.message}; {fault.hint}",) if fault else ()


def _put(
    pins: Pins,
    program: Program,
    interface: Interface,
    slot: Slot | None,
    mode: str,
    differences_in: Callable[[str], tuple[str, ...]],
    undo: ExitStack,
) -> Attachment:
    name, replaces = interface.name, bool(slot and slot.program_id())
    reason = "the driver supports it" if mode == "auto" else "as asked"
    if slot and mode in ("auto", slot.mode):
        old, notes = pins.attached(slot), differences_in(slot.mode)
        slot.link.replace(old, program)
        undo.callback(slot.link.replace, program, old)
        return Attachment(name, slot.mode, "as before; swapped with no gap", replaces, notes)
    first = "native" if mode == "auto" else mode
    notes = differences_in(first)
    if slot:
        old = pins.attached(slot)
        slot.link.detach()  # a link's mode is fixed, and the kernel allows one mode at a time
        undo.callback(_link, pins, old, interface, slot.mode)
    try:
        link, mode = _link(pins, program, interface, first), first
    except XdppError as failure:
        if mode != "auto":
            raise
        mode, reason = "generic", failure.message
        try:
            notes = differences_in(mode)
        except XdppError as fault:
            raise XdppError(f"{reason}, and {fault.message}", fault.hint) from failure
        link = _link(pins, program, interface, mode)
    undo.callback(link.detach)
    return Attachment(name, mode, reason, replaces, notes)


def _link(pins: Pins, program: Program, interface: Interface, mode: str) -> Link:
    if mode == "native":
        _check_bond(interface)
    try:
        link = Link.attach(program, interface.index, MODE_FLAGS[mode])
    except OSError as failure:
        raise refusal(program, interface, mode, failure) from failure
    pins.keep_link(link)
    return link


def _check_bond(interface: Interface) -> None:
    """An empty bond takes a native program, and then refuses each member that cannot run it."""
    devices, name = all_devices(), interface.name
    if devices[interface.index].kind == "bond" and not members(devices, interface.index):
        message = f"{name} has no members yet, and native XDP could keep them from joining"
        raise XdppError(message, f"add them first, or {TRY_GENERIC}")
