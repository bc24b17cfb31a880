"""Checks that packets can go where `steer`, `redirect` and `balance` send them."""

from collections.abc import Iterator
from contextlib import suppress

from xdpp.artifact.xdp import Targets
from xdpp.runtime.datapaths.protocols import Unreadable
from xdpp.runtime.datapaths.xdp.filter import find
from xdpp.runtime.datapaths.xdp.forwarding.drivers import check_drivers, check_members
from xdpp.runtime.datapaths.xdp.forwarding.host import Neighbour, Places, UnfitHost, find_places
from xdpp.runtime.datapaths.xdp.forwarding.links import neighbours_of
from xdpp.runtime.datapaths.xdp.forwarding.neighbours import entry_of
from xdpp.runtime.datapaths.xdp.forwarding.pools import taken_out
from xdpp.runtime.datapaths.xdp.forwarding.status import read_forwarding
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.pins import Pins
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
    if places.backends and instance:
        faults = list(_backend_faults(targets, places, instance))
        yield from (Finding("backends", "warning", message, fix) for message, fix in faults)
        if not faults:
            yield Finding("backends", "ok", "every backend answers on its link")
    elif places.backends:
        yield Finding.unknown("backends", "whether the backends answer; `apply` starts to ask them")
    if wired and (reason := wired.untraced):
        yield Finding.unknown("tracing", f"frames lost at a queue or a device, since {reason}")


def _running(case: Case) -> Instance | None:
    """The program on the first interface, if it has the same targets."""
    with suppress(Unreadable):
        live = find(Pins(), case.interfaces[0])
        if live and case.build and live.manifest.targets == case.build.manifest.targets:
            return live.instance
    return None


def _backend_faults(
    targets: Targets, places: Places, instance: Instance
) -> Iterator[tuple[str, str]]:
    """It sends nothing, so it goes by what the kernel's own probes have found."""
    out = taken_out(instance.maps["pools"], targets)
    again, known = "apply the policy again", neighbours_of(instance)
    status = read_forwarding(instance)
    failed = {b.address: b.failed for p in status.pools for b in p.backends} if status else {}
    for address, place in places.backends.items():
        neighbour = Neighbour(address, places.devices[place].index)
        entry = entry_of(neighbour)
        if neighbour not in known:
            yield f"the route to {address} has moved to {places.devices[place].name}", again
        elif not entry.is_kept:
            cause = "as after a flush or a change of its link"
            yield (
                f"{address} is no longer kept resolved, {cause}",
                f"{again}; `xdpp run` mends this by itself",
            )
        elif not entry.is_resolved:
            yield f"{address} does not answer on its link", f"try `ping {address}`"
        elif address in out:
            yield f"the health check has taken {address} out", "see to its service"
        elif failed.get(address):
            message = f"{failed[address]:,} packets for {address} found no route or no MAC"
            fix = "if that count still grows, look for a rule in `ip rule` that reroutes them"
            yield message, fix
