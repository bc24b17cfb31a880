"""The TCP listeners that strangers can reach, and the rules that their SYNs can match."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from itertools import takewhile
from typing import NamedTuple

from xdpp.compiler.model import fields
from xdpp.compiler.model.conditions import (
    And,
    Condition,
    Established,
    In,
    IsFamily,
    Not,
    Or,
    Shared,
    walk,
)
from xdpp.compiler.model.names import TCP
from xdpp.compiler.model.packet import Fragment
from xdpp.runtime.doctor.netfilter import FLAGS, Address

_LISTENING = "0A"


class Listener(NamedTuple):
    address: Address
    port: int

    def takes(self, address: Address) -> bool:
        """The kernel does not say here whether a listener on `::` refuses IPv4."""
        if self.address.is_unspecified:
            return self.address.version >= address.version
        return self.address == address


def listeners() -> Iterator[Listener]:
    for name in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), open(f"/proc/thread-self/net/{name}") as table:
            next(table)
            # Listeners come first, so a host with a million connections is no slower.
            for row in takewhile(lambda row: row[3] == _LISTENING, map(str.split, table)):
                words, port = row[1].split(":")
                numbers = struct.unpack(f">{len(words) // 8}I", bytes.fromhex(words))
                address = ip_address(struct.pack(f"={len(numbers)}I", *numbers))
                if isinstance(address, IPv6Address):
                    address = address.ipv4_mapped or address
                if not address.is_loopback:
                    yield Listener(address, int(port, 16))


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
    return None
