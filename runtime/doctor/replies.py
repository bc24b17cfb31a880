"""Checks that `reply` can see every exchange begin."""

from collections.abc import Iterator

from xdpp.common.errors import XdppError
from xdpp.runtime.datapaths.xdp.filter import find
from xdpp.runtime.datapaths.xdp.pins import Pins
from xdpp.runtime.doctor import flows
from xdpp.runtime.doctor.findings import Case, Finding, listed
from xdpp.runtime.doctor.samples import STRANGERS
from xdpp.runtime.doctor.surroundings import Surroundings, bridges_call_netfilter
from xdpp.runtime.linux import clsact, netlink
from xdpp.runtime.linux.bpf.handles import has_tcx
from xdpp.runtime.linux.topology import members

_SAMPLED_PATHS = 32  # of a route with several next hops


def replies(case: Case) -> Iterator[Finding]:
    for place in case.surroundings:
        name = place.interface.name
        checks = _hooks, _translated_early, _other_exits, _first_apply
        problems = [each for check in checks for each in check(case, place)]
        yield from problems or [
            Finding("reply", "ok", f"xdpp can watch what leaves {name}", "", name)
        ]


def _hooks(case: Case, place: Surroundings) -> Iterator[Finding]:
    try:
        if not has_tcx(place.interface.index):
            clsact.check(place.interface.index)
    except XdppError as failure:
        yield Finding.of("reply", "error", failure, place.interface.name)


def _translated_early(case: Case, place: Surroundings) -> Iterator[Finding]:
    """Where a bridge calls netfilter, NAT is undone on its port, before the bridge's own hooks."""
    index, name = place.interface.index, place.interface.name
    if case.devices[index].kind != "bridge":
        return
    requests = ((e, flows.outward(flows.to_guest(place, e, "tcp", 443))) for e in place.routed())
    if guests := [
        each
        for each, request in requests
        if bridges_call_netfilter(each.network.version)
        and flows.translation(case.firewall.hooks, request)
    ]:
        whose = listed(map(flows.describe, guests))
        message = f"the bridge {name} undoes NAT before XDP runs, so `reply` fails for {whose}"
        ports = listed(case.devices[each].name for each in members(case.devices, index))
        fix = f"apply to the port that leads outside; it has {ports}"
        yield Finding("reply", "error", message, fix, name)


def _other_exits(case: Case, place: Surroundings) -> Iterator[Finding]:
    """The other members of a bond, and the other next hops of a default route."""
    own, name = case.devices[place.interface.index], place.interface.name
    is_bonded = own.master and case.devices[own.master].kind in ("bond", "team")
    exits = set(members(case.devices, own.master)) if own.master and is_bonded else set()
    for stranger, _ in STRANGERS.values():
        paths = {netlink.device_towards(stranger + n) for n in range(_SAMPLED_PATHS)}
        exits.update(filter(None, paths) if paths & place.stack.keys() and len(paths) > 1 else ())
    watched = {index for each in case.surroundings for index in each.stack}
    if others := [case.devices[index].name for index in sorted(exits - watched)]:
        message = f"a request can leave by {listed(others)}, and its answer on {name} is no `reply`"
        every = " ".join(f"--dev {each}" for each in (*(e.name for e in case.interfaces), *others))
        yield Finding("reply", "warning", message, f"apply with `{every}`", name)


def _first_apply(case: Case, place: Surroundings) -> Iterator[Finding]:
    running = find(Pins(), place.interface) if Pins().own_slot(place.interface) else None
    if running and running.manifest.program.exchanges:
        return
    guests = [e for e in place.routed() if not case.firewall.turns_conntrack_on(e.network.version)]
    if guests := [*guests, *place.bridged(in_netfilter=False)]:
        whose = listed(map(flows.describe, guests))
        message = f"which connections are open now for {whose}, since conntrack does not track them"
        fix = "apply when they can connect again: `reply` will not hold for those"
        yield Finding.unknown("reply", message, place.interface.name, fix)
