"""Checks of the host: privileges, the kernel, and the programs that xdpp needs."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from xdpp.artifact.fidelity import refuse_unable
from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.xdp.pins import has_libbpf
from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.linux.bpf.features import check_kernel
from xdpp.runtime.linux.bpf.library import libbpf
from xdpp.runtime.linux.sysctl import setting
from xdpp.runtime.linux.xtables import Iptables, find_tool, has_ipset

_NET_ADMIN, _NET_RAW, _SYS_ADMIN, _PERFMON, _BPF = 12, 13, 21, 38, 39


def is_privileged() -> bool:
    return _has_capability(_NET_ADMIN)


def can_use_iptables() -> bool:
    """If not, the checks here say why."""
    with suppress(XdppError):
        is_installed = bool(find_tool(f"{Iptables.chosen()}-restore"))
        return is_installed and is_privileged() and _has_capability(_NET_RAW)
    return False


def privileges(case: Case) -> Iterator[Finding]:
    if not is_privileged():
        message = "changing a filter needs root, and this process lacks CAP_NET_ADMIN"
        yield Finding("privileges", "error", message, "run as root: `sudo xdpp ...`")
    elif case.mode != "iptables" and _lacks_perfmon():
        message = "this process lacks CAP_PERFMON, without which the verifier refuses the program"
        yield Finding("privileges", case.xdp_level, message, "run as root, or add CAP_PERFMON")
    else:
        yield Finding("privileges", "ok", "this process may change the filter")


def library(case: Case) -> Iterator[Finding]:
    try:
        libbpf()
    except XdppError as failure:
        yield Finding.of("libbpf", case.rule_out_xdp(), failure)
    else:
        yield Finding("libbpf", "ok", "libbpf 1.x is installed")


def kernel(case: Case) -> Iterator[Finding]:
    release = os.uname().release
    problems = list(_kernel_problems(case))
    yield from problems
    if not (is_privileged() and has_libbpf()):
        message = f"whether Linux {release} loads XDP programs; finding out takes root and libbpf"
        yield Finding.unknown("kernel", message)
    elif not problems:
        yield Finding("kernel", "ok", f"Linux {release} loads XDP programs")


def iptables(case: Case) -> Iterator[Finding]:
    is_needed = case.uses_iptables or case.has_notrack or case.has_synproxy
    try:
        chosen = Iptables.chosen()
    except XdppError as failure:
        yield Finding.of("iptables", "error", failure)
        return
    missing = [] if find_tool(f"{chosen}-restore") else [f"{chosen}-restore"]
    if missing and not is_needed:
        yield Finding("iptables", "ok", "not installed, so there is no fallback; XDP needs none")
        return
    sets = case.build.files[case.build.manifest.iptables.ipset] if case.build else b""
    if case.uses_iptables and b"\ncreate " in sets:
        missing += [] if has_ipset() else ["ipset"]
    for tool in missing:
        user = "`synproxy`" if case.has_synproxy else "`notrack`"
        user = "iptables mode" if case.uses_iptables else user
        message = f"{tool} is not installed, and {user} needs it"
        yield Finding("iptables", "error", message, "`apt install iptables ipset`")
    if is_needed and is_privileged() and not _has_capability(_NET_RAW):
        message = "this process lacks CAP_NET_RAW, which iptables needs to name an ipset"
        yield Finding("iptables", "warning", message, "run as root, or add CAP_NET_RAW")
    elif not missing:
        yield Finding("iptables", "ok", f"{chosen} is installed")


def fallback(case: Case) -> Iterator[Finding]:
    if case.build and case.uses_iptables:
        try:
            refuse_unable(case.build.manifest.iptables.rules)
        except XdppError as failure:
            yield Finding.of("fallback", "error", failure)


def _kernel_problems(case: Case) -> Iterator[Finding]:
    if is_privileged() and has_libbpf():
        # The kernel hides some helpers from a process without CAP_PERFMON.
        layout = case.build and not _lacks_perfmon() and case.build.manifest.xdp
        try:
            check_kernel(case.build.files[layout.object] if case.build and layout else None)
        except XdppError as failure:
            yield Finding.of("kernel", case.rule_out_xdp(), failure)
    # A warning, since libbpf looks for BTF in more places.
    if case.has_cookies and not Path("/sys/kernel/btf/vmlinux").exists():
        message = "`syncookie` needs the kernel's BTF, and /sys/kernel/btf/vmlinux is missing"
        fix = "`mount -t sysfs sysfs /sys`, or boot a kernel with CONFIG_DEBUG_INFO_BTF"
        yield Finding("kernel", "warning", message, fix)
    if setting("core/bpf_jit_enable") == 0:
        message = "the BPF JIT is off, so the kernel interprets the program, which is slow"
        yield Finding("kernel", "warning", message, "`sysctl -w net.core.bpf_jit_enable=1`")


def _lacks_perfmon() -> bool:
    """A process that may load no program at all is the `kernel` check's to find."""
    return _has_capability(_BPF) and not any(map(_has_capability, (_PERFMON, _SYS_ADMIN)))


def _has_capability(number: int) -> bool:
    with suppress(OSError):
        status = Path("/proc/thread-self/status").read_bytes()
        if found := re.search(rb"^CapEff:\s*(\w+)", status, re.M):
            return bool(int(found[1], 16) >> number & 1)
    return os.geteuid() == 0
