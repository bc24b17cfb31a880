import gzip
import io
import struct
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings, strategies as st

from tests.captures.build import (
    ETHERNET,
    IPV4,
    IPV6,
    SAMPLES,
    block,
    interface,
    packet,
    pcap,
    read,
    section,
)
from xdpp.captures import CapturedFrame, CaptureError, read_capture
from xdpp.reference.frames import decode


class Trickle(io.RawIOBase):
    """A pipe that cannot seek, and gives three bytes at a time."""

    def __init__(self, data):
        self.rest = io.BytesIO(data)

    def read(self, size):
        return self.rest.read(min(size, 3))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("magic", "tick"), [(0xA1B2C3D4, 1000), (0xA1B23C4D, 1), (0xA1B2CD34, 1000)]
)
def test_pcap_variants(order, magic, tick):
    frame = CapturedFrame(7 * 10**9 + 5 * tick, ETHERNET, len(ETHERNET))
    assert read(pcap(ETHERNET, ETHERNET, order=order, magic=magic)) == ([frame, frame], [])


@pytest.mark.parametrize(
    ("link", "header", "ip"),
    [
        (0, b"\2\0\0\0", IPV4),
        (0, b"\0\0\0\x1e", IPV6),
        (108, b"\0\0\0\x18", IPV6),
        (101, b"", IPV4),
        (101, b"", IPV6),
        (228, b"", IPV4),
        (229, b"", IPV6),
        (113, bytes(14) + b"\x08\x00", IPV4),
        (276, b"\x86\xdd" + bytes(18), IPV6),
    ],
)
def test_link_types_become_ethernet(link, header, ip):
    [whole], _ = read(pcap(header + ip, link=link))
    [cut], _ = read(pcap(header + ip, link=link, snap=len(header) + 10))
    assert (whole.data[14:], decode(whole.data).dport) == (ip, 53)
    assert cut.data == whole.data[:24]
    assert cut.wire_length == whole.wire_length == len(whole.data)


def test_a_cut_link_header_gives_a_cut_ethernet_header():
    [frame], _ = read(pcap(bytes(16) + IPV4, link=113, snap=10))
    assert len(frame.data) < 14 < frame.wire_length


def test_an_unknown_address_family_is_not_ip():
    [frame], _ = read(pcap(b"\7\0\0\0" + IPV4, link=0))
    assert decode(frame.data) is None


@pytest.mark.parametrize(
    "capture",
    [
        pcap(ETHERNET + b"FCS!", link=0x24000001),
        pcap(ETHERNET + b"FCS!", link=0x24000001, snap=len(ETHERNET) + 1),
        section() + interface(options=[(13, b"\x04")]) + packet(ETHERNET + b"FCS!"),
        section() + interface(options=[(13, b"\x20")]) + packet(ETHERNET + b"FCS!"),
        section() + interface() + packet(ETHERNET + b"FCS!", options=[(2, b"\x80\0\0\0")]),
    ],
    ids=["pcap", "snapped", "interface bytes", "interface bits", "packet flags"],
)
def test_a_frame_check_sequence_is_stripped(capture):
    [frame], _ = read(capture)
    assert (frame.data, frame.wire_length) == (ETHERNET, len(ETHERNET))


def test_each_section_and_interface_has_its_own_link_and_clock():
    frames, _ = read(
        section()
        + interface()
        + interface(101, [(9, b"\x09"), (14, struct.pack("<q", 100))])
        + interface(253)
        + packet(IPV6, 1, ticks=2**32 + 1)
        + block(0xBAD, bytes(100_000))
        + packet(ETHERNET, 0, ticks=3)
        + section(">")
        + interface(228, [(9, b"\x8a")], ">")
        + packet(IPV4, 0, ticks=512, order=">")
    )
    assert [frame.time for frame in frames] == [100 * 10**9 + 2**32 + 1, 3000, 500_000_000]
    assert [frame.data[14:] for frame in frames] == [IPV6, IPV4, IPV4]


def test_old_and_simple_packet_blocks():
    old = block(2, struct.pack("<HH4I", 0, 9, 0, 4, 42, 42) + ETHERNET)
    simple = block(3, struct.pack("<I", 42) + ETHERNET[:30])
    frames, _ = read(section() + interface(snap=30) + old + simple)
    assert frames == [(4000, ETHERNET, 42), (4000, ETHERNET[:30], 42)]


@pytest.mark.parametrize("capture", SAMPLES, ids=range(len(SAMPLES)))
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_pipes_and_gzip(capture, pack):
    assert list(read_capture(Trickle(pack(capture)), pytest.fail)) == read(capture)[0]


@pytest.mark.parametrize(
    "capture",
    [pcap(ETHERNET, ETHERNET), section() + interface() + 2 * packet(ETHERNET)],
    ids=["pcap", "pcapng"],
)
def test_a_cut_anywhere_in_a_packet_keeps_those_before(capture):
    for lost in range(1, 58):
        frames, warnings = read(capture[:-lost])
        assert (len(frames), warnings) == (1, ["the capture is cut off after 1 whole packet"])


def test_cut_off_gzip_keeps_the_frames_so_far():
    frames, warnings = read(gzip.compress(pcap(*[ETHERNET] * 100), 0)[:-30])
    assert (len(frames), len(warnings)) == (99, 1)


@pytest.mark.parametrize(
    ("capture", "cause"),
    [
        (b"", "empty"),
        (b"12:00:00 IP 192.0.2.1 > 192.0.2.2", "not a pcap"),
        (b"\x28\xb5\x2f\xfd" + bytes(30), "zstd"),
        (pcap()[:10], "inside its header"),
        (gzip.compress(pcap())[:12], "inside its header"),
        (gzip.compress(pcap())[:-8] + bytes(8), "gzip"),
        (pcap(link=253), "netlink"),
        (pcap() + b"\xff" * 16, "4,294,967,295 bytes"),
        (section() + interface(127) + packet(b""), "radiotap"),
        (section() + packet(ETHERNET), "interface 0"),
        (section() + interface() + section() + packet(ETHERNET), "interface 0"),
        (section() + struct.pack("<II", 6, 8), "8 bytes"),
        (section() + interface()[:-4] + bytes(4), "two lengths"),
        (section() + block(1, b""), "too short"),
        (section() + interface() + block(6, struct.pack("<5I", 0, 0, 0, 9, 9)), "than its block"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(capture, cause):
    with pytest.raises(CaptureError, match=cause) as refusal:
        read(capture)
    assert refusal.value.hint


def test_memory_is_constant():
    stream = io.BytesIO(gzip.compress(pcap(*[bytes(9000)] * 2000), 1))
    tracemalloc.start()
    count = sum(1 for _ in read_capture(stream, pytest.fail))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < 1_000_000


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(SAMPLES + [gzip.compress(sample, mtime=0) for sample in SAMPLES]),
    st.lists(st.tuples(st.integers(0, 400), st.binary(min_size=1, max_size=4)), max_size=4),
)
def test_damage_gives_frames_or_a_refusal(capture, edits):
    data = bytearray(capture)
    for place, patch in edits:
        data[place % len(data) : place % len(data) + len(patch)] = patch
    with suppress(CaptureError):
        assert all(len(frame.data) <= frame.wire_length for frame in read(bytes(data))[0])
