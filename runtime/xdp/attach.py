"""Puts a build on interfaces, and takes it off. A failure leaves what was running untouched."""

import errno
import time
from collections.abc import Callable
from contextlib import ExitStack

from xdpp.errors import XdppError
from xdpp.runtime.bpf.handles import Link, Program
from xdpp.runtime.bpf.objects import VerifierError
from xdpp.runtime.build import Build
from xdpp.runtime.forwarding.host import UnfitHost
from xdpp.runtime.forwarding.upkeep import check_devices, keep_neighbours
from xdpp.runtime.inheritance import Inheritance
from xdpp.runtime.interfaces import Interface
from xdpp.runtime.results import Attachment
from xdpp.runtime.trial import Trial
from xdpp.runtime.xdp.guard import Guard
from xdpp.runtime.xdp.handover import Handover
from xdpp.runtime.xdp.instance import Instance
from xdpp.runtime.xdp.pins import NoXdp, Pins, Slot, has_libbpf

_MODE_FLAGS = {"native": 4, "generic": 2}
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
        keep_neighbours(new)  # `tidy` undoes it, when the program's folder goes
        with ExitStack() as undo:
            done = []
            for interface, slot in slots.items():
                program = new.program
                if trial:
                    program = _guarded(pins, program, slot, trial.deadline + overlap)
                done.append(_put(pins, program, interface, slot, mode, undo))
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
    except XdppError as refusal:
        raise NoXdp(refusal.message, refusal.hint) from refusal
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


def _put(
    pins: Pins,
    program: Program,
    interface: Interface,
    slot: Slot | None,
    mode: str,
    undo: ExitStack,
) -> Attachment:
    replaces = bool(slot and slot.program_id())
    if slot:
        old = pins.attached(slot)
        if mode in ("auto", slot.mode):
            slot.link.replace(old, program)
            undo.callback(slot.link.replace, program, old)
            return Attachment(interface.name, slot.mode, "as before; swapped with no gap", replaces)
        slot.link.detach()  # a link's mode is fixed, and the kernel allows one mode at a time
        undo.callback(_link, pins, old, interface, slot.mode)
    reason = "the driver supports it" if mode == "auto" else "as asked"
    try:
        link = _link(pins, program, interface, "native" if mode == "auto" else mode)
        mode = "native" if mode == "auto" else mode
    except XdppError as refusal:
        if mode != "auto":
            raise
        link, mode, reason = _link(pins, program, interface, "generic"), "generic", refusal.message
    undo.callback(link.detach)
    return Attachment(interface.name, mode, reason, replaces)


def _link(pins: Pins, program: Program, interface: Interface, mode: str) -> Link:
    try:
        link = Link.attach(program, interface.index, _MODE_FLAGS[mode])
    except OSError as failure:
        raise _refusal(interface, mode, failure) from failure
    pins.keep_link(link)
    return link


def _refusal(interface: Interface, mode: str, failure: OSError) -> XdppError:
    name = interface.name
    if failure.errno in (errno.EBUSY, errno.EEXIST):
        message = f"{name}, or a device above or below it, has an XDP program"
        return XdppError(message, "see which with `ip -d link`, and attach to only one of them")
    if mode == "generic":
        return NoXdp(f"cannot attach to {name}: {failure.strerror}", "see `dmesg` for why")
    if failure.errno == errno.EOPNOTSUPP:
        message = f"the driver of {name} has no native XDP"
    else:
        message = f"the driver of {name} refused native XDP at MTU {interface.mtu}"
        message += f" ({failure.strerror})"
    return XdppError(message, "use `--mode generic`, which is slower but works on any driver")
