"""Finds a policy's CPUs, interfaces and backends on this host, and changes nothing."""

import os
import socket
import struct
from collections.abc import Iterator, Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from xdpp.artifact.xdp import Targets
from xdpp.common.errors import XdppError
from xdpp.runtime.linux import netlink
from xdpp.runtime.linux.interfaces import Interface, find_interface

_GET_ROUTE, _DESTINATION, _OUTPUT, _GATEWAY, _SOURCE, _METRICS, _VIA = 26, 1, 4, 5, 7, 8, 18
_MTU = 2
_UNICAST, _LOCAL = 1, 2


class UnfitHost(XdppError):
    """The policy names something that this host lacks. No other mode would do better."""


class Neighbour(NamedTuple):
    address: str
    ifindex: int


class Route(NamedTuple):
    """To a backend."""

    hop: Neighbour
    source: str | None
    mtu: int | None  # if the route has its own


class Places(NamedTuple):
    """A layout's names, as this host knows them."""

    devices: list[Interface]  # in the order of the program's `devices`
    backends: dict[str, int]  # the place in `devices` of the one that leads to each
    routes: dict[str, Route]


def find_places(layout: Targets, ingress: Sequence[Interface]) -> Places:
    """Raises UnfitHost."""
    _check_cpus([each.cpu for each in layout.cpus])
    devices = [_device(each.name) for each in layout.interfaces]
    backends, routes = {}, {}
    for pool in layout.pools:
        for interface in ingress:
            check_forwarding(interface, pool.family)
        for address in pool.backends:
            route = routes[address] = route_to(address, is_routed=bool(pool.is_routed))
            if pool.tunnels and not route.source:
                message = f"this host has no address from which to send to the backend {address}"
                raise UnfitHost(message, "give one to the interface that leads there")
            device = _device(socket.if_indextoname(route.hop.ifindex))
            devices += [device] * (device not in devices)
            backends[address] = devices.index(device)
    return Places(devices, backends, routes)


def check_forwarding(interface: Interface, family: int) -> None:
    setting = f"net/ipv{family}/conf/{interface.name}/forwarding"
    path = Path("/proc/sys", setting)
    if not path.exists() or path.read_text().strip() == "0":
        message = f"`balance` needs IPv{family} forwarding on {interface.name}, and it is off"
        hint = f"run `sysctl -w {setting}=1`"
        hint += "; if the host takes its routes from adverts, set accept_ra=2 first" * (family == 6)
        raise UnfitHost(message, hint)


def route_to(backend: str, *, is_routed: bool = True) -> Route:
    family, packed = family_and_bytes(backend)
    request = struct.pack("BB10x", family, 8 * len(packed))
    request += netlink.attribute(_DESTINATION, packed)
    hint = "a backend is another machine, which this host has a route to"
    try:
        (answer,) = netlink.ask_routes(_GET_ROUTE, netlink.ACKNOWLEDGE, request)
    except OSError as failure:
        message = f"there is no route to the backend {backend} ({failure.strerror})"
        raise UnfitHost(message, hint) from None
    kind, route = answer[7], netlink.attributes(answer[12:])
    if kind != _UNICAST:
        what = "this host's own address" if kind == _LOCAL else "not the address of one machine"
        raise UnfitHost(f"the backend {backend} is {what}", hint)
    gateway = route.get(_GATEWAY) or route.get(_VIA, b"")[2:]
    if gateway and not is_routed:
        hint = "wrap its packets, with `balance SET via ipip` or `via vxlan ID`"
        raise UnfitHost(f"the backend {backend} is not on-link: its route has a gateway", hint)
    hop = Neighbour(str(ip_address(gateway or packed)), netlink.number(route[_OUTPUT]))
    source = str(ip_address(route[_SOURCE])) if _SOURCE in route else None
    mtu = netlink.number(netlink.attributes(route.get(_METRICS, b"")).get(_MTU, b""))
    return Route(hop, source, mtu or None)


def family_and_bytes(address: str) -> tuple[int, bytes]:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return family, socket.inet_pton(family, address)


def _device(name: str) -> Interface:
    try:
        device = find_interface(name)
    except XdppError as failure:
        raise UnfitHost(f"cannot redirect: {failure.message}", failure.hint) from None
    if not device.has_ethernet_header:
        message = f"{name} cannot transmit XDP frames: its own have no Ethernet header"
        raise UnfitHost(message, "forward to an Ethernet interface")
    return device


def _check_cpus(wanted: list[int]) -> None:
    online = _online_cpus()
    if missing := sorted(set(wanted) - set(_numbers(online))):
        message = f"the policy steers to CPU {missing[0]}, which this host lacks or has offline"
        raise UnfitHost(message, f"its CPUs are {online}")


def _online_cpus() -> str:
    try:
        return Path("/sys/devices/system/cpu/online").read_text().strip()
    except OSError:
        return f"0-{(os.cpu_count() or 1) - 1}"


def _numbers(ranges: str) -> Iterator[int]:
    for item in ranges.split(","):
        first, _, last = item.partition("-")
        yield from range(int(first), int(last or first) + 1)
