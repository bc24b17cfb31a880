"""The one table of packet fields. docs/contributing.md shows how to add one.

An address field exists once for each family, so that every field is a plain number that a packet
has or lacks.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from xdpp.model import names
from xdpp.model.names import ICMP, ICMP6, TCP, UDP
from xdpp.model.packet import Fragment, Packet
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges


class Bits(NamedTuple):
    """Some bits of the one or two bytes at an offset in a header."""

    offset: int
    size: int = 1
    mask: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Field:
    name: str  # in a policy
    attribute: str  # of Packet, and of the C `struct packet`
    maximum: int
    family: Family | None = None  # present in this family only
    protocols: tuple[int, ...] = ()  # present with these only, and never in a later fragment
    value_names: dict[str, int] = field(default_factory=dict)
    optional: bool = False  # may be absent even so
    # For XDP: the FIELD_ flag that makes parse.h read it; None if it always does.
    flag: str | None = None
    # For iptables, unless it has a match of its own: its place in the header of `protocols`, or
    # else in the IP header. A second is for IPv6.
    at: tuple[Bits, ...] = ()

    @cached_property
    def domain(self) -> Ranges:
        return Ranges.span(0, self.maximum)

    @cached_property
    def is_address(self) -> bool:
        return self.attribute in ("src", "dst")

    @property
    def usual(self) -> int | None:
        """What a packet has unless it says otherwise."""
        stored = Packet.__dataclass_fields__.get(self.attribute)
        return stored.default if stored and type(stored.default) is int else None

    @cached_property
    def can_be_absent(self) -> bool:
        """From a packet of its family."""
        return bool(self.protocols) or self.optional

    def is_in(self, packet: Packet) -> bool:
        """Whether packets of its kind can have the field."""
        if self.protocols and (packet.proto not in self.protocols or packet.fragment is _LATER):
            return False
        return self.family in (None, packet.family)

    def read(self, packet: Packet) -> int | None:
        value: int | None = getattr(packet, self.attribute)
        return value if self.is_in(packet) else None

    def __repr__(self) -> str:
        return f"{self.name}{self.family.value}" if self.is_address and self.family else self.name


_V4, _V6, _LATER = Family.IPV4, Family.IPV6, Fragment.LATER

# fmt: off
SRC4 = Field("src", "src", 2**32 - 1, _V4, flag="SRC")
DST4 = Field("dst", "dst", 2**32 - 1, _V4, flag="DST")
SRC6 = Field("src", "src", 2**128 - 1, _V6, flag="SRC")
DST6 = Field("dst", "dst", 2**128 - 1, _V6, flag="DST")
PROTO = Field("proto", "proto", 255, value_names=names.PROTOCOLS)
TTL = Field("ttl", "ttl", 255, flag="TTL", at=(Bits(8), Bits(7)))
DSCP = Field("dscp", "dscp", 63, value_names=names.DSCP_CLASSES, flag="DSCP",
             at=(Bits(1, 1, 0xFC), Bits(0, 2, 0x0FC0)))
LENGTH = Field("length", "length", 65535 + 40, at=(Bits(2, 2), Bits(4, 2)))
SPORT = Field("sport", "sport", 65535, protocols=(TCP, UDP), flag="SPORT")
DPORT = Field("dport", "dport", 65535, protocols=(TCP, UDP), flag="DPORT")
TCP_FLAGS = Field("tcp.flags", "tcp_flags", 255, protocols=(TCP,), flag="TCP_FLAGS")
TCP_MSS = Field("tcp.mss", "tcp_mss", 65535, protocols=(TCP,), optional=True, flag="OFFSETS")
TCP_WINDOW = Field("tcp.window", "tcp_window", 65535, protocols=(TCP,), flag="TCP_WINDOW",
                   at=(Bits(14, 2),))
PAYLOAD_LENGTH = Field("payload.length", "payload_length", 65535, protocols=(TCP, UDP),
                       flag="OFFSETS")
VLAN = Field("vlan", "vlan", 4095, optional=True, flag="VLAN")
ICMP_TYPE = Field("icmp.type", "icmp_type", 255, _V4, (ICMP,), names.ICMP_TYPES, flag="ICMP",
                  at=(Bits(0),))
ICMP_CODE = Field("icmp.code", "icmp_code", 255, _V4, (ICMP,), flag="ICMP", at=(Bits(1),))
ICMP6_TYPE = Field("icmp6.type", "icmp_type", 255, _V6, (ICMP6,), names.ICMP6_TYPES, flag="ICMP")
ICMP6_CODE = Field("icmp6.code", "icmp_code", 255, _V6, (ICMP6,), flag="ICMP", at=(Bits(1),))
FRAGMENT = Field("fragment", "fragment", 2)  # a policy tests it only by the words `fragment ...`
# fmt: on

FIELDS = tuple(each for each in list(globals().values()) if isinstance(each, Field))
ADDRESS_FIELDS = {"src": {_V4: SRC4, _V6: SRC6}, "dst": {_V4: DST4, _V6: DST6}}
NUMBER_FIELDS = {
    each.name: each for each in FIELDS if not each.is_address and each not in (TCP_FLAGS, FRAGMENT)
}
# Those that a written packet gives as `WORD N`, where they are not as usual.
DETAIL_FIELDS = {each.name.rpartition(".")[2]: each for each in FIELDS if each.usual is not None}
