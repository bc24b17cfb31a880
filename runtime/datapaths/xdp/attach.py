"""Puts a loaded program on one interface, in the best mode that it allows."""

from contextlib import ExitStack
from functools import partial

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.merging import generic_fault
from xdpp.runtime.datapaths.protocols import Request, Unavailable
from xdpp.runtime.datapaths.results import Attachment
from xdpp.runtime.datapaths.xdp.forwarding.drivers import check_members
from xdpp.runtime.datapaths.xdp.forwarding.host import UnfitHost
from xdpp.runtime.datapaths.xdp.pins import Pins, Slot
from xdpp.runtime.datapaths.xdp.refusals import MODE_FLAGS, TRY_GENERIC, refusal
from xdpp.runtime.linux.bpf.handles import Link, Program
from xdpp.runtime.linux.interfaces import Interface, all_devices
from xdpp.runtime.linux.topology import members


def check_ethernet(interface: Interface) -> None:
    if not interface.has_ethernet_header:
        message = f"the frames of {interface.name} have no Ethernet header"
        raise Unavailable(message, "use `--mode iptables`")


def _differences(request: Request, interface: Interface, mode: str) -> tuple[str, ...]:
    """From the policy as written. `doctor` cannot always foresee the mode, so this may refuse."""
    fault = None
    if mode == "generic":
        fault = generic_fault(request.build, interface)
        if fault and not (request.allow_approximate or request.is_restore):
            raise fault
    elif targets := request.build.manifest.targets:
        try:
            check_members(targets, interface)
        except UnfitHost as failure:  # only a restore comes this far, and the rest should filter
            fault = failure
    return (f"{fault.message}; {fault.hint}",) if fault else ()


def put(
    pins: Pins,
    program: Program,
    interface: Interface,
    slot: Slot | None,
    request: Request,
    undo: ExitStack,
) -> Attachment:
    name, mode = interface.name, request.mode
    differences_in = partial(_differences, request, interface)
    reason = "the driver supports it" if mode == "auto" else "as asked"
    if slot and mode in ("auto", slot.mode):
        old, notes = pins.attached(slot), differences_in(slot.mode)
        slot.link.replace(old, program)
        undo.callback(slot.link.replace, program, old)
        return Attachment(name, slot.mode, "as before; swapped with no gap", differences=notes)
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
    return Attachment(name, mode, reason, differences=notes)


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
