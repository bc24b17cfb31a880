"""The exchanges that were open before anything watched an interface."""

from collections.abc import Iterator
from functools import cache

from xdpp.model.names import ICMP, ICMP6, TCP, UDP
from xdpp.rulesets.model import Address
from xdpp.runtime.datapaths.xdp.exchanges import table
from xdpp.runtime.datapaths.xdp.exchanges.table import Flow
from xdpp.runtime.linux import conntrack, netlink, sockets
from xdpp.runtime.linux.conntrack import End
from xdpp.runtime.linux.interfaces import Interface, all_devices
from xdpp.runtime.linux.sysctl import settings
from xdpp.runtime.linux.topology import above

_STAGES = {TCP: table.TCP_OPEN, UDP: table.UDP_FLOW, ICMP: table.ECHO, ICMP6: table.ECHO}


def open_flows(interfaces: list[Interface]) -> Iterator[Flow]:
    devices, own = all_devices(), {each.address for each in netlink.addresses()}
    reached = {index for each in interfaces for index in above(devices, each.index)}

    @cache
    def leaves(local: Address | None, remote: Address) -> bool:
        return netlink.device_towards(remote, local) in reached

    known = set()
    for each in (each for each in conntrack.connections() if each.proto in _STAGES):
        known |= {(each.proto, each.client, each.asked), (each.proto, each.server, each.answered)}
        if leaves(each.answered[0] if each.answered[0] in own else None, each.server[0]):
            is_opening = each.proto == TCP and not each.was_answered
            stage = table.TCP_OPENING if is_opening else _STAGES[each.proto]
            yield _flow(stage, each.answered, each.server)
        elif each.proto == UDP:
            yield _flow(table.ARRIVAL, each.asked, each.client)
    for proto, local, remote in _clients():
        if (proto, local, remote) not in known and leaves(local[0], remote[0]):
            yield _flow(_STAGES[proto], local, remote)


def _clients() -> Iterator[tuple[int, End, End]]:
    """A socket does not say who opened it. One on a port that the kernel picks is taken as ours."""
    first, last = settings("ipv4/ip_local_port_range")
    for proto, name in ((TCP, "tcp"), (UDP, "udp")):
        served = {each.port for each in sockets.listeners(name)}
        for local, remote in sockets.connected(name):
            if first <= local[1] <= last and local[1] not in served:
                yield proto, local, remote


def _flow(stage: int, local: End, remote: End) -> Flow:
    addresses = int(local[0]) << local[0].max_prefixlen | int(remote[0])
    ports = local[1] << 16 | (0 if stage == table.ECHO else remote[1])
    return Flow(local[0].version, stage, addresses, ports)
