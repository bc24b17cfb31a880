"""Finds traffic that a policy drops only because `established` knows no socket for it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from xdpp.model import fields
from xdpp.model.policy import Policy
from xdpp.runtime.doctor import flows
from xdpp.runtime.doctor.findings import Case, Finding, listed
from xdpp.runtime.doctor.netfilter import Probe
from xdpp.runtime.doctor.samples import STRANGERS, dropper, named, named_addresses, packet_of
from xdpp.runtime.doctor.surroundings import Guests, Surroundings


class _Loss(NamedTuple):
    rule: str
    traffic: str  # the words before the list of whom it is for
    whose: str
    remedy: str  # a condition that holds for it


def established(case: Case) -> Iterator[Finding]:
    for place in case.surroundings:
        name, policy = place.interface.name, case.policy
        losses = [*_of_guests(case, place, policy), *_of_nat_ports(case, place, policy)]
        for rule, traffic in dict.fromkeys(loss[:2] for loss in losses):
            alike = [loss for loss in losses if loss[:2] == (rule, traffic)]
            message = (
                f"{rule} drops {traffic} {listed([loss.whose for loss in alike])}: "
                "`established` holds only for this host's own sockets"
            )
            remedy = " or ".join(dict.fromkeys(loss.remedy for loss in alike))
            fix = f"above it, add a rule with `pass if {remedy}`"
            if remedy != "reply":
                fix += "; only the host's firewall then guards all that this passes, UDP too"
            yield Finding("established", "warning", message, fix, name)
        if not losses:
            message = f"nothing was found behind {name} that `established` cuts off"
            yield Finding("established", "ok", message, "", name)


def _of_guests(case: Case, place: Surroundings, policy: Policy) -> Iterator[_Loss]:
    conditions = [rule.condition for rule in policy.rules]
    services = [*flows.USUAL_PORTS.items(), *(("tcp", n) for n in named(conditions, fields.DPORT))]
    for guests in (*place.routed(), *place.bridged(in_netfilter=case.uses_iptables)):
        hooks = [] if guests.is_bridged else case.firewall.hooks
        inward = [flows.to_guest(place, guests, *service) for service in services]
        outward = list(map(flows.outward, inward[: len(flows.USUAL_PORTS)]))
        hosts = [
            each
            for each in named_addresses(conditions, "dst", guests.network.version)
            if (guests.is_bridged or each in guests.network) and not place.is_own(each)
        ]
        for first in (*inward, *outward):
            if nat := flows.translation(hooks, first):
                seen = flows.as_masqueraded(place, nat)
                remedy = f"dst == {seen.address} and dport >= 1024 and not syn"
                if first.is_outgoing and (rule := _cutter(policy, seen)):
                    remedy = remedy if case.uses_iptables else "reply"
                    yield _Loss(rule, "the NATed replies to", flows.describe(guests), remedy)
                    break
            elif first in inward and any(flows.translation(hooks, each) for each in outward):
                continue  # the outside does not know their addresses
            elif (
                (rule := _cutter(policy, first))
                and not flows.drops(hooks, [first])
                # A policy that provides for some of them by name has thought of them.
                and not any(_gets_through(policy, replace(first, address=each)) for each in hosts)
            ):
                is_reply = first.is_outgoing and not case.uses_iptables
                remedy = "reply" if is_reply else _to(guests, place)
                yield _Loss(rule, "traffic for", flows.describe(guests), remedy)
                break


def _of_nat_ports(case: Case, place: Surroundings, policy: Policy) -> Iterator[_Loss]:
    hooks = case.firewall.hooks
    ports = named((rule.condition for rule in policy.rules), fields.DPORT)
    for first in flows.to_nat_ports(place, hooks, ports):
        if (rule := _cutter(policy, first)) and flows.translation(hooks, first):
            remedy = f"tcp and dport == {first.port} and not syn"
            yield _Loss(rule, "connections to the NATed", f"port {first.port}", remedy)


def _cutter(policy: Policy, first: Probe) -> str | None:
    """The rule that drops what would pass if the exchange were this host's own."""
    for stranger in reversed(STRANGERS[first.address.version]):  # first the one on no list
        probes = _arriving(replace(first, peer=stranger))
        packet = partial(packet_of, reply=first.is_outgoing)
        own = (packet(each, established=each.state != "new") for each in probes)
        if (rule := dropper(policy, *map(packet, probes))) and not dropper(policy, *own):
            return rule
    return None


def _gets_through(policy: Policy, first: Probe) -> bool:
    peers = (replace(first, peer=each) for each in STRANGERS[first.address.version])
    return any(not dropper(policy, *map(packet_of, _arriving(each))) for each in peers)


def _arriving(first: Probe) -> list[Probe]:
    probes = flows.exchange(first)
    if first.is_outgoing:  # the answer, and then data
        return [probes[1], replace(probes[2], is_outgoing=False)]
    return [probes[0], probes[2]] if first.protocol == "tcp" else probes[:1]


def _to(guests: Guests, place: Surroundings) -> str:
    if not guests.is_bridged:
        return f"dst in {guests.network}"
    own = ", ".join(str(each.address) for each in place.addresses)
    return f"dst not in {{ {own} }}" if own else "dst in { THEIR ADDRESSES }"
