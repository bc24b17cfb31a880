"""Devices to make in the guest, and frames to send to them."""

import struct

from tests.drivers.machine import PEER4, PEER6, SERVICE4, SERVICE6
from tests.support.network import HOST4, HOST6, HOST_MAC, endpoint, frame_of
from xdpp.reference.frames import checksum

BLOCK = "rule block: drop if src in 198.18.9.0/24"
COOKIES = "rule web: syncookie always if tcp and dport == 80"
BALANCE = f"""
set web = {{ {PEER4}, {PEER6} }}
rule web: balance web if dst in {{ {SERVICE4}, {SERVICE6} }}
"""
BOND = (
    f"link add bond0 address {HOST_MAC} type bond mode active-backup",
    "link set eth0 master bond0",
    "link set eth1 master bond0",
    "link set bond0 up",
)
HOSTS = {4: HOST4, 6: HOST6}
FORGED = {4: "198.18.0.1", 6: "2001:db8:1::f"}
FORWARDING = {"ipv4/ip_forward": 1, "ipv6/conf/all/forwarding": 1}
SYN, ACK = 2, 16
LAST = frame_of(f"udp 198.18.0.2:1 > {HOST4}:1 length 46")  # ends what a test has sent


def vlan_on(parent):
    return f"link add link {parent} name vlan7 type vlan id 7"


def tagged(frame):
    return frame[:12] + b"\x81\x00\x00\x07" + frame[12:]


def untagged(frame):
    return frame[:12] + frame[16:] if frame[12:14] == b"\x81\x00" else frame


def padded(text):
    """As long as Ethernet needs, so that nothing on the way pads it."""
    return frame_of(text).ljust(60, b"\0")


def segment(family, flags, sequence, acknowledged=0, data=b""):
    """To port 80, with a right checksum."""
    ends = f"{endpoint(FORGED[family], 4000)} > {endpoint(HOSTS[family], 80)}"
    header = struct.pack("!HHIIBBH", 4000, 80, sequence, acknowledged, 5 << 4, flags, 65535)
    size = 20 + len(data)
    front = frame_of(f"tcp {ends} length {(20 if family == 4 else 40) + size}")[:-size]
    pseudo = front[-8 if family == 4 else -32 :] + struct.pack("!HH", 6, size)
    return front + header + checksum(pseudo + header + bytes(4) + data) + bytes(2) + data


def syn_ack_in(frame):
    """Its sequence and acknowledgement numbers, if it is one from port 80."""
    plain = untagged(frame)
    header = plain[34 if plain[12:14] == b"\x08\x00" else 54 :]
    is_one = header[:4] == struct.pack("!HH", 80, 4000) and header[13] == SYN | ACK
    return struct.unpack_from("!4xII", header) if is_one else None
