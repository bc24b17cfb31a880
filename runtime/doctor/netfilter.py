"""Follows one TCP or UDP packet through the host's firewall, on paper."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import assert_never

from xdpp.rulesets.model import Address, Hook, Key, Match, Rule

EPHEMERAL = 50_000  # a client's port
_CONNTRACK_PRIORITY = -200
_DEEPEST = _MOST_TRUSTED = 32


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
    is_proxied: bool = False  # a SYN proxy on this host sends it, in the peer's name

    @property
    def path(self) -> tuple[str, ...]:
        if self.is_proxied:
            return ("output", "postrouting", *(() if self.onward else ("prerouting", "input")))
        if self.onward:
            return "prerouting", "forward", "postrouting"
        return ("output", "postrouting") if self.is_outgoing else ("prerouting", "input")

    def meets(self, hook: Hook) -> bool:
        is_on_path = hook.point in self.path and self.address.version in hook.versions
        is_translated = self.is_proxied and hook.point == "prerouting"  # on its way out
        return is_on_path and not (hook.is_nat and (self.state != "new" or is_translated))

    def satisfies(self, match: Match) -> bool | None:
        """None if that cannot be known."""
        if match.key == "limit":  # a lone packet is never over one
            return not match.is_negated
        if not (readings := self._read(match.key)):
            return None
        return match.is_negated != any(
            fnmatchcase(str(each), value)
            if isinstance(value, str)
            else value[0] <= int(each) & match.mask <= value[1]
            for each in readings
            for value in match.values
        )

    def _read(self, key: Key) -> list[str | int]:
        is_inner = key.startswith("s") == self.is_outgoing
        match key:
            case "version":
                return [f"ipv{self.address.version}"]
            case "protocol":
                return [self.protocol]
            case "in" | "out" if self.is_proxied:
                return ["" if key == "in" and self.onward else self.onward or "lo"]
            case "in" | "out":
                return [self.device if (key == "out") == self.is_outgoing else self.onward]
            case "src" | "dst":
                address = self.address if is_inner else self.peer
                return [] if address is None else [int(address)]
            case "src_type" | "dst_type":
                return ["local" if is_inner and not self.onward else "unicast"]
            case "sport" | "dport":
                return [self.port if is_inner else self.peer_port]
            case "port":
                return [self.port, self.peer_port]
            case "tcp_flags":
                return [self.flags]
            case "fragment":
                return ["none"]
            case "state":
                return [self.state]
            case "status":
                return ["untranslated"]  # no probe is followed past NAT
            case "limit" | "unknown":
                return []
            case _:
                assert_never(key)


@dataclass(frozen=True)
class Stop:
    """Where a packet is dropped or translated."""

    probe: Probe
    hook: Hook
    rule: Rule
    is_certain: bool  # false if a rule that could not be judged may have let it by

    @property
    def acceptance(self) -> str:
        """The command that accepts such a packet when it is untracked."""
        probe, insert = self.probe, self.hook.insert
        far, near = ("d", "s") if probe.is_outgoing else ("s", "d")
        if insert.startswith("nft "):
            stem = "ip" if probe.address.version == 4 else "ip6"
            peer = f" {stem} {far}addr {probe.peer}" if probe.peer else ""
            port = f"{probe.protocol} {near}port {probe.port}"
            return f"{insert}{peer} {port} ct state untracked accept"
        peer = f" -{far} {probe.peer}" if probe.peer else ""
        port = f"-p {probe.protocol} --{near}port {probe.port}"
        return f"{insert}{peer} {port} -m conntrack --ctstate UNTRACKED -j ACCEPT"


def stops(hooks: Sequence[Hook], probe: Probe) -> Iterator[Stop]:
    """In the order in which the packet meets them."""
    is_certain = True
    for point in probe.path:
        for hook in sorted(hooks, key=lambda hook: hook.priority):
            if hook.point != point or not probe.meets(hook):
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
        walks = [_Walk(hook, probe) for hook in hooks if probe.meets(hook) and not hook.is_nat]
        admitting = {walk.favoured for walk in walks if walk.through_hook() and walk.favoured}
        if not admitting:
            return
        probe = replace(probe, distrusted_by=probe.distrusted_by | {min(admitting)})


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
        for match in rule.matches:
            if (holds := self.probe.satisfies(match)) is False:
                return False
            is_known &= holds is not None
        return is_known or None

    def _favour(self, rule: Rule, depth: int) -> Rule | None:
        found = self.through(rule.target, depth + 1) if rule.target else rule
        return found if found and found.action in ("accept", "masquerade") else None
