"""The connections that conntrack knows."""

import socket
import struct
from collections.abc import Iterator
from ipaddress import ip_address
from typing import NamedTuple

from xdpp.model.names import ICMP, ICMP6
from xdpp.rulesets.model import Address
from xdpp.runtime.linux import netlink
from xdpp.runtime.linux.sysctl import setting

_NETFILTER, _GET_CONNECTIONS = 12, 1 << 8 | 1
_ORIGINAL, _REPLY, _STATUS, _DETAILS = 1, 2, 3, 4
_ADDRESSES, _PORTS, _PROTOCOL = 1, 2, 1
_ENDS = {ICMP: (4, 4), ICMP6: (7, 7)}  # an echo has its identifier at both
_WAS_ANSWERED, _CLOSING = 2, 7  # a bit of the status; TCP's TIME_WAIT, and then CLOSE

End = tuple[Address, int]


class Tracked(NamedTuple):
    proto: int
    client: End
    asked: End  # the server, as the client names it
    server: End  # and after NAT
    answered: End  # the client, as the server sees it
    was_answered: bool


def count() -> int:
    return setting("netfilter/nf_conntrack_count") or 0


def connections() -> Iterator[Tracked]:
    """The open ones. Where there are none it asks nothing, since that would load the module."""
    if not count():
        return
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETFILTER) as handle:
        answers = netlink.ask(handle, _GET_CONNECTIONS, netlink.DUMP, bytes(4))
    for answer in answers:
        parts = netlink.attributes(answer[4:])
        tcp = netlink.attributes(netlink.attributes(parts.get(_DETAILS, b"")).get(1, b""))
        if netlink.number(tcp.get(1, b"")) not in (_CLOSING, _CLOSING + 1):
            (proto, *first), (_, *second) = _tuple(parts[_ORIGINAL]), _tuple(parts[_REPLY])
            was_answered = bool(struct.unpack("!I", parts[_STATUS])[0] & _WAS_ANSWERED)
            yield Tracked(proto, first[0], first[1], second[0], second[1], was_answered)


def _tuple(data: bytes) -> tuple[int, End, End]:
    parts = netlink.attributes(data)
    src, dst = map(ip_address, netlink.attributes(parts[_ADDRESSES]).values())
    ports = netlink.attributes(parts[_PORTS])
    proto = ports[_PROTOCOL][0]
    sport, dport = (int.from_bytes(ports.get(each, b"")) for each in _ENDS.get(proto, (2, 3)))
    return proto, (src, sport), (dst, dport)
