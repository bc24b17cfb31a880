"""Runs an SSH connection's packets through a policy, to see if the operator would be cut off."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from xdpp.commands.apply.ssh import Connection
from xdpp.commands.interpreting import Sets, interpreter_with
from xdpp.model.conditions import In, conjuncts
from xdpp.model.names import ACK, ICMP6, PSH, SYN, TCP
from xdpp.model.packet import PAYLOAD_REACH, Fragment, Packet, header_length
from xdpp.model.policy import Policy, Rule, Verdict
from xdpp.model.prefix import Family
from xdpp.model.printer import format_packet

_TTLS = (54, 64, 117)  # Unix some hops away, or on the link; and Windows
_FULL_SIZE, _TIMESTAMPS = 1500, 12
_WINDOW = 502
_OPENINGS = {32768: 64240, 49152: 65535, 60999: 29200}  # a port, and the window of a usual SYN
_NEIGHBOUR_TYPES = (135, 136)
_LINK_LOCAL = 0xFE80 << 112 | 1


def lockout(policy: Policy, sets: Sets, ssh: Connection) -> str | None:
    """What would be lost, with a packet that shows it. Meters start empty."""
    bearing: dict[int, Policy] = {}  # by protocol
    for what, packets in (each for ttl in _TTLS for each in _conversations(ssh, ttl)):
        if (first := packets[0]).proto not in bearing:
            rules = (rule for rule in policy.rules if not _is_for_others(rule, first))
            bearing[first.proto] = replace(policy, rules=tuple(rules))
        interpreter = interpreter_with(bearing[first.proto], sets, first)
        for packet in packets:
            outcome = interpreter.run(packet)
            if outcome.verdict is not Verdict.PASS:
                shown = format_packet(packet)
                return f"{what}\n  {shown} => {outcome.verdict} by {outcome.rule}"
    return None


def _is_for_others(rule: Rule, packet: Packet) -> bool:
    """Whether the packet fails it on what all those of its protocol below have in common."""
    return any(
        (value := test.field.read(packet)) is None or value not in test.values
        for test in conjuncts(rule.condition)
        if isinstance(test, In) and test.field.name in ("src", "dst", "proto", "dport")
    )


def _conversations(ssh: Connection, ttl: int) -> Iterator[tuple[str, list[Packet]]]:
    headers = header_length(ssh.family, TCP, Fragment.WHOLE, has_mss=False) + _TIMESTAMPS
    ack = Packet(
        *(ssh.family, ssh.client, ssh.server, TCP, headers, ttl),
        sport=ssh.client_port,
        dport=ssh.server_port,
        tcp_flags=ACK,
        established=True,
        tcp_window=_WINDOW,
        options=_TIMESTAMPS,
        vlan=ssh.vlan,
    )

    def data(payload: bytes) -> Packet:
        length = headers + len(payload)
        return replace(ack, tcp_flags=PSH | ACK, length=length, payload=payload[:PAYLOAD_REACH])

    bulk = Random(0).randbytes(_FULL_SIZE - headers)  # as if encrypted
    yield "this SSH connection", [ack, data(bulk[:36])]
    for port, window in _OPENINGS.items():
        syn = replace(ack, tcp_flags=SYN, tcp_mss=1460, length=headers + 8, established=False)
        syn = replace(syn, tcp_window=window, options=_TIMESTAMPS + 4)
        opening = [syn, ack, data(b"SSH-2.0-OpenSSH\r\n"), data(bulk)]
        yield "a new SSH connection like this one", [replace(p, sport=port) for p in opening]
    for kind in _NEIGHBOUR_TYPES if ssh.family is Family.IPV6 else ():
        ends = ssh.family, _LINK_LOCAL, ssh.server
        probe = Packet(*ends, ICMP6, 72, 255, icmp_type=kind, icmp_code=0, vlan=ssh.vlan)
        yield "the neighbour discovery that this SSH connection needs", [probe]
