"""Checks the paths to a balancer's backends."""

from collections.abc import Iterator
from ipaddress import ip_address

from xdpp.artifact.xdp import Pool, Targets
from xdpp.common.errors import XdppError
from xdpp.model.packet import Packet, icmp_protocol
from xdpp.model.policy import IPIP, Tunnel
from xdpp.model.prefix import Family
from xdpp.model.printer import format_tunnel
from xdpp.runtime.datapaths.forwarding_status import PoolStatus
from xdpp.runtime.datapaths.xdp import hooks
from xdpp.runtime.datapaths.xdp.forwarding.backends import loses_probes
from xdpp.runtime.datapaths.xdp.forwarding.host import Places, Route
from xdpp.runtime.datapaths.xdp.forwarding.neighbours import entry_of
from xdpp.runtime.datapaths.xdp.forwarding.status import read_forwarding
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.datapaths.xdp.pins import Pins
from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.doctor.links import runs_natively
from xdpp.runtime.doctor.samples import dropper
from xdpp.runtime.linux import clsact
from xdpp.runtime.linux.bpf.handles import has_tcx
from xdpp.runtime.linux.drivers import PEER_GRO, Features, driver_features

_AGAIN = "apply the policy again"
_LEAST_IPV6_MTU = 1280
_WITHOUT_RELAY = "so a next hop that changes or is forgotten may stay lost"


def balancing(
    case: Case, targets: Targets, places: Places, instance: Instance | None
) -> Iterator[Finding]:
    """`instance` is what runs, if it has the same targets."""
    found = (each for pool in targets.pools for each in _paths(case, pool, places))
    yield from dict.fromkeys([*found, *_relay(case, instance)])
    if not instance:
        yield Finding.unknown("backends", "whether the backends answer; `apply` starts to ask them")
        return
    faults = list(dict.fromkeys(_backend_faults(targets, places, instance)))
    yield from (Finding("backends", "warning", message, fix) for message, fix in faults)
    if not faults:
        yield Finding("backends", "ok", "each backend, or its gateway, answers on its link")


def _overhead(pool: Pool) -> int:
    return max((each.overhead(pool.family) for each in pool.tunnels or ()), default=0)


def _paths(case: Case, pool: Pool, places: Places) -> Iterator[Finding]:
    devices = [places.devices[places.backends[each]] for each in pool.backends]
    routes = [places.routes[each] for each in pool.backends]
    pairs = list(zip(devices, routes, strict=True))
    room = min(min(device.mtu, route.mtu or device.mtu) for device, route in pairs) - _overhead(
        pool
    )
    message = f"packets of over {room:,} bytes do not fit the path to `{pool.name}`"
    if room < _LEAST_IPV6_MTU and Family.IPV6 in (pool.carries or ()):
        yield Finding(
            "path-mtu", "error", f"{message}, and IPv6 needs 1,280", "raise the MTU of that path"
        )
    elif room < max(each.mtu for each in case.interfaces):
        fix = f"to avoid that, raise its MTU, or give the backends' routes `advmss {room - 60}`"
        yield Finding("path-mtu", "ok", f"{message}, so they get an ICMP error", fix)
        yield from _lost_errors(case)
    for route in (route for device, route in pairs if device in case.interfaces):
        for tunnel in pool.tunnels or ():
            yield from _unheard_routers(case, route, tunnel, Family(pool.family))
    is_flat = any(each.kind == IPIP and not each.source_count for each in pool.tunnels or ())
    if is_flat and pool.family == Family.IPV4:
        message = f"IPIP to `{pool.name}` has one source, so a router or NIC may see one flow"
        yield Finding(
            "tunnel", "ok", message, "spread it with `via ipip from PREFIX`, or use VXLAN"
        )


def _lost_errors(case: Case) -> Iterator[Finding]:
    """They leave by the interface that the packet came in on, which may lead to no backend."""
    for each in case.interfaces:
        if case.devices[each.index].kind == "veth" and runs_natively(case, each):
            features = driver_features(each)
            if features is not None and Features.TRANSMITS not in features:
                message = f"the veth peer of {each.name} would lose every ICMP error from XDP"
                fix = f"at the far end, {PEER_GRO}; or use `--mode generic`"
                yield Finding("path-mtu", "warning", message, fix, each.name)


