"""Checks that the policy sees packets one by one, where that matters to it."""

from collections.abc import Iterator

from xdpp.artifact.build import Build
from xdpp.runtime.datapaths.merging import affected_rules, generic_fault, named, raw_table_fault
from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.doctor.links import likely_mode
from xdpp.runtime.linux.gro import sources
from xdpp.runtime.linux.interfaces import Interface


def merging(case: Case) -> Iterator[Finding]:
    for interface in case.interfaces:
        if case.build and (mode := likely_mode(case, interface)) != "native":
            yield _merging(case, case.build, interface, is_generic=mode == "generic")


def _merging(case: Case, build: Build, interface: Interface, *, is_generic: bool) -> Finding:
    name = interface.name
    if not (found := sources(case.devices, interface.index, is_generic=is_generic)):
        return Finding("merging", "ok", f"nothing merges packets before {name}'s policy", "", name)
    if is_generic and (fault := generic_fault(build, interface)):
        return Finding.of("merging", "error", fault, name)
    if not (rules := affected_rules(build)):
        message = f"{found[0].cause}, which lowers the counts but changes no verdict"
        return Finding("merging", "ok", message, "", name)
    if not is_generic and (fault := raw_table_fault(interface)):
        return Finding.of("merging", "warning", fault, name)
    message = f"{found[0].cause}, which would change what {named(rules)} would decide"
    return Finding.unknown("merging", message, name)
