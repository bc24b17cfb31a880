"""Checks of each interface: its frames, its driver, its MTU, and its bridge or bond."""

import mmap
from collections.abc import Iterator

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.iptables.devices import devices_of, gaps
from xdpp.runtime.datapaths.xdp.attach import check_ethernet
from xdpp.runtime.doctor.findings import Case, Finding, Level
from xdpp.runtime.linux.drivers import Features, driver_features
from xdpp.runtime.linux.interfaces import STACKED_KINDS, Interface

_NEVER_NATIVE = ("bridge", "team", "dummy", "vxlan", "geneve", *STACKED_KINDS)
# A page, less XDP's headroom, the kernel's tailroom, and an Ethernet header with two tags.
_LARGEST_PLAIN_MTU = mmap.PAGESIZE - 256 - 320 - 22


def runs_natively(case: Case, interface: Interface) -> bool:
    """Whether the apply will try to."""
    if case.mode != "auto":
        return case.mode == "native"
    is_generic = "generic" in case.devices[interface.index].programs
    return not (is_generic or case.uses_iptables or case.may_keep_iptables)


def likely_mode(case: Case, interface: Interface) -> str:
    """The one that the apply will end in, as far as the kernel tells beforehand."""
    device = case.devices[interface.index]
    if case.mode != "auto":
        return case.mode
    if case.uses_iptables or (case.may_keep_iptables and not device.programs):
        return "iptables"
    if device.programs:
        return "generic" if "generic" in device.programs else "native"
    if (features := driver_features(interface)) is None:
        return "generic" if _is_never_native(case, interface) else "native"
    return "native" if Features.BASIC in features else "generic"


def ethernet(case: Case) -> Iterator[Finding]:
    for interface in case.interfaces:
        name = interface.name
        if interface.has_ethernet_header:
            yield Finding("ethernet", "ok", f"{name} carries Ethernet frames", "", name)
            continue
        try:
            check_ethernet(interface)
        except XdppError as failure:
            yield Finding.of("ethernet", case.rule_out_xdp(), failure, name)


def driver(case: Case) -> Iterator[Finding]:
    for interface in case.interfaces:
        if interface.has_ethernet_header and runs_natively(case, interface):
            yield from _driver(case, interface, driver_features(interface))


def membership(case: Case) -> Iterator[Finding]:
    for interface in case.interfaces:
        if case.uses_iptables:
            try:
                devices_of(interface, filters=True)
            except XdppError as failure:
                yield Finding.of("member", "error", failure, interface.name)
                continue
        yield _membership(case, interface)


def stacked_members(case: Case) -> Iterator[Finding]:
    for interface in case.interfaces:
        if likely_mode(case, interface) == "iptables" and not case.devices[interface.index].master:
            for gap in gaps(interface, case.interfaces):
                yield Finding.of("stacked", "error", gap, interface.name)


def _is_never_native(case: Case, interface: Interface) -> bool:
    return case.devices[interface.index].kind in _NEVER_NATIVE or interface.name == "lo"


def _driver(case: Case, interface: Interface, features: Features | None) -> Iterator[Finding]:
    name, device = interface.name, case.devices[interface.index]
    is_running = "native" in device.programs
    never = _is_never_native(case, interface)
    if is_running or Features.BASIC in (features or Features(0)):
        yield Finding("driver", "ok", f"the driver of {name} has native XDP", "", name)
    elif features is None and not never:
        message = f"whether the driver of {name} has native XDP; Linux tells that from 6.3 on"
        yield Finding.unknown("driver", message, name)
    else:
        # The kernel does not hold a driver to what it reports, so only a virtual kind is certain.
        level: Level = "error" if never and case.mode == "native" else "warning"
        message = f"the driver of {name} offers no native XDP, and generic XDP is slower"
        fix = "accept that with `--mode generic`"
        if device.kind == "bond":
            fix += "; a bond has it only if its mode and all its members do"
        elif not never:
            fix += f"; some drivers offer it with fewer queues (`ethtool -L {name} combined N`)"
        yield Finding("driver", level, message, fix, name)
        return
    yield _mtu(interface, features, is_running)


def _mtu(interface: Interface, features: Features | None, is_running: bool) -> Finding:
    name, mtu = interface.name, interface.mtu
    takes_any = Features.MULTI_BUFFER in (features or Features(0))
    if is_running or takes_any or mtu <= _LARGEST_PLAIN_MTU:
        return Finding("mtu", "ok", f"native XDP can take the MTU of {name}, {mtu}", "", name)
    if features is None:
        message = f"whether the driver of {name} has the multi-buffer XDP that MTU {mtu} needs"
        return Finding.unknown("mtu", message, name)
    message = f"MTU {mtu} needs multi-buffer XDP, which the driver of {name} does not offer"
    fix = f"`ip link set {name} mtu 1500`, or use `--mode generic`"
    return Finding("mtu", "warning", message, fix, name)


def _membership(case: Case, interface: Interface) -> Finding:
    name, index = interface.name, case.devices[interface.index].master
    if index is None:
        return Finding("member", "ok", f"{name} is in no bridge or bond", "", name)
    master, named = case.devices[index], {each.index for each in case.interfaces}
    members = {number: each for number, each in case.devices.items() if each.master == index}
    bare = [each.name for number, each in members.items() if not (number in named or each.programs)]
    if bare and master.kind in ("bond", "team"):
        message = f"{name} is in {master.name}, whose traffic on {', '.join(bare)} goes unfiltered"
        every = " ".join(f"--dev {each.name}" for each in members.values())
        return Finding("member", "warning", message, f"apply with `{every}`", name)
    also = ", so the policy also meets frames for other hosts" * (master.kind == "bridge")
    return Finding("member", "ok", f"{name} is in {master.name}{also}", "", name)
