"""Follows one TCP packet through the host's firewall, on paper."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address
from typing import Literal

FLAGS = {"fin": 1, "syn": 2, "rst": 4, "psh": 8, "ack": 16, "urg": 32, "ecn": 64, "cwr": 128}
_CLIENT_PORT = 50_000
_CONNTRACK_PRIORITY = -200
_DEEPEST = 32

Address = IPv4Address | IPv6Address
Action = Literal["accept", "drop", "redirect", "notrack", "jump", "goto", "return", "elsewhere"]


@dataclass(frozen=True)
class Probe:
    """From a stranger to a port of this host, or the reply."""

    device: str
    address: Address
    port: int
    flags: int
    state: str  # conntrack's: "new", "established", "invalid" or "untracked"
    is_reply: bool = False

    def port_at(self, end: str) -> int:
        return self.port if self._is_own(end) else _CLIENT_PORT

    def address_at(self, end: str) -> Address | None:
        return self.address if self._is_own(end) else None

    def device_at(self, side: str) -> str:
        return self.device if (side == "out") == self.is_reply else ""

    def _is_own(self, end: str) -> bool:
        return (end == "src") == self.is_reply


Test = Callable[[Probe], bool | None]  # None if that cannot be known


@dataclass(frozen=True)
class Rule:
    tests: Sequence[Test]
    action: Action
    target: str  # the chain of a jump or goto
    text: str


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


@dataclass(frozen=True)
class Stop:
    """Where a packet is dropped or redirected."""

    probe: Probe
    hook: Hook
    rule: Rule
    is_certain: bool  # false if a rule that could not be judged may have let it by


def stops(hooks: Sequence[Hook], probe: Probe) -> Iterator[Stop]:
    """In the order in which the packet meets them."""
    is_certain = True
    for point in ("output", "postrouting") if probe.is_reply else ("prerouting", "input"):
        for hook in sorted(hooks, key=lambda hook: hook.priority):
            if hook.point != point or probe.address.version not in hook.versions:
                continue
            if hook.is_nat and probe.state != "new":
                continue
            walk = _Walk(hook, probe)
            rule = walk.through(hook.name) or hook.policy
            probe, is_certain = walk.probe, is_certain and walk.is_certain
            if rule.action in ("drop", "redirect"):
                yield Stop(probe, hook, rule, is_certain)


def negated(test: Test) -> Test:
    return lambda probe: None if (holds := test(probe)) is None else not holds


class _Walk:
    def __init__(self, hook: Hook, probe: Probe) -> None:
        self._hook, self.probe, self.is_certain = hook, probe, True

    def through(self, chain: str, depth: int = 0) -> Rule | None:
        """The rule that decides. One that cannot be judged is taken not to match."""
        for rule in self._hook.chains.get(chain, ()) if depth < _DEEPEST else ():
            results = {test(self.probe) for test in rule.tests}
            if False in results:
                continue
            if None in results:
                self.is_certain &= rule.action == "drop"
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
