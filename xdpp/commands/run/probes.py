"""One health check of one backend."""

import socket
import struct
import time
from collections.abc import Collection
from ipaddress import ip_address

from xdpp.model.names import SYN, TCP
from xdpp.model.packet import Packet
from xdpp.model.policy import Tunnel
from xdpp.model.prefix import Family
from xdpp.model.printer import format_tunnel
from xdpp.reference.frames import encode
from xdpp.reference.tunnels import outer_headers, with_checksum

_PATIENCE_SECONDS, _POLL_SECONDS = 1, 0.005
_SEGMENTS_IN = struct.Struct("=140xI8xI")  # in `struct tcp_info`: all, and those with data


def fault_of(backend: str, port: int, tunnels: Collection[Tunnel]) -> str | None:
    try:
        if not tunnels:
            socket.create_connection((backend, port), _PATIENCE_SECONDS).close()
        for tunnel in tunnels:  # a connection answers only two stray segments a second
            with socket.create_connection((backend, port), _PATIENCE_SECONDS) as connection:
                if not _unwraps(connection, tunnel):
                    return f"it does not answer what is sent via {format_tunnel(tunnel)}"
    except OSError as failure:
        return f"port {port}: {(failure.strerror or str(failure)).lower()}"
    return None


def _unwraps(connection: socket.socket, tunnel: Tunnel) -> bool:
    """Sends a stray SYN of this connection through the tunnel. TCP answers it with an ACK."""
    (own, sport, *_), (peer, dport, *_) = connection.getsockname(), connection.getpeername()
    src, dst = ip_address(own), ip_address(peer)
    length = 40 if src.version == 4 else 60
    syn = Packet(
        Family(src.version),
        int(src),
        int(dst),
        TCP,
        length,
        sport=sport,
        dport=dport,
        tcp_flags=SYN,
    )
    inner, before = with_checksum(encode(syn)[14:], length), _acks_in(connection)
    try:
        raw = socket.socket(connection.family, socket.SOCK_RAW, socket.IPPROTO_RAW)
    except PermissionError:  # without CAP_NET_RAW, the connection alone must do
        return True
    with raw:
        raw.sendto(
            outer_headers(tunnel, inner, length, sport, src.packed, dst.packed) + inner, (peer, 0)
        )
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _acks_in(connection) == before and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return _acks_in(connection) > before


def _acks_in(connection: socket.socket) -> int:
    """Those without data, since a server's greeting says nothing of the tunnel."""
    info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _SEGMENTS_IN.size)
    every, with_data = _SEGMENTS_IN.unpack(info)
    return int(every - with_data)
