"""Receives the packets that NFLOG rules copy."""

import errno
import select
import socket
import struct
import time
from typing import NamedTuple

from xdpp.common.errors import XdppError
from xdpp.runtime.linux import netlink

_NETFILTER, _CONFIGURE = 12, 0x401
_COMMAND, _MODE, _QUEUE_LENGTH = 1, 2, 5
_BIND, _COPY_PACKET = 1, 2
_TIME, _INPUT_DEVICE, _PAYLOAD, _PREFIX, _LINK_HEADER = 3, 4, 9, 10, 16
_FORCE_BUFFER_SIZE = 33


class Logged(NamedTuple):
    prefix: str
    ifindex: int
    frame: bytes  # its start, behind an Ethernet header even if it had none
    time: int  # nanoseconds since 1970; that of reading, where the kernel gives none

    @property
    def length(self) -> int:
        """Of the IP packet."""
        is_ipv4 = self.frame[12:14] == b"\x08\x00"
        return (
            int.from_bytes(self.frame[16:18]) if is_ipv4 else 40 + int.from_bytes(self.frame[18:20])
        )

    @property
    def frame_length(self) -> int:
        return max(14 + self.length, len(self.frame))


class LogGroup:
    def __init__(self, number: int) -> None:
        self.overflows = 0
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETFILTER)
        self._socket.setsockopt(socket.SOL_SOCKET, _FORCE_BUFFER_SIZE, 2**23)
        settings = [
            netlink.attribute(_COMMAND, bytes([_BIND])),
            netlink.attribute(_MODE, struct.pack("!IBx", 0xFFFF, _COPY_PACKET)),
            netlink.attribute(_QUEUE_LENGTH, struct.pack("!I", 1)),
        ]
        request = struct.pack("!xxH", number) + b"".join(settings)
        try:
            netlink.ask(self._socket, _CONFIGURE, netlink.ACKNOWLEDGE, request)
        except OSError as failure:
            self.close()
            if failure.errno not in (errno.EPERM, errno.EBUSY):
                raise
            message = f"another process is reading NFLOG group {number}"
            raise XdppError(message, "in iptables mode, run one `xdpp log` at a time") from None

    def read(self, wait_seconds: float) -> list[Logged]:
        """What is waiting or, if nothing is, the first to come."""
        found: list[Logged] = []
        waiting = select.poll()
        waiting.register(self._socket, select.POLLIN)
        while waiting.poll(0 if found else 1000 * wait_seconds):
            try:
                found += (_decode(body) for kind, body in netlink.receive(self._socket) if kind > 3)
            except OSError as failure:
                if failure.errno != errno.ENOBUFS:
                    raise
                self.overflows += 1
        return found

    def close(self) -> None:
        self._socket.close()


def _decode(body: bytes) -> Logged:
    parts = netlink.attributes(body[4:])
    link = parts.get(_LINK_HEADER, b"")
    addresses = link[:12] if len(link) == 14 else bytes(12)
    ethertype = b"\x08\x00" if body[0] == socket.AF_INET else b"\x86\xdd"
    seconds, microseconds = struct.unpack("!QQ", parts.get(_TIME, bytes(16)))
    return Logged(
        parts.get(_PREFIX, b"").rstrip(b"\0").decode(errors="replace"),
        int.from_bytes(parts.get(_INPUT_DEVICE, b"")),
        addresses + ethertype + parts.get(_PAYLOAD, b""),
        seconds * 10**9 + microseconds * 1000 or time.time_ns(),
    )
