"""A device's driver and offloads. Asking needs no privileges."""

import ctypes
import fcntl
import os
import socket
import struct

_ETHTOOL = 0x8946
_GET_DRIVER, _GET_STRINGS, _COUNT_STRINGS, _GET_FEATURES = 0x03, 0x1B, 0x37, 0x3A
_FEATURE_NAMES, _NAME_SIZE, _DRIVER_SIZE = 4, 32, 192


def driver_name(device: str) -> str:
    return _text(_ask(device, struct.pack("=I", _GET_DRIVER), _DRIVER_SIZE)[:_NAME_SIZE])


def offloads(device: str) -> set[str]:
    """Those that are on, by the kernel's names."""
    question = struct.pack("=IIQ", _COUNT_STRINGS, 0, 1 << _FEATURE_NAMES)
    (count,) = struct.unpack("=I", _ask(device, question, 4))
    question = struct.pack("=III", _GET_STRINGS, _FEATURE_NAMES, count)
    names = struct.iter_unpack(f"{_NAME_SIZE}s", _ask(device, question, count * _NAME_SIZE))
    words = (count + 31) // 32
    blocks = _ask(device, struct.pack("=II", _GET_FEATURES, words), 16 * words)
    active = [word for (word,) in struct.iter_unpack("=8xI4x", blocks)]
    return {_text(name) for n, (name,) in enumerate(names) if active[n // 32] >> n % 32 & 1}


def _ask(device: str, question: bytes, size: int) -> bytes:
    """The kernel writes its answer after the question."""
    buffer = ctypes.create_string_buffer(question, len(question) + size)
    request = struct.pack("16sP16x", os.fsencode(device), ctypes.addressof(buffer))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, _ETHTOOL, request)
    return buffer.raw[len(question) :]


def _text(value: bytes) -> str:
    return value.partition(b"\0")[0].decode(errors="replace")
