"""Floods the host with the smallest frames, from forged sources."""

import os
import struct
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path
from random import Random
from socket import IPPROTO_TCP, IPPROTO_UDP

from bench.flood.testbed import CLIENT_MAC, FORGED, HOST, HOST_MAC, Testbed
from xdpp.compiler.backends.xdp.clang import find_clang
from xdpp.reference.frames import checksum

FLAT_OUT = 5_000_000  # frames a second: more than one core can send, and still a bound

FRAME_BYTES = 60
_ETHERNET = bytes.fromhex(f"{HOST_MAC}{CLIENT_MAC}0800".replace(":", ""))
_DESTINATION = IPv4Address(HOST).packed


@dataclass(frozen=True)
class Sent:
    offered: int
    refused: int  # by the host's full ring

    @property
    def delivered(self) -> int:
        return self.offered - self.refused


class Sender:
    def __init__(self, folder: Path, frames: Iterable[bytes], size: int = FRAME_BYTES) -> None:
        self._size = size
        self.program, self._frames = folder / "sender", folder / "frames"
        source = Path(__file__).with_name("sender.c")
        subprocess.run([find_clang(), "-O2", "-Wall", source, "-o", self.program], check=True)
        self._frames.write_bytes(b"".join(frames))

    def start(self, bed: Testbed, rate: int, seconds: float) -> subprocess.Popen[bytes]:
        command = [str(self.program), bed.client.device, str(rate), str(seconds), str(self._size)]
        with bed.client.entered(), self._frames.open("rb") as frames:
            process = subprocess.Popen(command, stdin=frames, stdout=subprocess.PIPE)
        # Legitimate clients share its core, and must never wait for it.
        os.sched_setscheduler(process.pid, os.SCHED_IDLE, os.sched_param(0))
        return process

    def finish(self, process: subprocess.Popen[bytes]) -> Sent:
        counts, _ = process.communicate()
        if process.returncode != 0:
            raise SystemExit("the sender failed")
        return Sent(*map(int, counts.split()))


def forged_sources(count: int = FORGED.num_addresses) -> list[IPv4Address]:
    """All different, and in no order."""
    return [FORGED[index] for index in Random(0).sample(range(FORGED.num_addresses), count)]


def udp_frame(source: IPv4Address) -> bytes:
    """To a port where nothing listens."""
    return _frame(source, IPPROTO_UDP, struct.pack("!HHHH18x", _port_of(source), 9, 26, 0))


def text_frame(source: IPv4Address, text: bytes) -> bytes:
    return _frame(source, IPPROTO_UDP, struct.pack("!HHH2x", 5060, 5060, 8 + len(text)) + text)


def syn_frame(source: IPv4Address) -> bytes:
    """To port 80, with an MSS of 1460."""
    segment = struct.pack("!HHI4xBBH4x", _port_of(source), 80, int(source), 6 << 4, 2, 64240)
    segment += struct.pack("!BBH", 2, 4, 1460)
    pseudo_header = source.packed + _DESTINATION + struct.pack("!HH", IPPROTO_TCP, len(segment))
    total = checksum(pseudo_header + segment)
    return _frame(source, IPPROTO_TCP, segment[:16] + total + segment[18:])


def _port_of(source: IPv4Address) -> int:
    return 1024 + int(source) % 60_000


def _frame(source: IPv4Address, protocol: int, payload: bytes) -> bytes:
    start = struct.pack("!BxH4xBB", 0x45, 20 + len(payload), 64, protocol)
    addresses = source.packed + _DESTINATION
    header = start + checksum(start + addresses) + addresses
    return (_ETHERNET + header + payload).ljust(FRAME_BYTES, b"\0")
