"""The rules that can decide a merged packet otherwise than its segments.

Segments of one packet differ only in length, payload and a few flags. Only UDP and the TCP data of
a connection are merged: no SYN, reset, urgent data, ICMP or fragment.
"""

from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache, partial
from typing import assert_never

from xdpp.model import conditions as c, fields
from xdpp.model.names import ACK, CWR, ECE, FIN, PSH, TCP, UDP
from xdpp.model.packet import Fragment
from xdpp.model.policy import Balance, Policy, RateMeter, Redirect, Rule
from xdpp.model.ranges import Ranges

_FLAGS = Ranges.of(*(ACK | n for n in range(256) if not n & ~(FIN | PSH | CWR | ECE)))
_ALIKE = ("src", "dst", "sport", "dport", "ttl", "dscp", "tcp.window", "vlan")  # in all segments
_SHORTEST = {TCP: 41, UDP: 29}  # with a byte of data


class _Holds(IntEnum):
    NEVER = 0
    ALWAYS = 1
    FOR_ALL_OR_NONE = 2  # of a packet's segments
    FOR_SOME = 3


def affected_rules(policy: Policy) -> list[str]:
    """It may name a rule that no merged packet reaches, but misses none."""
    found = {rule.name for proto in (TCP, UDP) for rule in _affected(policy, proto)}
    return [rule.name for rule in policy.rules if rule.name in found]


def _affected(policy: Policy, proto: int) -> Iterator[Rule]:
    judge = partial(_holds, proto)
    for rule in policy.rules:
        holds = c.truth(rule.condition, judge)
        if holds == _Holds.NEVER or rule.action.verdict is None:
            continue
        is_too_long_to_send = isinstance(rule.action, (Redirect, Balance))
        if holds == _Holds.FOR_SOME or isinstance(rule.meter, RateMeter) or is_too_long_to_send:
            yield rule
        elif holds == _Holds.ALWAYS and rule.always_decides:
            return


def _holds(proto: int, test: c.Test) -> _Holds:
    match test:
        case c.In():
            return _field_holds(test, proto)
        case c.IsFamily() | c.InDynamic() | c.Established() | c.Reply():
            return _Holds.FOR_ALL_OR_NONE
        case c.SameAddress() | c.SamePort():
            return _Holds.FOR_ALL_OR_NONE
        case c.Payload() | c.Contains():
            return _Holds.FOR_SOME
    assert_never(test)


def _field_holds(test: c.In, proto: int) -> _Holds:
    field = test.field
    if (field.protocols and proto not in field.protocols) or field is fields.TCP_MSS:
        return _Holds.NEVER
    if field.name in _ALIKE:
        return _Holds.FOR_ALL_OR_NONE
    return _varying_holds(field, test.values, proto)


@lru_cache(maxsize=256)
def _varying_holds(field: fields.Field, values: Ranges, proto: int) -> _Holds:
    possible = {
        fields.PROTO: Ranges.of(proto),
        fields.FRAGMENT: Ranges.of(Fragment.WHOLE),
        fields.TCP_FLAGS: _FLAGS,
        fields.LENGTH: Ranges.span(_SHORTEST[proto], fields.LENGTH.maximum),
        fields.PAYLOAD_LENGTH: Ranges.span(1, fields.PAYLOAD_LENGTH.maximum),
    }.get(field)
    if possible is None:
        return _Holds.FOR_SOME
    if not possible & values:
        return _Holds.NEVER
    return _Holds.ALWAYS if possible <= values else _Holds.FOR_SOME
