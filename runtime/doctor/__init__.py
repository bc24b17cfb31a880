"""Finds what would stop an apply on this host, or break traffic after it."""

from collections.abc import Callable, Iterator

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError
from xdpp.runtime.doctor import (
    attaching,
    cookies,
    dhcp,
    established,
    extensions,
    forwarding,
    host,
    links,
    merging,
    native,
    notrack,
    pppoe,
)
from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.linux.interfaces import Interface

__all__ = ["Finding", "examine"]

_Check = Callable[[Case], Iterator[Finding]]

# Those that can rule XDP out come first, since the rest depend on the mode that is left.
_CHECKS: dict[str, _Check] = {
    "privileges": host.privileges,
    "libbpf": host.library,
    "kernel": host.kernel,
    "ethernet": links.ethernet,
    "bpffs": attaching.pin_directory,
    "iptables": host.iptables,
    "modules": extensions.extensions,
    "other-xdp": attaching.other_programs,
    "driver": links.driver,
    "member": links.membership,
    "stacked": links.stacked_members,
    "merging": merging.merging,
    "link-reset": native.link_reset,
    "vlan-offload": native.tag_stripping,
    "forwarding": forwarding.forwarding,
}
_FOR_XDP_ALONE = ("libbpf", "kernel", "ethernet")


def examine(interfaces: list[Interface], build: Build | None, mode: str) -> list[Finding]:
    """Changes nothing, takes no lock, and never raises."""
    case = Case(interfaces, build, mode)
    skipped = _FOR_XDP_ALONE if mode == "iptables" else ()
    checks = {name: check for name, check in _CHECKS.items() if name not in skipped}
    traffic = {"pppoe": pppoe.pppoe, "dhcp": dhcp.dhcp, "established": _established}
    return list(_run(checks | traffic | {"notrack": _notrack, "syncookies": _cookies}, case))


def _run(checks: dict[str, _Check], case: Case) -> Iterator[Finding]:
    for name, check in checks.items():
        try:
            yield from check(case)
        except Exception as failure:  # a check that cannot run must not stop an apply
            yield Finding.unknown(name, _reason(failure))


def _established(case: Case) -> Iterator[Finding]:
    if case.has_established:
        yield from _behind_firewall("established", established.established, case)


def _notrack(case: Case) -> Iterator[Finding]:
    if case.has_notrack:
        yield from _behind_firewall("notrack", notrack.notrack, case)


def _behind_firewall(name: str, check: _Check, case: Case) -> Iterator[Finding]:
    if not host.is_privileged():
        yield Finding.unknown(name, f"what `{name}` does behind the firewall; that takes root")
    else:
        yield from check(case)


def _cookies(case: Case) -> Iterator[Finding]:
    if case.has_cookies:
        yield from _run({"syncookies": cookies.sysctls, "cookie-reply": cookies.replies}, case)
        yield from _run({"listener": cookies.listening, "conntrack": cookies.conntrack}, case)


def _reason(failure: Exception) -> str:
    match failure:
        case XdppError():
            return failure.message
        case PermissionError():
            return "this needs root"
        case OSError():
            return f"{failure.filename or 'the kernel refused'} ({failure.strerror})"
    return f"xdpp did not expect what it found ({failure!r})"
