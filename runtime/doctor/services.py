"""The rules that a SYN to a service can match."""

from typing import assert_never

from xdpp.model import fields
from xdpp.model.conditions import (
    And,
    Condition,
    Established,
    In,
    InDynamic,
    IsFamily,
    Not,
    Or,
    Payload,
    Shared,
    walk,
)
from xdpp.model.names import TCP
from xdpp.model.packet import Fragment
from xdpp.rulesets.model import FLAGS, Address


def named_ports(condition: Condition) -> list[int]:
    """Those that it names one by one, and that a SYN may match it on."""
    tests = (t for t in walk(condition) if isinstance(t, In) and t.field is fields.DPORT)
    ports = {first for test in tests for first, last in test.values.spans() if first == last}
    return [port for port in sorted(ports) if matches_syn(condition, port) is not False]


def matches_syn(condition: Condition, port: int, address: Address | None = None) -> bool | None:
    """None if that depends on more than where the SYN goes."""
    match condition:
        case And(terms) | Or(terms):
            decisive = isinstance(condition, Or)
            results = {matches_syn(term, port, address) for term in terms}
            return decisive if decisive in results else None if None in results else not decisive
        case Not(term):
            return None if (holds := matches_syn(term, port, address)) is None else not holds
        case Shared(term):
            return matches_syn(term, port, address)
        case Established():
            return False
        case IsFamily(family) if address:
            return family == address.version
        case In(field, values):
            if field.protocols and TCP not in field.protocols:
                return False
            if address and field.family not in (None, address.version):
                return False
            known = {
                "proto": TCP,
                "dport": port,
                "tcp_flags": FLAGS["syn"],
                "fragment": Fragment.WHOLE,
                "dst": address and int(address),
            }.get(field.attribute)
            return None if known is None else int(known) in values
        case IsFamily() | InDynamic() | Payload():
            return None
        case _:
            assert_never(condition)
