"""What makes a witness look like an everyday packet, most wanted first."""

from xdpp.compiler.symbolic.well_formed import TAGGED, WITH_MSS, between, one_of
from xdpp.model import fields
from xdpp.model.addresses import AddressSet
from xdpp.model.conditions import WORDS, And, Condition, Not, address_in
from xdpp.model.names import ACK, SYN
from xdpp.model.prefix import parse_range


def addresses(field: str, *items: str) -> Condition:
    return address_in(field, AddressSet.of(parse_range(item)[0] for item in items))


_DOCUMENTATION = ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32")
_UNICAST = ("1.0.0.0-126.255.255.255", "128.0.0.0-223.255.255.255", "2000::/3")

PREFERENCES: tuple[Condition, ...] = (
    Not(WORDS["reply"]),
    Not(WORDS["established"]),
    Not(WORDS["fragment"]),
    Not(TAGGED),
    *(WORDS[word] for word in ("ipv4", "tcp", "udp", "icmp", "icmp6")),
    one_of(fields.PROTO, 47),
    *(one_of(each, each.usual or 0) for each in fields.DETAIL_FIELDS.values()),
    addresses("src", "198.51.100.7", "2001:db8::7"),
    addresses("dst", "203.0.113.1", "2001:db8::1"),
    *(addresses(end, *pool) for pool in (_DOCUMENTATION, _UNICAST) for end in ("src", "dst")),
    And((WORDS["reply"], one_of(fields.TCP_FLAGS, ACK))),
    one_of(fields.TCP_FLAGS, SYN),
    one_of(fields.TCP_FLAGS, ACK),
    Not(WITH_MSS),
    one_of(fields.TCP_MSS, 1460),
    one_of(fields.SPORT, 4000),
    one_of(fields.DPORT, 80),
    *(between(port, 1, 65535) for port in (fields.SPORT, fields.DPORT)),
    one_of(fields.ICMP_TYPE, 8),
    one_of(fields.ICMP6_TYPE, 128),
)
# Lengths to try in turn, where the shortest has no room for the texts that a payload must hold.
ROOMY = tuple(between(fields.LENGTH, least, 65535) for least in (70, 100, 400, 1600))
