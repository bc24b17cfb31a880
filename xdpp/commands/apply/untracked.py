"""Follows an SSH connection through the host's firewall, to see if it would be cut off
for want of a conntrack entry."""

from collections.abc import Iterator
from dataclasses import replace

from xdpp.commands.apply.ssh import Connection
from xdpp.model.policy import Policy
from xdpp.rulesets.model import Hook
from xdpp.runtime.doctor import flows
from xdpp.runtime.doctor.netfilter import Probe
from xdpp.runtime.doctor.notrack import Breakage, Untracked
from xdpp.runtime.doctor.rulesets import read_ruleset
from xdpp.runtime.doctor.surroundings import Surroundings
from xdpp.runtime.doctor.synproxy import proxy_for
from xdpp.runtime.linux import conntrack
from xdpp.runtime.linux.interfaces import Interface, all_devices


def untracked_lockout(
    policy: Policy, interfaces: list[Interface], ssh: Connection
) -> tuple[str, str] | None:
    """What would be lost, with the rule to blame; and what mends it."""
    hooks, devices = read_ruleset().hooks, all_devices()
    for place in (Surroundings(interface, devices) for interface in interfaces):
        for what, broken in _breakages(Untracked(policy, place, hooks), place, hooks, ssh):
            if broken:
                cause = f"`notrack` keeps it out of conntrack, and {broken.cause}"
                return f"{what}\n  {cause}", broken.fix
    return None


def proxied_lockout(policy: Policy, ssh: Connection) -> str | None:
    client, server = ssh.addresses
    this = replace(
        flows.opening("", server, "tcp", ssh.server_port), peer=client, peer_port=ssh.client_port
    )
    if not proxy_for(policy, this):
        return None
    if any(each.client == (client, ssh.client_port) for each in conntrack.connections()):
        return None
    return "this SSH connection\n  conntrack does not know it, so `synproxy` takes it for forged"


def _breakages(
    judge: Untracked, place: Surroundings, hooks: list[Hook], ssh: Connection
) -> Iterator[tuple[str, Breakage | None]]:
    client, server = ssh.addresses
    device = next((e.device for e in place.addresses if e.address == server), place.arrival)
    new = replace(flows.opening(device, server, "tcp", ssh.server_port), peer=client)
    # It is open, so some rule lets it in, even if that is one that cannot be judged.
    this = replace(new, peer_port=ssh.client_port, is_trusted=True)
    if judge.covers(this):
        yield "this SSH connection", judge.refusal(this, flows.exchange(this)[1:])
    yield "a new SSH connection like this one", judge.breakage(new)
    for first in _redirected_to(new, place, hooks):
        yield f"SSH by way of port {first.port}", judge.breakage(first)


def _redirected_to(ssh: Probe, place: Surroundings, hooks: list[Hook]) -> Iterator[Probe]:
    """sshd knows only the address and the port that NAT has written."""
    for first in (replace(each, peer=ssh.peer) for each in flows.to_nat_ports(place, hooks)):
        if (first.protocol, first.address.version) == ("tcp", ssh.address.version):
            nat = flows.translation(hooks, first)
            to = nat and (nat.rule.to.address or ssh.address, nat.rule.to.port or first.port)
            if to == (ssh.address, ssh.port):
                yield first
