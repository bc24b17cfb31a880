"""Writes Ethernet frames as pcap with nanosecond times."""

import struct
from typing import BinaryIO

from xdpp.captures.frame import CapturedFrame
from xdpp.captures.links import ETHERNET
from xdpp.captures.pcap import NANOSECOND_MAGIC
from xdpp.model.units import SECOND

_SNAP_LENGTH = 262_144  # tcpdump and Wireshark refuse longer records
_LAST_TIME = 2**32 * SECOND - 1


class PcapWriter:
    """Writes the file header at once, so a capture of no frames is valid too."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        stream.write(struct.pack("<IHH8xII", NANOSECOND_MAGIC, 2, 4, _SNAP_LENGTH, ETHERNET))

    def write(self, frame: CapturedFrame) -> None:
        """A time that pcap cannot hold becomes the nearest that it can."""
        seconds, nanoseconds = divmod(min(max(frame.time, 0), _LAST_TIME), SECOND)
        data = frame.data[:_SNAP_LENGTH]
        wire_length = max(frame.wire_length, len(frame.data))
        self._stream.write(struct.pack("<4I", seconds, nanoseconds, len(data), wire_length) + data)
