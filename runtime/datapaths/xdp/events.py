"""Reads a program's ring of events."""

import struct
import time

from xdpp.runtime.datapaths.protocols import RawEvent
from xdpp.runtime.datapaths.xdp.instance import Instance
from xdpp.runtime.linux.bpf.ring import RingReader

_EVENT = struct.Struct("<QQIIII")  # `struct event` in events.h, up to the frame


class RingEvents:
    rest_seconds, overflows = 0.0, 0

    def __init__(self, instance: Instance) -> None:
        self.program_id, self.has_rules = instance.program.id, "events" in instance.maps
        self._ring = RingReader(instance.maps["events"]) if self.has_rules else None

    def read(self, wait_seconds: float) -> list[RawEvent]:
        if self._ring is None:
            time.sleep(wait_seconds)
            return []
        return list(map(_decode, self._ring.read(round(wait_seconds * 1000))))


def _decode(record: bytes) -> RawEvent:
    when, rule_id, ifindex, frame_length, was_added, captured = _EVENT.unpack_from(record)
    frame, when = record[_EVENT.size :][:captured], when + time.time_ns() - time.monotonic_ns()
    return RawEvent(when, ifindex, f"{rule_id:016x}", frame, frame_length, bool(was_added))
