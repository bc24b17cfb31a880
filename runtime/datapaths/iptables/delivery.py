"""What a host would hand to netfilter for a captured frame."""

from xdpp.model.addresses import AddressSet
from xdpp.model.names import TCP
from xdpp.model.packet import PAYLOAD_REACH
from xdpp.model.prefix import Family, parse_range
from xdpp.reference import frames

NOT_IP = b"not IP"

_FAMILIES = {ethertype: family for family, ethertype in frames.ETHERTYPES.items()}
_LENGTH_AT = {Family.IPV4: slice(2, 4), Family.IPV6: slice(4, 6)}
_PROTO_AT = {Family.IPV4: slice(9, 10), Family.IPV6: slice(6, 7)}
_SOURCE_AT = {Family.IPV4: 12, Family.IPV6: 8}
_LONGEST_PACKET, _LONGEST_HEADERS = 65535 + 40, 120
_TEST_RANGES = "192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 198.18.0.0/15 2001:db8::/32"
_TEST_ADDRESSES = AddressSet.of(parse_range(each)[0] for each in _TEST_RANGES.split())


def as_received(frame: bytes) -> bytes | None:
    """For this host's MAC, untagged as by a VLAN device, and with the work of offloads done.

    None if no host would take it as far as IP.
    """
    ethertype, data = _untagged(frame)
    if ethertype is None or ethertype in frames.VLAN_TYPES:
        return None
    if ethertype not in _FAMILIES:
        return NOT_IP
    family, packet = _FAMILIES[ethertype], bytearray(data[:_LONGEST_PACKET])
    if packet[_LENGTH_AT[family]] == bytes(2) and packet[_PROTO_AT[family]] == bytes([TCP]):
        if len(packet) < _LONGEST_HEADERS + PAYLOAD_REACH:
            return None  # too short to be an offloaded segment
        packet[_LENGTH_AT[family]] = b"\xff\xff"
        packet = packet.ljust(_LONGEST_PACKET, b"\0")
    if family is Family.IPV4 and len(packet) >= 20:
        packet[10:12] = bytes(2)
        packet[10:12] = frames.checksum(bytes(packet[: (packet[0] & 15) * 4]))
    return bytes(12) + ethertype.to_bytes(2) + packet


def ends(frame: bytes) -> tuple[bool, tuple[str, int], tuple[str, int]] | None:
    """Whether it is TCP, and its local and remote ends. None if no socket could have them."""
    try:
        packet = frames.decode(frame)
    except frames.MalformedFrame:
        return None
    if packet is None or not packet.sport or not packet.dport:
        return None
    local, remote = map(packet.family.format, (packet.dst, packet.src))
    return packet.proto == TCP, (local, packet.dport), (remote, packet.sport)


def has_test_addresses(frame: bytes) -> bool:
    """A frame that is not IP, or too short to hold both addresses, is for nobody."""
    ethertype, data = _untagged(frame)
    if ethertype not in _FAMILIES:
        return True
    family = _FAMILIES[ethertype]
    start, size = _SOURCE_AT[family], family.bits // 8
    addresses = (int.from_bytes(data[at : at + size]) for at in (start, start + size))
    return len(data) < start + 2 * size or all(a in _TEST_ADDRESSES[family] for a in addresses)


def _untagged(frame: bytes) -> tuple[int | None, bytes]:
    start = 12
    for _ in range(frames.MAX_VLAN_TAGS):
        start += 4 * (int.from_bytes(frame[start : start + 2]) in frames.VLAN_TYPES)
    if len(frame) < start + 2:
        return None, b""
    return int.from_bytes(frame[start : start + 2]), frame[start + 2 :]
