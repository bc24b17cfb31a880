"""Checks of what stops XDP with no fallback: the pin directory, and other people's programs.

They take no lock, since the caller may hold one.
"""

from collections.abc import Iterator

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.xdp.filter import find
from xdpp.runtime.datapaths.xdp.pins import ForeignProgram, Pins, has_libbpf, program_name
from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.doctor.host import is_privileged
from xdpp.runtime.linux.interfaces import Interface


def pin_directory(case: Case) -> Iterator[Finding]:
    if case.uses_iptables:
        return
    pins = Pins()
    try:
        pins.check()
    except XdppError as failure:
        yield Finding.of("bpffs", case.xdp_level, failure)
    else:
        yield Finding("bpffs", "ok", f"{pins.root} is on a BPF file system")


def other_programs(case: Case) -> Iterator[Finding]:
    for interface in case.interfaces:
        if case.devices[interface.index].programs:
            yield _program_on(case, interface)
        else:
            yield _program_nearby(case, interface)


def _program_on(case: Case, interface: Interface) -> Finding:
    name = interface.name
    program_id = next(iter(case.devices[interface.index].programs.values()))
    if not (is_privileged() and has_libbpf()):
        message = f"whose XDP program {name} has (id {program_id}); that takes root and libbpf"
        return Finding.unknown("other-xdp", message, name)
    try:
        find(Pins(), interface)
    except ForeignProgram as failure:
        if case.uses_iptables:
            return Finding("other-xdp", "ok", f"{failure.message}, which runs first", "", name)
        # One of xdpp's own looks foreign for a moment while another command attaches it.
        may_be_ours = (program_name(program_id) or "xdpp").startswith("xdpp")
        return Finding.of("other-xdp", "warning" if may_be_ours else case.xdp_level, failure, name)
    return Finding("other-xdp", "ok", f"the XDP program on {name} is xdpp's", "", name)


def _program_nearby(case: Case, interface: Interface) -> Finding:
    """The kernel refuses a program under a device that has one, and on a bond over one."""
    name, own = interface.name, case.devices[interface.index]
    for index, other in () if case.uses_iptables else case.devices.items():
        is_above = index == own.master or other.parent == interface.index
        is_below = own.kind == "bond" and other.master == interface.index
        if other.programs and (is_above or is_below):
            where = "above" if is_above else "below"
            message = f"{other.name}, a device {where} {name}, has an XDP program, so {name} cannot"
            fix = f"`xdpp detach --dev {other.name}` if it is xdpp's, or else apply to {other.name}"
            level = case.xdp_level if is_above or case.mode == "native" else "warning"
            return Finding("other-xdp", level, message, fix, name)
    return Finding("other-xdp", "ok", f"{name} has no XDP program", "", name)
