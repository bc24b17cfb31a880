"""Finds what would stop an apply on this host, or break traffic after it."""

from collections.abc import Callable, Iterator
from functools import partial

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
    replies,
    synproxy,
    vlan,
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
    "fallback": host.fallback,
    "modules": extensions.extensions,
    "other-xdp": attaching.other_programs,
    "driver": links.driver,
    "member": links.membership,
    "stacked": links.stacked_members,
    "merging": merging.merging,
    "link-reset": native.link_reset,
    "vlan-offload": native.tag_stripping,
    "vlan": vlan.tested_tags,
    "forwarding": forwarding.forwarding,
}
# By the word of the language that each is about.
_BEHIND_FIREWALL = {
    "established": established.established,
    "notrack": notrack.notrack,
    "reply": replies.replies,
    "synproxy": synproxy.synproxy,
}
_FOR_XDP_ALONE = ("libbpf", "kernel", "ethernet")


def examine(interfaces: list[Interface], build: Build | None, mode: str) -> list[Finding]:
    """Changes nothing, takes no lock, and never raises."""
    case = Case(interfaces, build, mode)
    skipped = _FOR_XDP_ALONE if mode == "iptables" else ()
    checks = {name: check for name, check in _CHECKS.items() if name not in skipped}
    checks |= {"pppoe": pppoe.pppoe, "dhcp": dhcp.dhcp}
    checks |= {name: partial(_behind_firewall, name) for name in _BEHIND_FIREWALL}
    return list(_run(checks | {"syncookies": _cookies}, case))


def _run(checks: dict[str, _Check], case: Case) -> Iterator[Finding]:
    for name, check in checks.items():
        try:
            yield from check(case)
        except Exception as failure:  # a check that cannot run must not stop an apply
            yield Finding.unknown(name, _reason(failure))


def _behind_firewall(word: str, case: Case) -> Iterator[Finding]:
    if getattr(case, f"has_{word}"):
        unknown = Finding.unknown(word, f"what `{word}` does behind the firewall; that takes root")
        yield from _BEHIND_FIREWALL[word](case) if host.is_privileged() else [unknown]


def _cookies(case: Case) -> Iterator[Finding]:
    if case.has_cookies:
        yield from _run({"syncookies": cookies.sysctls}, case)
    if case.has_cookies or case.has_synproxy:
        yield from _run({"cookie-reply": cookies.replies}, case)
    if case.has_cookies:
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
