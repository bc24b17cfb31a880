"""What an interface's traffic is for: this host's addresses, and the hosts behind it."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from itertools import islice
from typing import NamedTuple

from xdpp.rulesets.model import Address
from xdpp.runtime.linux import netlink
from xdpp.runtime.linux.interfaces import Device, Interface
from xdpp.runtime.linux.sysctl import setting
from xdpp.runtime.linux.topology import above, top_master

Network = IPv4Network | IPv6Network

_REJECTS, _IS_LOCAL, _IS_ANYCAST = 0x200, 0x80000000, 0x100000
_MOST_ADDRESSES, _MOST_NETWORKS = 8, 4  # of a family; and behind one device
_MOST_ROUTES = 10_000  # a router may have a million


class OwnAddress(NamedTuple):
    device: str
    address: Address
    network: Network
    expires: bool


class Route(NamedTuple):
    device: str
    network: Network
    gateway: Address


class Guests(NamedTuple):
    """Hosts that this one routes or bridges for."""

    device: str
    network: Network
    is_bridged: bool


@dataclass(frozen=True)
class Surroundings:
    interface: Interface
    devices: dict[int, Device]

    @cached_property
    def stack(self) -> dict[int, str]:
        """The interface and the devices on top of it, by index."""
        found = above(self.devices, self.interface.index)
        return {index: self.devices[index].name for index in found}

    @cached_property
    def arrival(self) -> str:
        """The device on which netfilter sees what arrives untagged."""
        return self.devices[top_master(self.devices, self.interface.index)].name

    @cached_property
    def addresses(self) -> list[OwnAddress]:
        """The global ones on those devices."""
        return [each for each in self._all_addresses if each.device in self.stack.values()]

    @cached_property
    def reachable(self) -> list[OwnAddress]:
        """A few of those and of the service addresses on loopback, with where they arrive."""
        served = (each for each in self._all_addresses if each.device == "lo")
        found = [*self.addresses, *(each._replace(device=self.arrival) for each in served)]
        by_family = ([each for each in found if each.address.version == n] for n in (4, 6))
        return [each for family in by_family for each in family[:_MOST_ADDRESSES]]

    def is_own(self, address: Address) -> bool:
        return any(each.address == address for each in self._all_addresses)

    def entrance(self, version: int) -> str | None:
        """The device from which packets of this family are forwarded, if they are."""
        own = (each.device for each in self.addresses if each.address.version == version)
        for device in (*own, self.arrival):
            if setting(f"ipv{version}/conf/{device if version == 4 else 'all'}/forwarding"):
                return device
        return None

    def routed(self) -> Iterator[Guests]:
        counts = Counter[tuple[str, int]]()
        for version in filter(self.entrance, (4, 6)):
            for device, network, _ in routes(version):
                is_elsewhere = device not in ("lo", *self.stack.values())
                if is_elsewhere and network.prefixlen and not _is_on_link_only(network):
                    counts[device, version] += 1
                    if counts[device, version] <= _MOST_NETWORKS:
                        yield Guests(device, network, is_bridged=False)

    def bridged(self, *, in_netfilter: bool) -> Iterator[Guests]:
        """XDP meets their frames on a port of the bridge, and netfilter if the bridge calls it."""
        for index, name in self.stack.items():
            ports = {n for n, device in self.devices.items() if device.master == index}
            if self.devices[index].kind != "bridge" or len(ports) < 2:
                continue
            own = (each.network for each in self.addresses if each.device == name)
            networks = {each.version: each for each in own} or {4: ip_network("0.0.0.0/0")}
            for version, network in networks.items():
                is_on_port = index != self.interface.index
                if bridges_call_netfilter(version) if in_netfilter else is_on_port:
                    yield Guests(name, network, is_bridged=True)

    @cached_property
    def _all_addresses(self) -> list[OwnAddress]:
        return [
            OwnAddress(self.devices[n].name, each, ip_network((each, length), strict=False), ends)
            for n, each, length, is_global, ends in netlink.addresses()
            if is_global and n in self.devices
        ]


def bridges_call_netfilter(version: int) -> bool:
    return bool(setting(f"bridge/bridge-nf-call-{'ip' if version == 4 else 'ip6'}tables"))


def routes(version: int) -> Iterator[Route]:
    """Unlike a netlink dump, these files can be left half read."""
    path = f"/proc/thread-self/net/{'route' if version == 4 else 'ipv6_route'}"
    with suppress(FileNotFoundError), open(path, errors="surrogateescape") as table:
        for row in map(str.split, islice(table, version == 4, _MOST_ROUTES)):
            if version == 4:
                to, via, mask = (int(row[n], 16).to_bytes(4, sys.byteorder) for n in (1, 2, 7))
                device, flags, length = row[0], row[3], int.from_bytes(mask).bit_count()
            else:
                to, via = bytes.fromhex(row[0]), bytes.fromhex(row[4])
                device, flags, length = row[-1], row[8], int(row[1], 16)
            if not int(flags, 16) & (_REJECTS | _IS_LOCAL | _IS_ANYCAST) and device != "*":
                yield Route(device, ip_network((to, length)), ip_address(via))


def _is_on_link_only(network: Network) -> bool:
    return network.is_link_local or network.is_multicast
