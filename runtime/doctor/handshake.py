"""Whether the firewall lets a connection through when conntrack never saw its SYN."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from xdpp.model.policy import NoTrack, Rule
from xdpp.rulesets.model import FLAGS, Hook
from xdpp.runtime.doctor.findings import Case
from xdpp.runtime.doctor.netfilter import Probe, Stop, stops
from xdpp.runtime.doctor.services import matches_syn
from xdpp.runtime.linux import netlink
from xdpp.runtime.linux.sockets import listeners
from xdpp.runtime.linux.sysctl import setting

_MOST_ADDRESSES = 8  # for each listener on a host that has many


class Service(NamedTuple):
    """A listener that may get cookies."""

    interface: str
    syn: Probe
    always_matches: bool
    is_untracked: bool | None  # by the policy; None if that depends on the client


class Breakage(NamedTuple):
    message: str
    fix: str
    is_certain: bool


def services(case: Case, rules: Sequence[Rule], notracks: Sequence[NoTrack]) -> Iterator[Service]:
    owners = {each.address: each.ifindex for each in netlink.addresses() if each.is_global}
    listening = set(listeners())
    for interface in case.interfaces:
        arrival = case.devices[interface.index].master or interface.index
        near = {i for i, device in case.devices.items() if arrival in (i, device.parent)}
        own = [address for address, index in owners.items() if index in near]
        for listener in sorted(listening, key=lambda each: (each.port, each.address.version)):
            reached = own if listener.address.is_unspecified else list(owners)
            for address in list(filter(listener.takes, reached))[:_MOST_ADDRESSES]:
                port = listener.port
                fired = [(r, matches_syn(r.condition, port, address)) for r in rules]
                if all(holds is False for _, holds in fired):
                    continue
                exempt = {matches_syn(each.condition, port, address) for each in notracks}
                device = case.devices[owners[address] if address in own else arrival].name
                is_surely_taken = listener.address.version == address.version and address in own
                yield Service(
                    interface.name,
                    Probe(device, address, port, FLAGS["syn"], "new"),
                    is_surely_taken and any(holds and not rule.meter for rule, holds in fired),
                    True if True in exempt else None if None in exempt else False,
                )


def breakage(hooks: Sequence[Hook], service: Service) -> Breakage | None:
    syn, port = service.syn, service.syn.port
    if plain := next(stops(hooks, syn), None):
        if plain.rule.action == "redirect":
            message = (
                f"port {port} is redirected by `{plain.rule.text}`, which a cookie's "
                "connection cannot follow"
            )
            fix = f"leave port {port} out of the `syncookie` rule"
            return Breakage(message, fix, plain.is_certain and service.is_untracked is False)
        return None  # the port is closed to strangers, with or without cookies
    untracked = _stops(hooks, syn, "untracked", "untracked")
    commands = dict.fromkeys(f"`{stop.acceptance}`" for stop in untracked)
    steps = [f"run {' and '.join(commands)}"] if commands else []
    if service.is_untracked:
        found, cause = untracked, "`notrack` leaves them untracked"
    else:
        is_loose = setting("netfilter/nf_conntrack_tcp_loose") != 0
        found = _stops(hooks, syn, *(("new", "established") if is_loose else ("invalid",) * 2))
        cause = "conntrack never sees their SYN"
        steps.insert(0, f"add `notrack if tcp and dport == {port}` to the policy")
    if not found:
        return None
    message = f"`{found[0].rule.text}` drops connections made by cookie to port {port}: {cause}"
    is_certain = found[0].is_certain and service.is_untracked is not None
    return Breakage(message, ", and ".join(steps), is_certain)


def _stops(hooks: Sequence[Hook], syn: Probe, ack_state: str, reply_state: str) -> list[Stop]:
    """Of the client's ACK and the server's data, which an ordinary connection would not meet."""
    found: list[Stop] = []
    for is_outgoing, state in ((False, ack_state), (True, reply_state)):
        ordinary = replace(syn, flags=FLAGS["ack"], state="established", is_outgoing=is_outgoing)
        if not any(stops(hooks, ordinary)):
            found += stops(hooks, replace(ordinary, state=state))
    return found
