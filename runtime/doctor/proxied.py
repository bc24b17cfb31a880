"""The servers that a `synproxy` rule stands before, each as a client's SYN to it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from xdpp.model import fields
from xdpp.model.policy import Rule
from xdpp.reference.interpreter import Interpreter
from xdpp.rulesets.model import Address
from xdpp.runtime.doctor import flows
from xdpp.runtime.doctor.findings import Case
from xdpp.runtime.doctor.netfilter import Probe, Stop
from xdpp.runtime.doctor.samples import STRANGERS, named, named_addresses, packet_of
from xdpp.runtime.doctor.services import matches_syn
from xdpp.runtime.doctor.surroundings import Surroundings
from xdpp.runtime.linux import netlink


class Server(NamedTuple):
    syn: Probe
    nat: Stop | None = None  # that publishes it
    is_hidden: bool = False  # masqueraded, so only a neighbour could send to it
    is_reached: bool = True  # whether some client was found that the rule decides

    def __str__(self) -> str:
        return f"port {self.syn.port} of {self.syn.address}"


def servers(case: Case, place: Surroundings, rule: Rule) -> Iterator[Server]:
    hooks = case.firewall.hooks
    ports = named([rule.condition], fields.DPORT) or [flows.USUAL_PORTS["tcp"]]
    listeners = list(flows.to_listeners(place))
    own = dict.fromkeys([*listeners, *flows.to_nat_ports(place, hooks, ports)])
    for first in (*own, *_routed(case, place, rule, ports)):
        if (
            first.protocol != "tcp"
            or matches_syn(rule.condition, first.port, first.address) is False
        ):
            continue
        client = _client(case, rule, first)
        syn = replace(first, peer=client or STRANGERS[first.address.version][0], is_trusted=False)
        if nat := flows.translation(hooks, syn):
            yield Server(syn, nat, is_reached=bool(client))
        elif first.onward or first in listeners:
            is_hidden = bool(syn.onward and flows.translation(hooks, flows.outward(syn)))
            yield Server(syn, None, is_hidden, bool(client))


def device_towards(case: Case, address: Address | None) -> str:
    """Empty for this host's own address, and where there is no route."""
    index = netlink.device_towards(address) if address else None
    name = case.devices[index].name if index else ""
    return "" if name == "lo" else name


def _routed(case: Case, place: Surroundings, rule: Rule, ports: list[int]) -> Iterator[Probe]:
    for guests in place.routed():
        yield from (flows.to_guest(place, guests, "tcp", port) for port in ports)
    for address in (each for n in (4, 6) for each in named_addresses([rule.condition], "dst", n)):
        if onward := device_towards(case, address):
            device = place.entrance(address.version) or place.arrival
            yield from (flows.opening(device, address, "tcp", port, onward) for port in ports)


def _client(case: Case, rule: Rule, syn: Probe) -> Address | None:
    """One whose SYN gets as far as the rule: a stranger, unless it is only for some sources."""
    version, rules = syn.address.version, case.policy.rules
    conditions = [rule.condition, *(each.condition for each in rules[: rules.index(rule)])]
    for each in (*STRANGERS[version], *named_addresses(conditions, "src", version)):
        if Interpreter(case.policy).run(packet_of(replace(syn, peer=each))).rule == rule.name:
            return each
    return None
