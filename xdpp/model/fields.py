"""The one table of packet fields.

An address field exists once for each family, so that every field is a plain number that a packet
has or lacks.
"""

from dataclasses import dataclass, field
from functools import cached_property

from xdpp.model import names
from xdpp.model.names import ICMP, ICMP6, TCP, UDP
from xdpp.model.packet import Packet
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges


@dataclass(frozen=True, eq=False, repr=False)
class Field:
    name: str  # in a policy
    attribute: str  # of Packet
    maximum: int
    family: Family | None = None  # present in this family only
    protocols: tuple[int, ...] = ()  # present with these only, and never in a later fragment
    value_names: dict[str, int] = field(default_factory=dict)
    optional: bool = False  # may be absent even so

    @cached_property
    def domain(self) -> Ranges:
        return Ranges.span(0, self.maximum)

    @property
    def is_address(self) -> bool:
        return self.attribute in ("src", "dst")

    def read(self, packet: Packet) -> int | None:
        if self.family not in (None, packet.family):
            return None
        value: int | None = getattr(packet, self.attribute)
        return value

    def __repr__(self) -> str:
        return f"{self.name}{self.family.value}" if self.is_address and self.family else self.name


SRC4 = Field("src", "src", 2**32 - 1, Family.IPV4)
DST4 = Field("dst", "dst", 2**32 - 1, Family.IPV4)
SRC6 = Field("src", "src", 2**128 - 1, Family.IPV6)
DST6 = Field("dst", "dst", 2**128 - 1, Family.IPV6)
PROTO = Field("proto", "proto", 255, value_names=names.PROTOCOLS)
TTL = Field("ttl", "ttl", 255)
DSCP = Field("dscp", "dscp", 63, value_names=names.DSCP_CLASSES)
LENGTH = Field("length", "length", 65535 + 40)
SPORT = Field("sport", "sport", 65535, protocols=(TCP, UDP))
DPORT = Field("dport", "dport", 65535, protocols=(TCP, UDP))
TCP_FLAGS = Field("tcp.flags", "tcp_flags", 255, protocols=(TCP,))
TCP_MSS = Field("tcp.mss", "tcp_mss", 65535, protocols=(TCP,), optional=True)
ICMP_TYPE = Field("icmp.type", "icmp_type", 255, Family.IPV4, (ICMP,), names.ICMP_TYPES)
ICMP_CODE = Field("icmp.code", "icmp_code", 255, Family.IPV4, (ICMP,))
ICMP6_TYPE = Field("icmp6.type", "icmp_type", 255, Family.IPV6, (ICMP6,), names.ICMP6_TYPES)
ICMP6_CODE = Field("icmp6.code", "icmp_code", 255, Family.IPV6, (ICMP6,))

# A policy reaches this one only through `fragment`, `fragment first` and `fragment later`.
FRAGMENT = Field("fragment", "fragment", 2)

ADDRESS_FIELDS = {
    "src": {Family.IPV4: SRC4, Family.IPV6: SRC6},
    "dst": {Family.IPV4: DST4, Family.IPV6: DST6},
}
NUMBER_FIELDS = {
    each.name: each
    for each in (
        *(PROTO, TTL, DSCP, LENGTH, SPORT, DPORT, TCP_MSS),
        *(ICMP_TYPE, ICMP_CODE, ICMP6_TYPE, ICMP6_CODE),
    )
}
