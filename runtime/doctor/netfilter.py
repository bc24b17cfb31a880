"""Follows one TCP or UDP packet through the host's firewall, on paper."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address
from typing import Literal, NamedTuple

FLAGS = {"fin": 1, "syn": 2, "rst": 4, "psh": 8, "ack": 16, "urg": 32, "ecn": 64, "cwr": 128}
EPHEMERAL = 50_000  # a client's port
_CONNTRACK_PRIORITY = -200
_DEEPEST = _MOST_TRUSTED = 32

Address = IPv4Address | IPv6Address
Action = Literal[
    "accept", "drop", "redirect", "masquerade", "notrack", "jump", "goto", "return", "elsewhere"
]


@dataclass(frozen=True)
class Probe:
    """A packet between a peer outside and a port of this host, or of a host behind it."""

    device: str  # towards the peer
    address: Address
    port: int
    flags: int
    state: str  # conntrack's: "new", "established", "invalid" or "untracked"
    is_outgoing: bool = False
    protocol: str = "tcp"
    peer: Address | None = None  # None for any stranger
    peer_port: int = EPHEMERAL
    onward: str = ""  # the device towards `address`, unless that is this host's
    is_trusted: bool = False  # whether a rule that cannot be judged is taken to let it in
    distrusted_by: frozenset[str] = frozenset()  # the texts of such rules that do not even so

    @property
    def path(self) -> tuple[str, ...]:
        if self.onward:
            return "prerouting", "forward", "postrouting"
        return ("output", "postrouting") if self.is_outgoing else ("prerouting", "input")

    def port_at(self, end: str) -> int:
        return self.port if self._is_inner(end) else self.peer_port

    def address_at(self, end: str) -> Address | None:
        return self.address if self._is_inner(end) else self.peer

    def is_local_at(self, end: str) -> bool:
        return self._is_inner(end) and not self.onward

    def device_at(self, side: str) -> str:
        return self.device if (side == "out") == self.is_outgoing else self.onward

    def _is_inner(self, end: str) -> bool:
        return (end == "src") == self.is_outgoing


class Translation(NamedTuple):
    """What NAT writes, as far as the rule says."""

    address: Address | None = None
    port: int | None = None


_UNSAID = Translation()

Test = Callable[[Probe], bool | None]  # None if that cannot be known


@dataclass(frozen=True)
class Rule:
    tests: Sequence[Test]
    action: Action
    target: str  # the chain of a jump or goto
    text: str
    ports: tuple[int, ...] = ()  # the first of each range of destination ports that it names
    to: Translation = _UNSAID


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
    accepting: Callable[[Probe], str]  # the command that accepts such a packet when untracked

    @property
    def rules(self) -> list[Rule]:
        return [rule for chain in self.chains.values() for rule in chain]

    def is_met_by(self, probe: Probe) -> bool:
        is_on_path = self.point in probe.path and probe.address.version in self.versions
        return is_on_path and (probe.state == "new" or not self.is_nat)


@dataclass(frozen=True)
class Stop:
    """Where a packet is dropped or translated."""

    probe: Probe
    hook: Hook
    rule: Rule
    is_certain: bool  # false if a rule that could not be judged may have let it by


def stops(hooks: Sequence[Hook], probe: Probe) -> Iterator[Stop]:
    """In the order in which the packet meets them."""
    is_certain = True
    for point in probe.path:
        for hook in sorted(hooks, key=lambda hook: hook.priority):
            if hook.point != point or not hook.is_met_by(probe):
                continue
            walk = _Walk(hook, probe)
            rule = walk.through_hook()
            probe, is_certain = walk.probe, is_certain and walk.is_certain
            if rule.action in ("drop", "redirect", "masquerade"):
                yield Stop(probe, hook, rule, is_certain)


def trusted_variants(hooks: Sequence[Hook], probe: Probe) -> Iterator[Probe]:
    """One for each rule that cannot be judged, and that may be the one to let it in."""
    probe = replace(probe, is_trusted=True)
    for _ in range(_MOST_TRUSTED):
        yield probe
        walks = [_Walk(hook, probe) for hook in hooks if hook.is_met_by(probe) and not hook.is_nat]
        admitting = {walk.favoured for walk in walks if walk.through_hook() and walk.favoured}
        if not admitting:
            return
        probe = replace(probe, distrusted_by=probe.distrusted_by | {min(admitting)})


def negated(test: Test) -> Test:
    return lambda probe: None if (holds := test(probe)) is None else not holds


class _Walk:
    def __init__(self, hook: Hook, probe: Probe) -> None:
        self._hook, self.probe, self.is_certain = hook, probe, True
        self.favoured = ""  # the first rule that was taken to let it in

    def through_hook(self) -> Rule:
        return self.through(self._hook.name) or self._hook.policy

    def through(self, chain: str, depth: int = 0) -> Rule | None:
        """The rule that decides. One that cannot be judged matches only to admit the trusted."""
        for rule in self._hook.chains.get(chain, ()) if depth < _DEEPEST else ():
            holds = self._matches(rule)
            if holds is None:
                self.is_certain &= rule.action == "drop"
                if not self.probe.is_trusted or rule.text in self.probe.distrusted_by:
                    continue
                found = self._favour(rule, depth)
                if found or (rule.action == "return" and depth):
                    self.favoured = self.favoured or rule.text
                    return found
            elif not holds:
                continue
            elif rule.action == "notrack":
                if self._hook.priority < _CONNTRACK_PRIORITY:
                    self.probe = replace(self.probe, state="untracked")
            elif rule.action in ("jump", "goto"):
                if (found := self.through(rule.target, depth + 1)) or rule.action == "goto":
                    return found
            else:
                self.is_certain &= rule.action != "elsewhere"
                return None if rule.action == "return" else rule
        return None

    def _matches(self, rule: Rule) -> bool | None:
        is_known = True
        for test in rule.tests:
            if (holds := test(self.probe)) is False:
                return False
            is_known &= holds is not None
        return is_known or None

    def _favour(self, rule: Rule, depth: int) -> Rule | None:
        found = self.through(rule.target, depth + 1) if rule.target else rule
        return found if found and found.action in ("accept", "masquerade") else None
