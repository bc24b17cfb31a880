"""Puts a build on interfaces, and takes it off. A failure leaves what was running untouched."""

import errno
import time
from collections.abc import Callable
from contextlib import ExitStack

from xdpp.errors import XdppError
from xdpp.runtime.bpf.handles import Link, Program
from xdpp.runtime.bpf.objects import VerifierError
from xdpp.runtime.build import Build
from xdpp.runtime.inheritance import Inheritance
from xdpp.runtime.interfaces import Interface
from xdpp.runtime.results import Attachment
from xdpp.runtime.xdp.handover import Handover
from xdpp.runtime.xdp.instance import Instance
from xdpp.runtime.xdp.pins import Live, NoXdp, Pins, has_libbpf

_MODE_FLAGS = {"native": 4, "generic": 2}
_LAST_PACKETS_SECONDS = 0.002  # for a run of the old program to end on every other CPU


def check_possible(build: Build, interfaces: list[Interface]) -> None:
    """Raises NoXdp for what can be known without loading anything."""
    if "xdp" not in build.manifest:
        raise XdppError("this build has no XDP program", "use `--mode iptables`")
    for interface in interfaces:
        if not interface.has_ethernet_header:
            message = f"the frames of {interface.name} have no Ethernet header"
            raise NoXdp(message, "use `--mode iptables`")
    if not has_libbpf():
        raise NoXdp("libbpf 1.x is not installed", "install it: `apt install libbpf1`")


def apply(
    build: Build,
    interfaces: list[Interface],
    mode: str,
    inherited: Inheritance,
    retire_others: Callable[[], Inheritance],
) -> list[Attachment]:
    """Calls `retire_others` once every interface has the program. A failure there is undone too."""
    pins = Pins()
    with pins.locked(create=True), ExitStack() as afterwards:
        afterwards.callback(pins.tidy)
        running = {interface: pins.find(interface) for interface in interfaces}
        lives = [live for live in running.values() if live]
        olds = {live.instance.program.id: live.instance for live in lives}
        is_whole_group = sum(len(pins.links_to(program_id)) for program_id in olds) == len(lives)
        handover = Handover(
            list(olds.values()), build, may_share=is_whole_group, inherited=inherited
        )
        try:
            new = Instance.load(
                build, seed=handover.seed, interfaces=interfaces, shared=handover.shared
            )
        except VerifierError:
            raise  # xdpp's own bug, which no fallback may hide
        except XdppError as refusal:
            raise NoXdp(refusal.message, refusal.hint) from refusal
        handover.before_swap(new)
        pins.keep_instance(new)
        with ExitStack() as undo:
            done = [_put(pins, new.program, each, running[each], mode, undo) for each in running]
            final = retire_others()
            undo.pop_all()
        if olds or final.counts:
            time.sleep(_LAST_PACKETS_SECONDS)
            handover.after_swap(new, final)
    return done


def detach(interfaces: list[Interface]) -> list[Interface]:
    """Returns those that had a policy."""
    pins = Pins()
    with pins.locked():
        running = [pins.find(interface) for interface in interfaces]
        for live in filter(None, running):
            live.link.detach()  # unpinning alone detaches later, and the next attach could fail
        pins.tidy()
    return [live.interface for live in running if live]


def _put(
    pins: Pins,
    program: Program,
    interface: Interface,
    live: Live | None,
    mode: str,
    undo: ExitStack,
) -> Attachment:
    if live and mode in ("auto", live.mode):
        live.link.replace(live.instance.program, program)
        undo.callback(live.link.replace, program, live.instance.program)
        return Attachment(interface.name, live.mode, "as before; swapped with no gap", True)
    if live:  # a link's mode is fixed, and the kernel allows one mode at a time
        live.link.detach()
        undo.callback(_link, pins, live.instance.program, interface, live.mode)
    reason = "the driver supports it" if mode == "auto" else "as asked"
    try:
        link = _link(pins, program, interface, "native" if mode == "auto" else mode)
        mode = "native" if mode == "auto" else mode
    except XdppError as refusal:
        if mode != "auto":
            raise
        link, mode, reason = _link(pins, program, interface, "generic"), "generic", refusal.message
    undo.callback(link.detach)
    return Attachment(interface.name, mode, reason, live is not None)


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
