"""Finds traffic that needs conntrack, and that a policy's `notrack` would keep out of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import NamedTuple

from xdpp.model import fields
from xdpp.model.policy import Policy
from xdpp.reference.interpreter import Interpreter
from xdpp.rulesets.model import FLAGS, Hook, Translation
from xdpp.runtime.doctor import flows
from xdpp.runtime.doctor.findings import Case, Finding, listed
from xdpp.runtime.doctor.netfilter import Probe, Stop, trusted_variants
from xdpp.runtime.doctor.samples import named, named_addresses, packet_of
from xdpp.runtime.doctor.surroundings import Surroundings

_MOST_PEERS = 4
_NARROW = "leave that traffic out of the `notrack` condition"


class Breakage(NamedTuple):
    cause: str  # completes "..., and"
    fix: str


class Untracked:
    """What becomes of exchanges under one policy and one firewall."""

    def __init__(self, policy: Policy, place: Surroundings, hooks: Sequence[Hook]) -> None:
        self.conditions = [each.condition for each in policy.notracks]
        self._interpreter, self._hooks = Interpreter(policy), hooks
        targets = {rule.to for hook in hooks if hook.is_nat for rule in hook.rules}
        self._local = {to for to in targets if to.address is None or place.is_own(to.address)}

    def covers(self, probe: Probe) -> bool:
        packet = packet_of(probe)
        return any(self._interpreter.holds(each, packet) for each in self.conditions)

    def breakage(self, first: Probe) -> Breakage | None:
        """For a client that the firewall has no rule about, or else one that it favours."""
        dropped = map(self._dropped, chain([first], trusted_variants(self._hooks, first)))
        return self._translated(replace(first, is_trusted=True)) or (
            next(filter(None, dropped), None) if self.covers(first) else None
        )

    def _translated(self, first: Probe) -> Breakage | None:
        # A local server's replies meet `notrack` before they are translated back.
        spoilt = {to for to in self._local if self.covers(_after(to, first))}
        if first.is_outgoing or not (spoilt or self.covers(first)):
            return None
        nat = flows.translation(self._hooks, first)
        return _untranslated(nat) if nat and (nat.rule.to in spoilt or self.covers(first)) else None

    def _dropped(self, first: Probe) -> Breakage | None:
        tracked = flows.exchange(first)
        if flows.translation(self._hooks, first):
            return None
        if flows.drops(self._hooks, tracked):
            return None  # it is closed either way
        return self.refusal(first, tracked)

    def refusal(self, first: Probe, tracked: Sequence[Probe]) -> Breakage | None:
        """Of these packets of the exchange, once they are untracked."""
        if not (found := flows.drops(self._hooks, map(_without_conntrack, tracked))):
            return None
        return Breakage(f"`{found[0].rule.text}` then drops it", _fix(first, found))


def notrack(case: Case) -> Iterator[Finding]:
    hooks, unread = case.firewall
    is_clear = not unread
    for place in case.surroundings:
        found: dict[Breakage, list[str]] = {}
        for whose, broken in _breakages(Untracked(case.policy, place, hooks), place, hooks):
            found.setdefault(broken, []).append(whose)
        for (cause, fix), each in found.items():
            message = f"`notrack` keeps {listed(each)} out of conntrack, and {cause}"
            yield Finding("notrack", "warning", message, fix, place.interface.name)
        is_clear &= not found
    for reason in unread:
        yield Finding.unknown("notrack", f"part of the firewall, since {reason}")
    if is_clear:
        yield Finding("notrack", "ok", "no firewall rule was found that needs those tracked")


def _breakages(
    judge: Untracked, place: Surroundings, hooks: Sequence[Hook]
) -> Iterator[tuple[str, Breakage]]:
    ports = [*flows.USUAL_PORTS.values(), *named(judge.conditions, fields.DPORT)]
    servers = [*flows.USUAL_PORTS.values(), *named(judge.conditions, fields.SPORT)]

    def judged(whose: str, first: Probe) -> Iterator[tuple[str, Breakage]]:
        if broken := next(filter(None, map(judge.breakage, _variants(judge, first))), None):
            yield whose, broken

    for first in (*flows.to_listeners(place), *flows.to_nat_ports(place, hooks, ports)):
        yield from judged(f"{first.protocol} port {first.port}", first)
    for own, protocol, port in product(place.reachable, flows.PROTOCOLS, servers):
        first = flows.outward(flows.opening(own.device, own.address, protocol, port))
        yield from judged("what this host itself asks for", first)
    for guests, protocol in product(place.routed(), flows.PROTOCOLS):
        whose = f"traffic for {flows.describe(guests)}"
        asking = [flows.outward(flows.to_guest(place, guests, protocol, n)) for n in servers]
        for nat in (nats := [flows.translation(hooks, each) for each in asking]):
            if nat and any(map(judge.covers, _variants(judge, flows.as_masqueraded(place, nat)))):
                yield whose, _untranslated(nat)
        if any(nats):
            continue  # the outside does not know their addresses
        hosts = named_addresses(judge.conditions, "dst", guests.network.version)
        for first in (*asking, *(flows.to_guest(place, guests, protocol, n) for n in ports)):
            for address in (first.address, *(each for each in hosts if each in guests.network)):
                if not place.is_own(address):
                    yield from judged(whose, replace(first, address=address))


def _variants(judge: Untracked, first: Probe) -> Iterable[Probe]:
    """Also with the far addresses and the client ports that the conditions name."""
    peers = named_addresses(judge.conditions, "src", first.address.version)[:_MOST_PEERS]
    # This host picks its own port, so only a client outside can have one that is named.
    ports = [] if first.is_outgoing else named(judge.conditions, fields.SPORT)[:_MOST_PEERS]
    for peer, port in product((first.peer, *peers), (first.peer_port, *ports)):
        yield replace(first, peer=peer, peer_port=port)


def _after(nat: Translation, probe: Probe) -> Probe:
    return replace(probe, address=nat.address or probe.address, port=nat.port or probe.port)


def _untranslated(nat: Stop) -> Breakage:
    return Breakage(f"`{nat.rule.text}` translates only tracked packets", _NARROW)


def _without_conntrack(probe: Probe) -> Probe:
    """`notrack` is not in the way of what this host forwards outwards, so conntrack sees half."""
    if not (probe.onward and probe.is_outgoing):
        return replace(probe, state="untracked")
    can_open = probe.protocol == "udp" or probe.flags == FLAGS["syn"]
    return replace(probe, state="new" if can_open else "invalid")


def _fix(first: Probe, found: list[Stop]) -> str:
    """A command is offered only where it lets in nobody who could not get in before."""
    if first.onward or first.is_outgoing:
        return _NARROW
    if first.is_trusted and first.peer is None:
        return f"{_NARROW}, or have the rule that admits it take the state UNTRACKED too"
    commands = dict.fromkeys(f"`{stop.acceptance}`" for stop in found)
    return f"{_NARROW}, or run {' and '.join(commands)}"
