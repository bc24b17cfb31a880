"""Finds what would stop an apply on this host, or break traffic after it."""

from collections.abc import Callable, Iterator

from xdpp.errors import XdppError
from xdpp.runtime.build import Build
from xdpp.runtime.doctor import attaching, host, links
from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.interfaces import Interface

__all__ = ["Finding", "examine"]

_Check = Callable[[Case], Iterator[Finding]]

# Those that can rule XDP out come first, since the rest depend on the mode that is left.
_CHECKS: dict[str, _Check] = {
    "privileges": host.privileges,
    "clang": host.clang,
    "libbpf": host.library,
    "kernel": host.kernel,
    "ethernet": links.ethernet,
    "bpffs": attaching.pin_directory,
    "iptables": host.iptables,
    "other-xdp": attaching.other_programs,
    "driver": links.driver,
    "member": links.membership,
}
_FOR_XDP_ALONE = ("libbpf", "kernel", "ethernet")


def examine(
    interfaces: list[Interface], build: Build | None, mode: str, *, compiles: bool
) -> list[Finding]:
    """Changes nothing, takes no lock, and never raises. `compiles` is whether clang is needed."""
    case, findings = Case(interfaces, build, mode, compiles), list[Finding]()
    for name, check in _CHECKS.items():
        if mode == "iptables" and name in _FOR_XDP_ALONE:
            continue
        try:
            for finding in check(case):
                findings.append(finding)
        except Exception as failure:  # a check that cannot run must not stop an apply
            findings.append(Finding.unknown(name, f"it could not run: {_reason(failure)}"))
    return findings


def _reason(failure: Exception) -> str:
    match failure:
        case XdppError():
            return failure.message
        case PermissionError():
            return "this needs root"
        case OSError():
            return f"{failure.filename or 'the kernel refused'} ({failure.strerror})"
    return f"xdpp did not expect what it found ({failure!r})"
