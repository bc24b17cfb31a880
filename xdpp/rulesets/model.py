"""A netfilter ruleset, whichever tool listed it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_network
from typing import Literal, NamedTuple

FLAGS = {"fin": 1, "syn": 2, "rst": 4, "psh": 8, "ack": 16, "urg": 32, "ecn": 64, "cwr": 128}

Address = IPv4Address | IPv6Address
Action = Literal[
    "accept", "drop", "redirect", "masquerade", "notrack", "jump", "goto", "return", "elsewhere"
]
# `port` is either port, and `limit` holds while a meter is not over.
Key = Literal[
    "version", "protocol", "in", "out", "src", "dst", "src_type", "dst_type", "sport", "dport",
    "port", "tcp_flags", "fragment", "state", "status", "limit", "unknown",
]  # fmt: skip
Value = str | tuple[int, int]  # a name with shell wildcards, or a range of numbers or addresses


class Match(NamedTuple):
    """Holds if the packet's `key` is among the values. Of `limit` and `unknown` they are words."""

    key: Key
    values: tuple[Value, ...]
    is_negated: bool = False
    mask: int = -1


class Translation(NamedTuple):
    """What NAT writes, as far as the rule says."""

    address: Address | None = None
    port: int | None = None


class Rule(NamedTuple):
    matches: tuple[Match, ...]
    action: Action
    target: str  # the chain of a jump or goto
    text: str
    to: Translation = Translation()

    @property
    def ports(self) -> list[int]:
        """The first of each range of destination ports that it names."""
        named = (m.values for m in self.matches if m.key == "dport" and not m.is_negated)
        return [each[0] for values in named for each in values if isinstance(each, tuple)]


@dataclass(frozen=True)
class Hook:
    """A base chain."""

    name: str
    point: str  # "prerouting", "input", "output" and so on
    priority: int
    versions: tuple[int, ...]  # of IP
    is_nat: bool
    policy: Rule
    chains: Mapping[str, Sequence[Rule]]  # those of its table
    insert: str  # the command that puts a rule first, less the rule

    @property
    def rules(self) -> list[Rule]:
        return [rule for chain in self.chains.values() for rule in chain]


def network_range(text: str) -> tuple[int, int]:
    network = ip_network(text, strict=False)
    return int(network[0]), int(network[-1])


def protocol_name(protocol: object) -> str:
    return {"6": "tcp", "17": "udp"}.get(str(protocol), str(protocol))
