"""Frames for a packet: plain, with tags, options and extension headers, or damaged."""

from random import Random

from hypothesis import strategies as st

from xdpp.commands.verify.packets import random_packet
from xdpp.model.packet import Packet, header_length
from xdpp.model.policy import Policy
from xdpp.model.prefix import Family
from xdpp.reference.frames import FRAGMENT_HEADER, VLAN_TYPES, encode

_NETWORK = 14  # where the IP header starts, before any tag is added
_BYTES = [0, 1, 6, 44, 0x44, 0x4F, 0x60, 255]
_WORDS = [0, 1, 2, 7, 8, 19, 20, 27, 28, 39, 0x0806, 0x2001, 0x4000, 0xFFFF]
_TCP_OPTIONS = [
    *(b"\x01", b"\x00", b"\x02\x04\x02\x18", b"\x02\x04\x00\x01", b"\x02\x03\x05", b"\x04\x02"),
    *(b"\x08\x0a" + bytes(8), b"\x03\x03\x07", b"\x09\x00", b"\x09\x01", b"\x09\x30", b"\x02"),
]


def frames(policy: Policy) -> st.SearchStrategy[bytes]:
    """Frames near the policy's boundaries, malformed ones too."""
    return st.randoms(use_true_random=False).map(lambda random: random_frame(policy, random))


def random_frame(policy: Policy, random: Random) -> bytes:
    frame = varied_frame(random_packet(policy, random), random)
    return _damage(bytearray(frame), random) if random.randint(0, 3) == 3 else frame


def varied_frame(packet: Packet, random: Random) -> bytes:
    """Options and extension headers add to `length`, and TCP options may bring an MSS."""
    frame = bytearray(encode(packet.having("vlan", None)))
    if packet.length < 20_000 and random.randint(0, 2) == 2:
        if packet.tcp_flags is not None and not packet.options and random.randint(0, 1):
            _add_tcp_options(frame, packet, random)
        elif packet.family is Family.IPV4:
            words = random.choice([1, 2, 10])
            _insert(frame, packet.family, _NETWORK + 20, b"\x01" * 4 * words)
            frame[_NETWORK] += words
        else:
            for _ in range(random.choice([1, 1, 2, 3, 7, 8, 9])):
                _add_extension_header(frame, random)
    tags = random.choice([0, 0, 0, 0, 1, 2])
    for _ in range(tags if packet.vlan is None else tags % 2):
        _add_tag(frame, random)
    if packet.vlan is not None:  # with some priority
        _add_tag(frame, random, random.choice([0, 0xF000]) | packet.vlan)
    return bytes(frame) + b"a" * random.choice([0, 0, 0, 1, 300])  # padding, which is never read


def _add_tag(frame: bytearray, random: Random, tag: int = 7) -> None:
    frame[12:12] = random.choice(VLAN_TYPES).to_bytes(2) + tag.to_bytes(2)


def _add_tcp_options(frame: bytearray, packet: Packet, random: Random) -> None:
    options = b"".join(random.choice(_TCP_OPTIONS) for _ in range(random.randint(1, 4)))[:36]
    options = options.rjust(-(-len(options) // 4) * 4, b"\x01")
    end = _NETWORK + header_length(packet.family, packet.proto, packet.fragment, has_mss=False)
    _insert(frame, packet.family, end, options)
    frame[end - 8] += len(options) << 2


def _add_extension_header(frame: bytearray, random: Random) -> None:
    """A long one pushes the headers after it past the first buffer of a jumbo frame."""
    kind = random.choice([60, 0, 43, FRAGMENT_HEADER])
    more_words = 0 if kind == FRAGMENT_HEADER else random.choice([0, 0, 1, 255])
    header = bytes([frame[_NETWORK + 6], more_words]).ljust(8 + 8 * more_words, b"\0")
    _insert(frame, Family.IPV6, _NETWORK + 40, header)
    frame[_NETWORK + 6] = kind


def _insert(frame: bytearray, family: Family, offset: int, data: bytes) -> None:
    frame[offset:offset] = data
    at = _NETWORK + (2 if family is Family.IPV4 else 4)
    frame[at : at + 2] = (int.from_bytes(frame[at : at + 2]) + len(data)).to_bytes(2)


def _damage(frame: bytearray, random: Random) -> bytes:
    headers = min(len(frame), 100)
    match random.choice(["cut", "cut", "trim", "byte", "byte", "word", "word", "tags"]):
        case "cut":
            del frame[random.randrange(headers) :]
        case "trim":
            del frame[-random.randint(1, 4) :]
        case "byte":
            frame[random.randrange(12, headers)] = random.choice(_BYTES)
        case "word":  # the EtherType, a length or a fragment offset
            offset = random.choice([12, 16, 18, 20])
            frame[offset : offset + 2] = random.choice(_WORDS).to_bytes(2)
        case "tags":
            for _ in range(random.randint(1, 3)):
                _add_tag(frame, random)
    return bytes(frame)
