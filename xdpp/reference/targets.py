"""Which CPU, interface or backend a packet goes to."""

import struct
from ipaddress import ip_address
from typing import assert_never

from xdpp.model import policy as model
from xdpp.model.names import ICMP6_ERRORS, ICMP_ERRORS, TCP, UDP
from xdpp.model.packet import Packet
from xdpp.model.prefix import Family
from xdpp.model.spreading import SLOTS, Flow, maglev_table
from xdpp.reference.frames import ETHERTYPES, FRAGMENT_HEADER, VLAN_TYPES, split
from xdpp.reference.tunnels import LARGEST_MTU, STAND_IN_SOURCES, outer_headers

_ERRORS = {Family.IPV4: ICMP_ERRORS, Family.IPV6: ICMP6_ERRORS}
_ICMP_HEADER = 8


def target_of(action: model.Action, packet: Packet, frame: bytes | None) -> str | None:
    """None where there is none, and by turn, where it depends on which CPU got the packet."""
    match action:
        case model.Steer(cpus, model.Spread.FLOW):
            return f"cpu {cpus[flow_of(packet, frame).pick(len(cpus))]}"
        case model.Steer(cpus, model.Spread.SRC):
            return f"cpu {cpus[Flow(packet.family, packet.src).pick(len(cpus))]}"
        case model.Redirect(interface):
            return interface
        case model.Balance():
            pool = action.pool(packet.family)
            return pool[maglev_table(pool)[flow_of(packet, frame).pick(SLOTS)]]
        case model.Decide() | model.Count() | model.Remember() | model.Steer():
            return None
        case model.SynCookie() | model.SynProxy():
            return None  # the handshake is the host's, and no part of the verdict
    assert_never(action)


def wrapped(action: model.Action, packet: Packet, frame: bytes | None) -> bytes | None:
    """The frame that a replay sends, after its MACs. None if it is not wrapped, or cannot be."""
    if not (isinstance(action, model.Balance) and action.tunnel and frame):
        return None
    outer, backend = action.pool_family(packet.family), target_of(action, packet, frame)
    if packet.length + action.tunnel.overhead(outer) > LARGEST_MTU:
        return None
    start = next(n for n in (14, 18, 22) if int.from_bytes(frame[n - 2 : n]) not in VLAN_TYPES)
    ends = (ip_address(str(each)).packed for each in (STAND_IN_SOURCES[outer], backend))
    inner, flow_hash = frame[start : start + packet.length], flow_of(packet, frame).hash()
    headers = outer_headers(action.tunnel, inner, packet.length, flow_hash, *ends)
    return ETHERTYPES[outer].to_bytes(2) + headers + frame[start:]


def flow_of(packet: Packet, frame: bytes | None) -> Flow:
    """Only a frame has the packet that an ICMP error quotes."""
    addresses = Flow(packet.family, packet.src, packet.dst)
    if packet.fragment:
        return addresses
    if packet.icmp_type in _ERRORS[packet.family] and frame and (parts := split(frame)):
        return _answered_by(packet.family, parts[1][_ICMP_HEADER:]) or addresses
    return addresses._replace(sport=packet.sport or 0, dport=packet.dport or 0)


def _answered_by(family: Family, reply: bytes) -> Flow | None:
    """The flow that the start of a reply belongs to."""
    if len(reply) < (20 if family is Family.IPV4 else 40) or reply[0] >> 4 != family:
        return None
    if family is Family.IPV4:
        is_later = int.from_bytes(reply[6:8]) & 0x1FFF
        src, dst, proto = reply[12:16], reply[16:20], reply[9]
        rest = b"" if is_later else reply[(reply[0] & 15) * 4 :]
    else:
        src, dst, proto, rest = reply[8:24], reply[24:40], reply[6], reply[40:]
        if proto == FRAGMENT_HEADER and rest and int.from_bytes(rest[2:4]) < 8:
            proto, rest = rest[0], rest[8:]
    has_ports = proto in (TCP, UDP) and len(rest) >= 4
    sport, dport = struct.unpack_from("!HH", rest) if has_ports else (0, 0)
    return Flow(family, int.from_bytes(dst), int.from_bytes(src), dport, sport)
