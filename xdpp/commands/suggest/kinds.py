"""Sorts packets into kinds: by protocol, by their part in it, and by the ports that many share."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from xdpp.commands.suggest.table import Column, Mask, Table, commonest, count, distinct
from xdpp.model import fields
from xdpp.model.names import ACK, FIN, ICMP, ICMP6, RST, SYN, TCP, TCP_FLAGS, UDP
from xdpp.model.packet import Fragment


class Role(IntEnum):
    """The first two carry conversations."""

    UDP = 0
    ACK = 1
    SYN = 2
    SYN_ACK = 3
    RST = 4
    FIN = 5
    ODD_FLAGS = 6
    ICMP = 7
    FRAGMENT = 8
    OTHER = 9


_PSH = TCP_FLAGS["psh"]
_ROLES_OF_FLAGS = {
    ACK: Role.ACK,
    ACK | _PSH: Role.ACK,
    SYN: Role.SYN,
    SYN | ACK: Role.SYN_ACK,
    RST: Role.RST,
    RST | ACK: Role.RST,
    FIN | ACK: Role.FIN,
    FIN | ACK | _PSH: Role.FIN,
}
_POPULAR = 0.01  # of the packets, for a port
_SHARERS = 8  # sources, for a source port to be a service's and not one client's


class Kinds:
    """A port counts if it is popular in one of `samples`."""

    def __init__(self, table: Table, *samples: Mask) -> None:
        self.role = _roles(table)
        dports, sports = table[fields.DPORT], table[fields.SPORT]
        served = [port for each in samples for port in _popular(dports, each)]
        serving = [
            port
            for each in samples
            for port in _popular(sports, each)
            if port < 1024 or distinct(table.source, each & (sports == port)) >= _SHARERS
        ]
        self.has_dport, self.has_sport = np.isin(dports, served), np.isin(sports, serving)
        self.service = table[fields.PROTO] << 17 | self.has_dport * (dports + 1)
        ports = self.has_dport * (dports + 1) << 17 | self.has_sport * (sports + 1)
        self.kind = self.role << 34 | ports

    def role_of(self, packets: Mask) -> Role:
        return Role(commonest(self.role[packets])[0][0])


def groups(column: Column, among: Mask, least: float) -> Iterator[Mask]:
    """Those with at least so many of `among`, largest first. Each is of the whole table."""
    return (column == value for value, size in commonest(column[among]) if size >= least)


def _popular(ports: Column, among: Mask) -> list[int]:
    common = commonest(ports[among & (ports >= 0)])
    # A flood at random ports leaves a service a tiny share, but far more than any other port has.
    least = min(_POPULAR * count(among), 3 * common[-1][1] + 3) if common else 0
    return [port for port, size in common if size >= least]


def _roles(table: Table) -> Column:
    proto = table[fields.PROTO]
    by_flags = np.array([_ROLES_OF_FLAGS.get(flags, Role.ODD_FLAGS) for flags in range(64)])
    cases = (
        (table[fields.FRAGMENT] != Fragment.WHOLE, Role.FRAGMENT),
        (proto == TCP, by_flags[table[fields.TCP_FLAGS] & 63]),
        (proto == UDP, Role.UDP),
        (np.isin(proto, (ICMP, ICMP6)), Role.ICMP),
    )
    return np.select([when for when, _ in cases], [role for _, role in cases], Role.OTHER)
