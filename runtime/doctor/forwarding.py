"""Checks that packets can go where `steer`, `redirect` and `balance` send them."""

from collections.abc import Iterator
from contextlib import suppress

from xdpp.runtime.datapaths.protocols import Unreadable
from xdpp.runtime.datapaths.xdp.filter import find
from xdpp.runtime.datapaths.xdp.forwarding.drivers import check_drivers, check_members
from xdpp.runtime.datapaths.xdp.forwarding.host import UnfitHost, find_places
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.pins import Pins
from xdpp.runtime.doctor.balancing import balancing
from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.doctor.links import likely_mode, runs_natively


def forwarding(case: Case) -> Iterator[Finding]:
    targets = case.build and case.build.manifest.targets
    if not targets or case.uses_iptables:
        return
    try:
        places = find_places(targets, case.interfaces)
        check_drivers(places.devices, [e for e in case.interfaces if runs_natively(case, e)])
        for interface in case.interfaces:
            if likely_mode(case, interface) == "native":
                check_members(targets, interface)
    except UnfitHost as failure:
        yield Finding.of("forwarding", "error", failure)
        return
    found = ["its CPUs"] * bool(targets.cpus) + [each.name for each in places.devices]
    yield Finding("forwarding", "ok", f"the policy can send packets to {', '.join(found)}")
    instance = _running(case)
    indexes = {each.name: each.index for each in places.devices}
    wired = instance.record.forwarding if instance else None
    for device in wired.devices if wired else ():
        if indexes.get(device.name, device.ifindex) != device.ifindex:
            message = f"{device.name} was made anew, so the running policy cannot send to it"
            yield Finding("forwarding", "warning", message, "apply the policy again")
    if targets.pools:
        yield from balancing(case, targets, places, instance)
    if wired and (reason := wired.untraced):
        yield Finding.unknown("tracing", f"frames lost at a queue or a device, since {reason}")


def _running(case: Case) -> Instance | None:
    """The program on the first interface, if it has the same targets."""
    with suppress(Unreadable):
        live = find(Pins(), case.interfaces[0])
        if live and case.build and live.manifest.targets == case.build.manifest.targets:
            return live.instance
    return None
