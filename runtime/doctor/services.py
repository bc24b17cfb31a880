"""The rules that a SYN to a service can match."""

from functools import partial
from typing import assert_never

from xdpp.model import conditions as c, fields
from xdpp.model.names import SYN, TCP
from xdpp.model.packet import Fragment
from xdpp.rulesets.model import Address

_UNKNOWN = 2


def named_ports(condition: c.Condition) -> list[int]:
    """Those that it names one by one, and that a SYN may match it on."""
    tests = (t for t in c.walk(condition) if isinstance(t, c.In) and t.field is fields.DPORT)
    ports = {first for test in tests for first, last in test.values.spans() if first == last}
    return [port for port in sorted(ports) if matches_syn(condition, port) is not False]


def matches_syn(condition: c.Condition, port: int, address: Address | None = None) -> bool | None:
    """None if that depends on more than where the SYN goes."""
    return {0: False, 1: True}.get(c.truth(condition, partial(_holds, port, address)))


def _holds(port: int, address: Address | None, test: c.Test) -> int:
    match test:
        case c.Established() | c.Reply():
            return False
        case c.IsFamily(family) if address:
            return family == address.version
        case c.In(field, values):
            is_absent = address and field.family not in (None, address.version)
            if is_absent or TCP not in (field.protocols or [TCP]):
                return False
            known = {"proto": TCP, "dport": port, "tcp_flags": SYN, "fragment": Fragment.WHOLE}
            value = (known | {"dst": int(address)} if address else known).get(field.attribute)
            return _UNKNOWN if value is None else value in values
        case c.SameAddress():
            return False
        case c.IsFamily() | c.InDynamic() | c.Payload() | c.Contains() | c.SamePort():
            return _UNKNOWN
    assert_never(test)
