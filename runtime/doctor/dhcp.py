"""Finds DHCP that a policy would drop: the answers to this host, or the requests that it serves."""

import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from xdpp.rulesets.model import Address
from xdpp.runtime.doctor.findings import Case, Finding
from xdpp.runtime.doctor.netfilter import Probe
from xdpp.runtime.doctor.samples import dropper, packet_of
from xdpp.runtime.doctor.surroundings import OwnAddress, Surroundings, routes
from xdpp.runtime.linux.sockets import bound_devices, listeners

_CLIENT, _SERVER = {4: 68, 6: 546}, {4: 67, 6: 547}
_LINK_LOCAL = ip_address("fe80::1")
_NEWCOMER = {4: ip_address("0.0.0.0"), 6: _LINK_LOCAL}
_ALL_SERVERS = {4: ip_address("255.255.255.255"), 6: ip_address("ff02::1:2")}
_USUAL_SERVERS = ("169.254.169.254", "10.0.0.1", "172.16.0.1", "192.168.0.1", "100.64.0.1")
_LEASES = (  # of systemd-networkd, NetworkManager and dhclient
    "run/systemd/netif/leases/*",
    "run/NetworkManager/devices/*",
    "var/lib/dhcp/dhclient*.lease*",
    "var/lib/dhclient/dhclient*.lease*",
)
_NAMED_SERVER = re.compile(r"(?:SERVER_ADDRESS=|dhcp.server.identifier[= ])([0-9.]+)")


class _Exchange(NamedTuple):
    probe: Probe
    what: str
    ordinary: Probe | None = None  # the same from an ordinary address, which must pass to count


def dhcp(case: Case) -> Iterator[Finding]:
    if not case.build:
        return
    ports = {each.port for each in listeners("udp")}
    for place in case.surroundings:
        exchanges = [
            each
            for version in (4, 6)
            for each in (*_as_client(place, version, ports), *_as_server(place, version, ports))
        ]
        if exchanges:
            yield from _findings(case, place.interface.name, exchanges)


def _findings(case: Case, name: str, exchanges: list[_Exchange]) -> Iterator[Finding]:
    found: dict[int, Finding] = {}
    for probe, what, ordinary in exchanges:
        rule = dropper(case.policy, packet_of(probe))
        if rule and not (ordinary and dropper(case.policy, packet_of(ordinary))):
            ports = f"sport == {probe.peer_port} and dport == {probe.port}"
            fix = f"above it, add a rule with `pass if udp and {ports}`"
            fix += f"; or, if {name} has no clients, bind the server elsewhere" * bool(ordinary)
            finding = Finding("dhcp", "warning", f"{rule} drops {what}", fix, name)
            found.setdefault(probe.port, finding)
    yield from found.values() or [Finding("dhcp", "ok", f"DHCP on {name} passes", "", name)]


def _as_client(place: Surroundings, version: int, ports: set[int]) -> Iterator[_Exchange]:
    for own in _leased(place, version, ports)[:1]:
        servers = _recorded_servers(own) if version == 4 else [_LINK_LOCAL]
        doubt = "" if servers else ", where its server may be"
        for server in servers or _likely_servers(own):
            probe = _datagram(server, _SERVER[version], own.address, _CLIENT[version])
            if version == 6:
                probe = _datagram(server, _SERVER[version], _LINK_LOCAL + 1, _CLIENT[version])
            source = "link-local addresses" if version == 6 else f"{server}{doubt}"
            yield _Exchange(
                probe, f"DHCP answers from {source}, so the lease of {own.address} lapses"
            )


def _as_server(place: Surroundings, version: int, ports: set[int]) -> Iterator[_Exchange]:
    """A relay listens as a server does. A client that has no address yet cannot use one."""
    if _SERVER[version] not in ports:
        return
    devices, leased = bound_devices(version, _SERVER[version]), _leased(place, version, ports)
    for own in place.addresses:
        is_bound_here = any(place.stack.get(index) == own.device for index in devices)
        if own.address.version == version and (is_bound_here or (0 in devices and not leased)):
            client, server = _CLIENT[version], _SERVER[version]
            first = _datagram(_NEWCOMER[version], client, _ALL_SERVERS[version], server)
            what = (
                f"the DHCP requests of new clients, from {first.peer} to {first.address}, "
                f"and a server or relay listens on {own.device}"
            )
            for source in (own.address + 1, ip_address("1.2.3.4" if version == 4 else "2600::7")):
                yield _Exchange(first, what, _datagram(source, client, own.address, server))


def _leased(place: Surroundings, version: int, ports: set[int]) -> list[OwnAddress]:
    """Not every client gives its address a lifetime, and in IPv6 a router's prefix has one too."""
    own = [each for each in place.addresses if each.address.version == version]
    if version == 6:
        return [each for each in own if each.expires and each.network.prefixlen == 128]
    has_client = _CLIENT[4] in ports and not bound_devices(4, _CLIENT[4]).isdisjoint(place.stack)
    return [each for each in own if each.expires] or own * has_client


def _recorded_servers(own: OwnAddress) -> list[Address]:
    found = list[Address]()
    for path in (path for pattern in _LEASES for path in Path("/").glob(pattern)):
        with suppress(OSError, ValueError):
            lease = path.read_text().rpartition("lease {")[2]  # dhclient appends the newest
            if str(own.address) in re.findall("[0-9.]+", lease):
                found += map(ip_address, _NAMED_SERVER.findall(lease))
    return found


def _likely_servers(own: OwnAddress) -> list[Address]:
    gateways = (each.gateway for each in routes(4) if each.device == own.device)
    near = [each for each in dict.fromkeys(gateways) if not each.is_unspecified][:1]
    return [*near, *map(ip_address, _USUAL_SERVERS)]


def _datagram(source: Address, source_port: int, destination: Address, port: int) -> Probe:
    return Probe(
        "", destination, port, 0, "new", protocol="udp", peer=source, peer_port=source_port
    )
