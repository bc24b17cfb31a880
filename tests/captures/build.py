"""Writes captures byte by byte, independently of the reader."""

import io
import struct

from xdpp.captures import read_capture

IPV4 = bytes.fromhex("4500001c 00010000 40110000 c0000201 c0000202 0fa00035 00080000")
IPV6 = bytes.fromhex(f"60000000 0008 11 40 20010db8{1:024x} 20010db8{2:024x} 0fa00035 00080000")
ETHERNET = bytes(12) + b"\x08\x00" + IPV4


def pcap(*packets, link=1, order="<", magic=0xA1B2C3D4, snap=65535):
    records = (
        struct.pack(f"{order}4I", 7, 5, len(data[:snap]), len(data))
        + bytes(8 if magic == 0xA1B2CD34 else 0)
        + data[:snap]
        for data in packets
    )
    return struct.pack(f"{order}IHH8xII", magic, 2, 4, snap, link) + b"".join(records)


def block(kind, body, order="<"):
    length = struct.pack(f"{order}I", len(padded(body)) + 12)
    return struct.pack(f"{order}I", kind) + length + padded(body) + length


def section(order="<"):
    return block(0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1), order)


def interface(link=1, options=(), order="<", snap=0):
    return block(1, struct.pack(f"{order}H2xI", link, snap) + packed(options, order), order)


def packet(data, number=0, ticks=0, options=(), order="<"):
    start = struct.pack(f"{order}5I", number, *divmod(ticks, 2**32), len(data), len(data))
    return block(6, start + padded(data) + packed(options, order), order)


def packed(options, order):
    return b"".join(
        struct.pack(f"{order}HH", code, len(value)) + padded(value) for code, value in options
    )


def padded(data):
    return data + bytes(-len(data) % 4)


def read(data):
    """The frames, and the warnings."""
    warnings = []
    return list(read_capture(io.BytesIO(data), warnings.append)), warnings


SAMPLES = [
    pcap(ETHERNET, ETHERNET),
    pcap(bytes(14) + b"\x86\xdd" + IPV6, link=113, order=">", magic=0xA1B23C4D),
    section()
    + interface(options=[(9, b"\x09"), (13, b"\x04"), (14, bytes(8))])
    + interface(101)
    + packet(ETHERNET + bytes(4), options=[(2, bytes(4))])
    + packet(IPV6, 1)
    + block(3, struct.pack("<I", len(ETHERNET)) + ETHERNET),
]
