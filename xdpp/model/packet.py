"""A well-formed IP packet, as a policy sees it."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from xdpp.model.names import ICMP, ICMP6, TCP, UDP
from xdpp.model.prefix import Family

PAYLOAD_REACH = 1500  # rules see this much of a payload
USUAL_REACH = 256  # `payload at` sees this much, and so does a search unless it says otherwise


class Fragment(IntEnum):
    WHOLE = 0
    FIRST = 1
    LATER = 2


Kind = tuple[Family, int, Fragment, bool]  # with the protocol, and whether there is an MSS


@dataclass(frozen=True, slots=True)
class Packet:
    """A field that the packet lacks is None, or else keeps its default."""

    family: Family
    src: int
    dst: int
    proto: int
    length: int
    ttl: int = 64
    dscp: int = 0
    fragment: Fragment = Fragment.WHOLE
    sport: int | None = None
    dport: int | None = None
    tcp_flags: int | None = None
    tcp_mss: int | None = None
    icmp_type: int | None = None
    icmp_code: int | None = None
    payload: bytes = b""  # TCP and UDP only, cut to PAYLOAD_REACH
    established: bool = False
    reply: bool = False
    tcp_window: int = 65535
    vlan: int | None = None
    options: int = 0  # TCP and UDP only: bytes of options and extension headers, but for an MSS

    @property
    def kind(self) -> Kind:
        return self.family, self.proto, self.fragment, self.tcp_mss is not None

    @property
    def headers(self) -> int:
        """Their bytes; in a packet without ports, the fewest that they could take."""
        return header_length(*self.kind) + self.options

    @property
    def payload_length(self) -> int:
        return self.length - self.headers

    def having(self, attribute: str, value: Any) -> "Packet":
        return replace(self, **{attribute: value})


def icmp_protocol(family: Family) -> int:
    return ICMP if family is Family.IPV4 else ICMP6


def max_length(family: Family) -> int:
    return 65535 if family is Family.IPV4 else 65535 + 40


def header_length(family: Family, proto: int, fragment: Fragment, has_mss: bool) -> int:
    """The fewest bytes that the headers of such a packet take."""
    network = 20 if family is Family.IPV4 else 48 if fragment else 40
    if fragment is Fragment.LATER:
        return network
    if proto == TCP:
        return network + (24 if has_mss else 20)
    return network + (8 if proto in (UDP, icmp_protocol(family)) else 0)


def option_lengths(family: Family, proto: int, fragment: Fragment, has_mss: bool) -> range:
    """The bytes that options and extension headers can add to those of a TCP or UDP packet."""
    network = 40 if family is Family.IPV4 else 2048 * (7 if fragment else 8)
    if proto == TCP:
        return range(0, network + (36 if has_mss else 40) + 1, 4)
    return range(0, network + 1, 4 if family is Family.IPV4 else 8)
