"""What the interfaces run now, for an examination that names no policy."""

from typing import NamedTuple

from xdpp.artifact.build import Build
from xdpp.common.errors import XdppError, kernel_errors
from xdpp.runtime.datapaths.xdp.pins import ForeignProgram
from xdpp.runtime.doctor.findings import Finding
from xdpp.runtime.doctor.host import is_privileged
from xdpp.runtime.doctor.sampling import sampling
from xdpp.runtime.lifecycle import live
from xdpp.runtime.lifecycle.live import drift
from xdpp.runtime.linux.interfaces import Interface
from xdpp.runtime.state import builds


class Group(NamedTuple):
    """Interfaces that run one build in one mode, or none."""

    interfaces: list[Interface]
    build: Build | None
    mode: str


def running_builds(interfaces: list[Interface]) -> tuple[list[Group], list[Finding]]:
    groups: dict[tuple[str | None, str], Group] = {}
    findings = []
    for interface in interfaces:
        build, mode, finding = _running(interface)
        key = build.id if build else None, mode
        groups.setdefault(key, Group([], build, mode)).interfaces.append(interface)
        findings.append(finding)
        findings += sampling(interface) if build else ()
        fix = f"`xdpp restore --dev {interface.name}`"
        for change in drift(interface) if build else ():
            findings.append(Finding("policy", "warning", change, fix, interface.name))
    return list(groups.values()), findings


def _running(interface: Interface) -> tuple[Build | None, str, Finding]:
    name, mode = interface.name, "auto"
    if not is_privileged():
        return None, mode, Finding.unknown("policy", f"what {name} runs; that takes root", name)
    try:
        with kernel_errors(f"read the policy of {name}"):
            if status := live.read_status(interface):
                mode = status.mode
                message = f"{name} runs {status.policy}, in {mode} mode"
                return builds.read(status.build), mode, Finding("policy", "ok", message, "", name)
    except ForeignProgram:
        pass  # it has a check of its own
    except XdppError as failure:
        return None, mode, Finding.of("policy", "warning", failure, name)
    if lost := live.read_history(interface).confirmed:
        message = f"{name} should run {lost.policy}, but a reboot or another tool removed it"
        fix = f"`xdpp restore --dev {name}`"
        return None, mode, Finding("policy", "warning", message, fix, name)
    return None, mode, Finding("policy", "ok", f"{name} has no xdpp policy", "", name)