def _unheard_routers(case: Case, route: Route, tunnel: Tunnel, family: Family) -> Iterator[Finding]:
    """A router complains to the outer header's source."""
    assert route.source
    hop, first = ip_address(route.hop.address), int(ip_address(route.source))
    last, ours = first, f"== {route.source}"
    if tunnel.source_count and family is Family.IPV4:
        first, last = tunnel.first_source, tunnel.first_source + tunnel.source_count - 1
        ours = "in " + format_tunnel(tunnel).partition(" from ")[2]
    router = int(hop) if hop.version == family else first + 1
    kind, code = (3, 4) if family is Family.IPV4 else (2, 0)
    words = (
        Packet(family, router, own, icmp_protocol(family), 576, icmp_type=kind, icmp_code=code)
        for own in (first, last)
    )
    if rule := dropper(case.policy, *words):
        message = f"{rule} drops a router's word that a wrapped packet was too big"
        test = "icmp.type == 3 and icmp.code == 4" if family is Family.IPV4 else "icmp6.type == 2"
        fix = f"above it, add a rule with `pass if {test} and dst {ours}`"
        yield Finding("path-mtu", "warning", message, fix)


def _relay(case: Case, instance: Instance | None) -> Iterator[Finding]:
    if instance and "backends" in instance.maps:
        hooked = hooks.hooked(Pins().folder(instance.program.id), hooks.RELAY)
        if case.interfaces[0].index not in hooked or loses_probes(instance.maps["backends"]):
            message = f"the tc program of `balance` gets no packets, {_WITHOUT_RELAY}"
            fix = f"`modprobe cls_bpf sch_ingress`, or look for another tc filter; then {_AGAIN}"
            yield Finding("relay", "warning", message, fix)
    for each in () if instance or has_tcx(case.interfaces[0].index) else case.interfaces:
        try:
            clsact.check(each.index)
        except XdppError as failure:
            message = f"an ingress qdisc keeps `balance` off the tc hook of {each.name}"
            yield Finding(
                "relay", "warning", f"{message}, {_WITHOUT_RELAY}", failure.hint, each.name
            )


def _backend_faults(
    targets: Targets, places: Places, instance: Instance
) -> Iterator[tuple[str, str]]:
    """It sends nothing, so it goes by what the kernel's own probes have found."""
    wired, status = instance.record.forwarding, read_forwarding(instance)
    assert wired
    assert status
    for backend in (each for pool in status.pools for each in pool.backends):
        address, hop = backend.address, places.routes[backend.address].hop
        entry = entry_of(hop)
        if hop.ifindex != wired.devices[wired.backends[address]].ifindex:
            name, effect = places.devices[places.backends[address]].name, ", by a slower path"
            yield (
                f"the route to {address} has moved to {name}" + effect * bool(wired.marker),
                _AGAIN,
            )
        elif not (entry.is_kept or wired.marker):
            message = (
                f"{address} is no longer kept resolved, as after a flush or a change of its link"
            )
            yield message, f"{_AGAIN}; `xdpp run` mends this by itself"
        elif entry.is_asked and not entry.is_resolved:
            who = address if hop.address == address else f"the gateway {hop.address}"
            yield f"{who} does not answer on its link", f"try `ping {hop.address}`"
        elif not backend.up:
            yield f"the health check has taken {address} out", "see to its service"
        elif backend.failed:
            message = f"{backend.failed:,} packets for {address} found no route or no MAC"
            yield (
                message,
                "if that count still grows, look for a rule in `ip rule` that reroutes them",
            )
    for pool, counts in zip(targets.pools, status.pools, strict=True):
        yield from _pool_faults(pool, counts)


def _pool_faults(pool: Pool, status: PoolStatus) -> Iterator[tuple[str, str]]:
    drained = [each.address for each in status.backends if each.draining]
    if drained and not any(each.state == "in" for each in status.backends):
        message = (
            f"`{pool.name}` has no IPv{pool.family} backend for new flows, so they are dropped"
        )
        yield message, f"put one back: `xdpp undrain {drained[0]}`"
    for each in status.backends if Family.IPV6 in (pool.carries or ()) else ():
        if each.mtu and each.mtu - _overhead(pool) < _LEAST_IPV6_MTU:
            message = f"the path to {each.address} has an MTU of {each.mtu:,}"
            yield f"{message}, too little for wrapped IPv6", "raise the MTU of that path"
    if status.untracked:
        message = f"the table of connections was full for {status.untracked:,} packets"
        yield message, "such a connection is reset if its backend drains; limit floods of ACKs"
