"""Sample packets, and what a policy does to them."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import islice

from xdpp.model import fields
from xdpp.model.conditions import Condition, In, walk
from xdpp.model.fields import Field
from xdpp.model.names import TCP, UDP
from xdpp.model.packet import Packet
from xdpp.model.policy import DEFAULT, Policy, Verdict
from xdpp.model.prefix import Family
from xdpp.reference.interpreter import Interpreter
from xdpp.rulesets.model import FLAGS, Address
from xdpp.runtime.doctor.netfilter import Probe

# They are never sent. A bogon list holds the first of each family, and so there is a second.
STRANGERS = {
    4: (ip_address("198.51.100.77"), ip_address("1.2.3.4")),
    6: (ip_address("2001:db8:77::7"), ip_address("2600::7")),
}

_MOST_NAMED = 64
_LENGTH = 328  # of a DHCP message, and nothing unusual for the rest


def packet_of(probe: Probe, *, established: bool = False, reply: bool = False) -> Packet:
    """As it arrives on the interface."""
    version, is_tcp = probe.address.version, probe.protocol == "tcp"
    source = STRANGERS[version][0] if probe.peer is None else probe.peer
    is_syn = is_tcp and bool(probe.flags & FLAGS["syn"])
    return Packet(
        *(Family(version), int(source), int(probe.address), TCP if is_tcp else UDP),
        length=(60 if version == 4 else 80) if is_syn else _LENGTH,
        sport=probe.peer_port,
        dport=probe.port,
        tcp_flags=probe.flags if is_tcp else None,
        tcp_mss=1460 if is_syn else None,
        options=16 * is_syn,
        established=established,
        reply=reply,
    )


def dropper(policy: Policy, *packets: Packet) -> str | None:
    """Names the rule that drops one of them, when they arrive in turn and nothing came before."""
    interpreter = Interpreter(policy)
    for outcome in map(interpreter.run, packets):
        if outcome.verdict is Verdict.DROP:
            return "`default drop`" if outcome.rule == DEFAULT else f"rule {outcome.rule}"
    return None


def named(conditions: Iterable[Condition], field: Field) -> list[int]:
    """A value from each of the first ranges that the conditions test the field against."""
    tests = (t for each in conditions for t in walk(each) if isinstance(t, In) and t.field is field)
    spans = (span for test in tests for span in islice(test.values.spans(), _MOST_NAMED))
    values = dict.fromkeys(min(first + 1, last) if field.is_address else first or last
                           for first, last in spans)  # fmt: skip
    return list(values)[:_MOST_NAMED]


def named_addresses(conditions: Iterable[Condition], end: str, version: int) -> list[Address]:
    values = named(conditions, fields.ADDRESS_FIELDS[end][Family(version)])
    return [IPv4Address(each) if version == 4 else IPv6Address(each) for each in values]
