"""Finds the SYNs that a `syncookie` rule matches and that no listener on this host answers."""

import socket
from collections.abc import Collection, Iterator
from dataclasses import replace

from xdpp.model import fields
from xdpp.model.policy import Rule
from xdpp.rulesets.model import Address, Hook
from xdpp.runtime.doctor import flows
from xdpp.runtime.doctor.findings import Case, Finding, listed
from xdpp.runtime.doctor.host import is_privileged
from xdpp.runtime.doctor.netfilter import Probe
from xdpp.runtime.doctor.samples import named, named_addresses
from xdpp.runtime.doctor.services import matches_syn
from xdpp.runtime.doctor.surroundings import Surroundings

_THERE = "turn on net.ipv4.tcp_syncookies where the server runs"


def served_elsewhere(
    case: Case, rule: Rule, listening: Collection[int]
) -> tuple[list[Finding], set[int]]:
    """Also returns the ports whose lack of a listener that explains."""
    hooks = case.firewall.hooks if is_privileged() else []
    ports = named([rule.condition], fields.DPORT) or [flows.USUAL_PORTS["tcp"]]
    findings, explained = [], set[int]()
    for place in case.surroundings:
        name = place.interface.name
        behind = [*_routed(place, hooks, rule, ports), *_bridged(case, place, rule, ports)]
        if hosts := behind or _foreign(place, rule, ports):
            own = ", ".join(str(each.address) for each in place.reachable)
            message = (
                f"rule {rule.name} cannot protect {listed(hosts)}: "
                "only a listener on this host gets cookies"
            )
            others = [port for port in ports if not _matches_own(place, rule, port)]
            narrowed = f"keep the rule to this host with `and dst in {{ {own} }}`"
            fix = f"{'remove the rule' if others == ports else narrowed}, and {_THERE}"
            findings.append(Finding("listener", "warning", message, fix, name))
            explained.update(others)
        # In XDP, a listener on a NATed port makes it worse, which the `conntrack` check reports.
        nated = {
            first.port: nat.rule
            for first in flows.to_nat_ports(place, hooks, ports)
            if _matches(rule, first) and (nat := flows.translation(hooks, first))
            if first.port not in listening or (case.uses_iptables and nat.rule.to.address)
        }
        for port, nat_rule in nated.items():
            message = (
                f"rule {rule.name} sends no cookies for port {port}: `{nat_rule.text}` NATs it"
            )
            fix = f"leave port {port} out of the rule, and {_THERE}"
            findings.append(Finding("listener", "warning", message, fix, name))
        explained.update(nated)
    return findings, explained


def _routed(place: Surroundings, hooks: list[Hook], rule: Rule, ports: list[int]) -> Iterator[str]:
    for guests in place.routed():
        syns = [flows.to_guest(place, guests, "tcp", port) for port in ports]
        if flows.translation(hooks, flows.outward(syns[0])):
            continue  # the outside does not know their addresses
        hosts = named_addresses([rule.condition], "dst", guests.network.version)
        hosts = [each for each in hosts if each in guests.network and not place.is_own(each)]
        syns += [replace(syn, address=each) for syn in syns for each in hosts]
        if any(_matches(rule, each) and not flows.drops(hooks, [each]) for each in syns):
            yield flows.describe(guests)


def _bridged(case: Case, place: Surroundings, rule: Rule, ports: list[int]) -> Iterator[str]:
    for guests in () if case.uses_iptables else place.bridged(in_netfilter=False):
        if any(_matches(rule, flows.to_guest(place, guests, "tcp", port)) for port in ports):
            yield flows.describe(guests)


def _foreign(place: Surroundings, rule: Rule, ports: list[int]) -> list[str]:
    """The addresses that the rule names, if none is this host's. Others may share its policy."""
    hosts = [each for n in (4, 6) for each in named_addresses([rule.condition], "dst", n)]
    if any(_matches_own(place, rule, port) for port in ports) or any(map(_can_listen_on, hosts)):
        return []
    return list(map(str, hosts))


def _matches(rule: Rule, probe: Probe) -> bool:
    is_tcp = probe.protocol == "tcp"
    return is_tcp and matches_syn(rule.condition, probe.port, probe.address) is not False


def _matches_own(place: Surroundings, rule: Rule, port: int) -> bool:
    return any(matches_syn(rule.condition, port, e.address) is not False for e in place.reachable)


def _can_listen_on(address: Address) -> bool:
    """That covers local routes too, and a standby that binds an address before it has it."""
    try:
        with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as handle:
            handle.bind((str(address), 0))
    except OSError:
        return False
    return True
