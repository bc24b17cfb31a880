"""Sample exchanges that cross an interface, each given by its first packet."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from xdpp.rulesets.model import FLAGS, Address, Hook
from xdpp.runtime.doctor.netfilter import EPHEMERAL, Probe, Stop, stops
from xdpp.runtime.doctor.samples import STRANGERS
from xdpp.runtime.doctor.surroundings import Guests, Surroundings
from xdpp.runtime.linux.sockets import listeners

PROTOCOLS = ("tcp", "udp")
USUAL_PORTS = {"tcp": 443, "udp": 53}


def opening(device: str, address: Address, protocol: str, port: int, onward: str = "") -> Probe:
    """From a stranger."""
    return Probe(device, address, port, FLAGS["syn"], "new", protocol=protocol, onward=onward)


def outward(probe: Probe) -> Probe:
    """The same service, when the stranger has it and the inner end asks."""
    return replace(probe, is_outgoing=True, port=EPHEMERAL, peer_port=probe.port)


def exchange(first: Probe) -> list[Probe]:
    """The first packet, its answer and the next, as conntrack has them."""
    later = replace(first, flags=FLAGS["ack"], state="established")
    flags = FLAGS["syn"] | FLAGS["ack"]
    return [first, replace(later, flags=flags, is_outgoing=not first.is_outgoing), later]


def drops(hooks: Sequence[Hook], probes: Iterable[Probe]) -> list[Stop]:
    return [stop for each in probes for stop in stops(hooks, each) if stop.rule.action == "drop"]


def translation(hooks: Sequence[Hook], first: Probe) -> Stop | None:
    """The NAT rule that changes the inner end, as the outside sees it."""
    wanted = "masquerade" if first.is_outgoing else "redirect"
    found = (stop for stop in stops(hooks, first) if stop.rule.action in (wanted, "drop"))
    stop = next(found, None)
    return stop if stop and stop.rule.action == wanted else None


def to_listeners(place: Surroundings) -> Iterator[Probe]:
    for protocol in PROTOCOLS:
        for listener in sorted(set(listeners(protocol)), key=lambda each: each.port):
            for own in place.reachable:
                if listener.takes(own.address):
                    yield opening(own.device, own.address, protocol, listener.port)


def to_nat_ports(
    place: Surroundings, hooks: Sequence[Hook], others: Collection[int] = ()
) -> Iterator[Probe]:
    """To the ports that NAT rules name, and to `others`, which one that names none may take."""
    for own in place.reachable:
        nat = [each for each in hooks if each.is_nat and own.address.version in each.versions]
        rules = [rule for hook in nat for rule in hook.rules]
        if any(rule.action == "redirect" for rule in rules):
            for port in sorted({port for rule in rules for port in rule.ports}.union(others)):
                yield from (opening(own.device, own.address, each, port) for each in PROTOCOLS)


def to_guest(place: Surroundings, guests: Guests, protocol: str, port: int) -> Probe:
    """The stranger has an address here, since NAT rules often spare some destinations."""
    network = guests.network
    hosts = (each for each in network.hosts() if not place.is_own(each))
    address = next(hosts, network[0]) if network.prefixlen else STRANGERS[4][0] + 1
    device = guests.device if guests.is_bridged else place.entrance(network.version)
    probe = opening(device or place.arrival, address, protocol, port, guests.device)
    return replace(probe, peer=STRANGERS[network.version][0], is_trusted=True)


def as_masqueraded(place: Surroundings, stop: Stop) -> Probe:
    """With the address that the outside sees."""
    version = stop.probe.address.version
    own = (each.address for each in place.addresses if each.address.version == version)
    return replace(stop.probe, address=stop.rule.to.address or next(own, stop.probe.address))


def describe(guests: Guests) -> str:
    if guests.is_bridged:
        return f"the hosts on the other ports of {guests.device}"
    return f"{guests.network} on {guests.device}"
