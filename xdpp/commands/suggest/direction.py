"""Tells the packets that a host received from those that it sent."""

from collections import Counter
from collections.abc import Sequence

from xdpp.commands.suggest.sampling import Traffic
from xdpp.model.addresses import AddressSet
from xdpp.model.names import ACK
from xdpp.model.packet import Packet
from xdpp.model.prefix import AddressRange, Family

_ECHO_REQUESTS = (8, 128)


def received(traffic: Traffic, to: Sequence[AddressRange]) -> Traffic:
    """Unless `to` says, the host's end of a packet is the one with more peers."""
    packets = [each.packet for each in traffic.arrivals]
    if to:
        local = AddressSet.of(to)
        return traffic.keeping(each.dst in local[each.family] for each in packets)

    pairs = {(p.family, *ends) for p in packets for ends in ((p.src, p.dst), (p.dst, p.src))}
    peers = Counter(address for _, address, _ in pairs)
    # By network first, since a flood across a prefix leaves each address few peers.
    networks = {(_network(family, address), peer) for family, address, peer in pairs}
    network_peers = Counter(network for network, _ in networks)
    requests = Counter(each.dst for each in packets if _is_request(each))
    receivers = {each.dst for each in packets}

    def rank(family: Family, address: int) -> tuple[int, int, int]:
        return network_peers[_network(family, address)], peers[address], requests[address]

    return traffic.keeping(
        each.src not in receivers or rank(each.family, each.src) <= rank(each.family, each.dst)
        for each in packets
    )


def _network(family: Family, address: int) -> int:
    return address >> (8 if family is Family.IPV4 else 64)


def _is_request(packet: Packet) -> bool:
    if packet.tcp_flags is not None and not packet.tcp_flags & ACK and packet.tcp_window:
        return True
    return packet.icmp_type in _ECHO_REQUESTS or (packet.dport or 0) < (packet.sport or 0)
